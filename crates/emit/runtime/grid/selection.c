#include "grid/selection.h"

#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "include/stayput.h"

#include <math.h>
#include <stdlib.h>

enum { SP_LEAST_BLOCK = 192, SP_MOST_ROUNDS = 16, SP_MOST_DEPTH = 1024 };

double sp_cut_bytes(const stayput_estimate *whole, const sp_grid *grid, double inner_weight) {
    double bytes = 0;
    for (int k = 0; k < STAYPUT_AXES; k++)
        bytes += (grid->shape[k] - 1) * whole->cut_bytes[k] * (k ? inner_weight : 1);
    return bytes;
}

/* The cycles that a rank waits for one message from each of its neighbours. */
static double sp_exchange_cycles(const sp_grid *grid) {
    long neighbours = 0;
    for (int k = 0; k < STAYPUT_AXES; k++)
        neighbours += stayput_min(2, grid->shape[k] - 1);
    return (double)neighbours * sp_machine.latency;
}

/* The part of a rank's work that each further step of a time tile adds, by widening its halos. */
static double sp_repeated(const sp_choice *choice, const sp_grid *grid) {
    double part = 0;
    for (int k = 0; k < STAYPUT_AXES; k++)
        if (grid->shape[k] > 1)
            part += (double)choice->kernel->slope * grid->shape[k] / (double)sp_cells(&choice->whole, k);
    return part;
}

/* A time tile of d steps costs one exchange, and one pass through memory if the box outgrows the cache. With r cycles
 * repeated for each step of its length, the cost of a step, c / d + r * d, is least at d = sqrt(c / r). */
static long sp_best_depth(const sp_choice *choice, const sp_grid *grid) {
    const stayput_estimate *whole = &choice->whole;
    double cores = (double)sp_grid_size(grid) * choice->threads, held = whole->held_bytes / cores;
    double repeated = 1 + sp_repeated(choice, grid) * whole->shared_work / cores / (whole->steps + 1);
    double streaming = held > sp_machine.cache_bytes ? 2 * held * sp_machine.memory_byte : 0;
    double for_caches = fmin((double)choice->kernel->depth, sqrt((sp_exchange_cycles(grid) + streaming) / repeated));
    double best = fmax(for_caches, sqrt(sp_exchange_cycles(grid) / repeated));
    return stayput_max(1, (long)fmin(best, fmin(whole->steps, SP_MOST_DEPTH)));
}

void sp_complete_grid(const sp_choice *choice, sp_grid *grid, int lean) {
    const stayput_kernel *kernel = choice->kernel;
    grid->depth = sp_settings.depth ? sp_settings.depth : sp_settings.force || lean ? 1 : sp_best_depth(choice, grid);
    grid->overhang = kernel->overhang + kernel->slope * (grid->depth + 1);
    grid->cells = sp_ceiling(sp_cells(&choice->whole, 0), grid->shape[0]);
    /* Where the first cells finish early, ranks that hold blocks from all over stay busy to the end. */
    long unit = sp_capped(SP_LEAST_BLOCK), cells = sp_cells(&choice->whole, 0), padded = cells + unit - 1;
    grid->block = unit * sp_ceiling(padded, unit * grid->shape[0] * SP_MOST_ROUNDS);
    int is_cyclic = kernel->cyclic && !lean && grid->shape[0] > 1 && cells >= 2 * grid->block * grid->shape[0];
    grid->rounds = is_cyclic ? (int)sp_ceiling(padded, grid->block * grid->shape[0]) : 1;
    if (choice->distribution->axes)
        sp_set_rounds(kernel, choice->distribution, &choice->whole, grid);
}

void sp_choose_cuts(const sp_choice *choice, const sp_grid *grid, long *cuts) {
    sp_cut(choice->kernel, choice->values, &choice->whole, grid, cuts);
    if (choice->distribution->axes)
        sp_cut_as_distributed(choice->kernel, choice->distribution, &choice->whole, grid, cuts);
}

long sp_worker_bytes(void) {
    return stayput_min(sp_settings.memory ? sp_settings.memory : STAYPUT_FAR,
                       sp_settings.room ? sp_settings.room : STAYPUT_FAR);
}

/* The terms of sums may take so many times the bytes of the program's arrays, and so many more on each rank. */
enum { SP_TERMS_PER_ARRAY = 4, SP_SPARE_TERM_BYTES = 32 << 20 };

/* Whether every worker's terms, and its copies of the program's arrays, stay within that. */
static int sp_fits_memory(const sp_choice *choice, const sp_grid *grid) {
    const stayput_kernel *kernel = choice->kernel;
    double terms = choice->whole.term_bytes / sp_grid_size(grid);
    if (terms > SP_TERMS_PER_ARRAY * choice->whole.live_bytes / sp_grid_size(grid) + SP_SPARE_TERM_BYTES)
        return 0;
    if (sp_worker_bytes() == STAYPUT_FAR ||
        kernel->inspector) /* only its inspection finds out what such a kernel holds */
        return 1;
    long *cuts = sp_allocate((size_t)sp_cut_count(grid) * sizeof *cuts);
    stayput_array *arrays = sp_allocate((size_t)kernel->arrays * sizeof *arrays);
    sp_choose_cuts(choice, grid, cuts);
    double bytes = 0;
    for (int rank = 1; rank < sp_grid_size(grid) && bytes <= (double)sp_worker_bytes(); rank++) {
        stayput_ranks ranks = {0};
        sp_place(&ranks, grid, cuts, rank);
        kernel->storage(choice->values, arrays, &ranks);
        bytes = terms;
        for (const stayput_array *array = arrays; array < arrays + kernel->arrays; array++) {
            double array_bytes = (double)array->size;
            for (int d = 0; d < array->dimensions; d++)
                array_bytes *= stayput_span(array->lo[d], array->hi[d]);
            bytes += array_bytes;
        }
    }
    free(cuts), free(arrays);
    return bytes <= (double)sp_worker_bytes();
}

