#include "grid/selection.h"

#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "include/stayput.h"

#include <math.h>
#include <stdlib.h>

enum { SP_CYCLIC_BLOCK = 192, SP_LEAST_ROUNDS = 4, SP_MOST_ROUNDS = 16, SP_MOST_DEPTH = 1024 };

/* Narrower strips of a pipeline lose their vectors, or the rows that hide the latency of a recurrence. */
enum { SP_LEAST_GRAIN = 32 };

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

/* The cycles that pipelines lose by filling and by the messages of their strips, each at its best grain. */
static double sp_filling_cycles(const sp_choice *choice, const sp_grid *grid) {
    const stayput_estimate *whole = &choice->whole;
    double cycles = 0, ranks = sp_grid_size(grid);
    for (int k = 0; k < STAYPUT_AXES; k++) {
        double stages = grid->shape[k] - 1, runs = whole->drains[k];
        if (!stages || !runs)
            continue;
        double rows = fmax(1, whole->drained_rows[k] / runs * grid->shape[k] / ranks);
        double row = 1 + whole->drained_work[k] / runs / ranks / choice->threads / rows;
        double grain = fmin(rows, fmax(SP_LEAST_GRAIN, sqrt(rows * sp_machine.latency / (stages * row))));
        cycles += runs * (stages * grain * row + (stages + rows / grain) * sp_machine.latency);
    }
    return cycles;
}

/* What tells two shapes of the same ranks apart, in bytes. Cutting rows means strided messages and short loops, which
 * costs time that the bytes do not show. */
static double sp_shape_cost(const sp_choice *choice, const sp_grid *grid) {
    if (sp_settings.force)
        return sp_cut_bytes(&choice->whole, grid, 1);
    double filling = sp_filling_cycles(choice, grid) * sp_grid_size(grid) / 2;
    /* On many ranks an elimination waits for its next pivots, which take the longer the wider a box is. */
    double weight = choice->kernel->cyclic ? fmin(3, 1 + 8.0 / sp_grid_size(grid)) : 3;
    return sp_cut_bytes(&choice->whole, grid, weight) + (filling ? filling / sp_machine.byte : 0);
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

/* Gives the ranks of each machine the block of the grid that sends the fewest bytes to other machines. */
static void sp_group_by_machine(const stayput_estimate *whole, sp_grid *grid) {
    int together = sp_settings.neighbours, *shape = grid->shape;
    double least = INFINITY;
    for (int c = 1; c <= shape[2]; c++)
        for (int b = 1; b <= shape[1] && b * c <= together; b++) {
            int a = together / (b * c);
            if (a * b * c != together || shape[0] % a || shape[1] % b || shape[2] % c)
                continue;
            double bytes = sp_cut_bytes(whole, &(sp_grid){.shape = {shape[0] / a, shape[1] / b, shape[2] / c}}, 1);
            if (bytes <= least)
                least = bytes, grid->machine[0] = a, grid->machine[1] = b, grid->machine[2] = c;
        }
}

/* Sets all but the shape. A `lean` grid spends no memory on overlapped tiles or on boxes that lie far apart. */
static void sp_complete_grid(const sp_choice *choice, sp_grid *grid, int lean) {
    const stayput_kernel *kernel = choice->kernel;
    grid->depth = sp_settings.depth ? sp_settings.depth : sp_settings.force || lean ? 1 : sp_best_depth(choice, grid);
    grid->overhang = kernel->overhang + kernel->slope * (grid->depth + 1);
    grid->cells = sp_ceiling(sp_cells(&choice->whole, 0), grid->shape[0]);
    grid->relays = kernel->relays && !choice->distribution->axes; /* whose boxes may be empty */
    /* Where the first cells finish early, ranks that hold blocks from all over stay busy to the end. */
    long cells = sp_cells(&choice->whole, 0);
    int is_short = cells < SP_LEAST_ROUNDS * SP_CYCLIC_BLOCK * (long)grid->shape[0];
    long unit = sp_capped(is_short ? SP_CYCLIC_BLOCK / 2 : SP_CYCLIC_BLOCK), padded = cells + unit - 1;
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

/* The shape with the most ranks, none of them without cells, and of those the one that moves the fewest bytes. */
static sp_grid sp_choose_shape(sp_choice *choice, int ranks, int lean) {
    const stayput_estimate *whole = &choice->whole;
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
            int is_better = more > 0 || (!more && sp_shape_cost(choice, &grid) < sp_shape_cost(choice, &best));
            if (is_better && sp_allows(choice->distribution, &grid, ranks)) {
                sp_group_by_machine(whole, &grid);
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

/* The cycles for waking the ranks, and for entry and exit. */
static double sp_predict_ends(const sp_choice *choice, const sp_grid *grid) {
    double ranks = sp_grid_size(grid);
    /* Arrays that are used in two layouts are sent out in both, and every rank maps pages for both. */
    double bytes = (choice->kernel->redistributes ? 2 : 1) * choice->whole.live_bytes;
    return sp_machine.rank_start + bytes * (ranks - 1) / ranks * sp_machine.byte;
}

/* The cycles of a call, without those. */
static double sp_predict_inside(const sp_choice *choice, const sp_grid *grid) {
    const stayput_estimate *whole = &choice->whole;
    double ranks = sp_grid_size(grid),
           repeated = whole->steps ? sp_repeated(choice, grid) * (double)(grid->depth - 1) : 0;
    double computing = (sp_busiest(choice, grid) * (1 + repeated) + whole->serial_work) / choice->threads;
    /* Only an elimination sends a value once for all rounds. */
    double rounds = choice->kernel->cyclic ? 1 : grid->rounds;
    double bytes = 2 * rounds * sp_cut_bytes(whole, grid, 1) / ranks;
    double waiting = rounds * (whole->phases + whole->steps / (double)grid->depth) * sp_exchange_cycles(grid) +
                     2 * ranks * sp_machine.latency;
    if (choice->kernel->redistributes) {
        /* Half of all that is redistributed crosses a cut in the middle, and no value moves twice. */
        bytes *= 2 / ranks;
        waiting += whole->phases * (ranks - 1) * sp_machine.latency;
    }
    return computing + waiting + sp_filling_cycles(choice, grid) + bytes * sp_machine.byte;
}

static double sp_predict(const sp_choice *choice, const sp_grid *grid) {
    return sp_predict_ends(choice, grid) + sp_predict_inside(choice, grid);
}

int sp_pays(const sp_choice *choice, const sp_grid *grid, double work) {
    return sp_predict(choice, grid) < 0.9 * work / choice->threads;
}

static sp_grid sp_fastest_grid(sp_choice *choice, int ranks, double work) {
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

sp_grid sp_choose_grid(sp_choice *choice, int ranks, double work) {
    if (sp_settings.force)
        return sp_choose_shape(choice, ranks, 0);
    sp_grid best = sp_fastest_grid(choice, ranks, work);
    if (!choice->kernel->alternative || choice->distribution->axes)
        return best;
    sp_choice other = *choice;
    other.kernel = choice->kernel->alternative;
    other.whole = sp_whole_estimate(other.kernel, other.values);
    sp_grid rival = sp_fastest_grid(&other, ranks, work);
    if (sp_grid_size(&rival) == 1 ||
        (sp_grid_size(&best) > 1 && sp_predict(choice, &best) <= sp_predict(&other, &rival)))
        return best;
    *choice = other, choice->too_large = 0;
    rival.is_alternative = 1;
    return rival;
}