sp_grid sp_choose_shape(sp_choice *choice, int ranks, int lean) {
    const stayput_estimate *whole = &choice->whole;
    /* Cutting rows means strided messages and short loops, which costs time that the bytes do not show. */
    double weight = sp_settings.force ? 1 : 3;
    long most[STAYPUT_AXES] = {1, 1, 1};
    for (int k = 0; k < (sp_settings.force || lean ? choice->kernel->axes : choice->kernel->fast_axes); k++)
        most[k] = sp_cells(whole, k);
    for (int k = 0; k < STAYPUT_AXES && choice->distribution->axes; k++)
        most[k] = choice->distribution->along[k].cells ? sp_cells(whole, k) : 1;
    sp_grid best = sp_alone;
    int refused = 0;
    for (int c = 1; c <= ranks && c <= most[2]; c++)
        for (int b = 1; b * c <= ranks && b <= most[1]; b++) {
            sp_grid grid = {.shape = {(int)stayput_min(ranks / (b * c), most[0]), b, c}};
            int more = sp_grid_size(&grid) - sp_grid_size(&best);
            int is_better = more > 0 ||
                            (!more && sp_cut_bytes(whole, &grid, weight) < sp_cut_bytes(whole, &best, weight));
            if (is_better && sp_allows(choice->distribution, &grid, ranks)) {
                sp_complete_grid(choice, &grid, lean);
                if (sp_fits_memory(choice, &grid))
                    best = grid;
                else
                    refused = 1;
            }
        }
    if (!refused || sp_grid_size(&best) > 1)
        return best;
    choice->too_large |= lean;
    return lean ? best : sp_choose_shape(choice, ranks, 1);
}

/* The work of the busiest rank. Loops are cut evenly, but whole tasks cannot be. */
static double sp_busiest(const sp_choice *choice, const sp_grid *grid) {
    double most = choice->whole.shared_work / sp_grid_size(grid);
    if (!choice->kernel->task_count)
        return most;
    long *cuts = sp_allocate((size_t)sp_cut_count(grid) * sizeof *cuts);
    sp_choose_cuts(choice, grid, cuts);
    for (int k = 0; k < grid->shape[0]; k++)
        most = fmax(
            most,
            sp_slab(choice->kernel, choice->values, &choice->whole, 0, cuts[k], cuts[k + 1] - cuts[k]).shared_work);
    free(cuts);
    return most;
}

double sp_predict_ends(const sp_choice *choice, const sp_grid *grid) {
    double ranks = sp_grid_size(grid);
    return sp_machine.rank_start + choice->whole.live_bytes * (ranks - 1) / ranks * sp_machine.byte;
}

double sp_predict_inside(const sp_choice *choice, const sp_grid *grid) {
    const stayput_estimate *whole = &choice->whole;
    double ranks = sp_grid_size(grid),
           repeated = whole->steps ? sp_repeated(choice, grid) * (double)(grid->depth - 1) : 0;
    double computing = (sp_busiest(choice, grid) * (1 + repeated) + whole->serial_work) / choice->threads;
    /* Only an elimination sends a value once for all rounds. */
    double rounds = choice->kernel->cyclic ? 1 : grid->rounds;
    double bytes = 2 * rounds * sp_cut_bytes(whole, grid, 1) / ranks;
    double waiting = rounds * (whole->phases + whole->steps / (double)grid->depth) * sp_exchange_cycles(grid) +
                     2 * ranks * sp_machine.latency;
    return computing + waiting + bytes * sp_machine.byte;
}

static double sp_predict(const sp_choice *choice, const sp_grid *grid) {
    return sp_predict_ends(choice, grid) + sp_predict_inside(choice, grid);
}

int sp_pays(const sp_choice *choice, const sp_grid *grid, double work) {
    return sp_predict(choice, grid) < 0.9 * work / choice->threads;
}

sp_grid sp_choose_grid(sp_choice *choice, int ranks, double work) {
    if (sp_settings.force)
        return sp_choose_shape(choice, ranks, 0);
    sp_grid best = sp_alone;
    for (int count = ranks; count > 1; count /= 2) {
        sp_grid grid = sp_choose_shape(choice, count, 0);
        choice->too_large &= count == ranks;
        if (sp_grid_size(&grid) == 1)
            break;
        if (sp_pays(choice, &grid, work) &&
            (sp_grid_size(&best) == 1 || sp_predict(choice, &grid) < sp_predict(choice, &best)))
            best = grid;
    }
    return best;
}
