#include "grid/grid.h"

#include "core/support.h"
#include "include/stayput.h"

enum { SP_SLICES = 256 };

int sp_grid_size(const sp_grid *grid) { return grid->shape[0] * grid->shape[1] * grid->shape[2]; }

void sp_coordinates(const sp_grid *grid, int rank, int *coordinates) {
    const int *block = grid->machine[0] ? grid->machine : grid->shape;
    for (int k = STAYPUT_AXES - 1; k >= 0; rank /= block[k--])
        coordinates[k] = rank % block[k];
    for (int k = STAYPUT_AXES - 1; k >= 0 && rank; rank /= grid->shape[k] / block[k], k--)
        coordinates[k] += rank % (grid->shape[k] / block[k]) * block[k];
}

int sp_rank_at(const sp_grid *grid, const int *at) {
    const int *block = grid->machine[0] ? grid->machine : grid->shape;
    int rank = 0;
    for (int k = 0; k < STAYPUT_AXES; k++)
        rank = rank * (grid->shape[k] / block[k]) + at[k] / block[k];
    for (int k = 0; k < STAYPUT_AXES; k++)
        rank = rank * block[k] + at[k] % block[k];
    return rank;
}

int sp_row_of(const sp_grid *grid, int rank) {
    int at[STAYPUT_AXES];
    sp_coordinates(grid, rank, at);
    return at[0];
}

int sp_boxes_along(const sp_grid *grid, int axis) { return grid->shape[axis] * (axis ? 1 : grid->rounds); }

int sp_cut_count(const sp_grid *grid) {
    return sp_boxes_along(grid, 0) + grid->shape[1] + grid->shape[2] + STAYPUT_AXES;
}

void sp_box(const sp_grid *grid, const long *cuts, int rank, int first_round, int last_round, long *box) {
    int at[STAYPUT_AXES];
    sp_coordinates(grid, rank, at);
    for (int k = 0; k < STAYPUT_AXES; cuts += sp_boxes_along(grid, k++) + 1) {
        box[2 * k] = cuts[at[k] + (k ? 0 : first_round * grid->shape[0])];
        box[2 * k + 1] = cuts[at[k] + (k ? 0 : last_round * grid->shape[0]) + 1] - 1;
    }
}

stayput_estimate sp_slab(const stayput_kernel *kernel, const void *values, const stayput_estimate *whole, int axis,
                         long first, long count) {
    long box[2 * STAYPUT_AXES];
    for (int k = 0; k < STAYPUT_AXES; k++) {
        box[2 * k] = k == axis ? first : whole->first[k];
        box[2 * k + 1] = k == axis ? first + count - 1 : whole->last[k];
    }
    stayput_estimate estimate = {0};
    kernel->estimate(values, box, &estimate);
    return estimate;
}

long sp_cells(const stayput_estimate *whole, int axis) { return whole->last[axis] - whole->first[axis] + 1; }

stayput_estimate sp_whole_estimate(const stayput_kernel *kernel, const void *values) {
    stayput_estimate ends = sp_slab(kernel, values, &(stayput_estimate){0}, 0, 0, 1);
    for (int k = 0; k < STAYPUT_AXES; k++)
        if (ends.last[k] < ends.first[k])
            return (stayput_estimate){0};
    stayput_estimate whole = sp_slab(kernel, values, &ends, 0, ends.first[0], sp_cells(&ends, 0));
    for (int k = 0; k < kernel->axes; k++)
        whole.cut_bytes[k] =
            sp_slab(kernel, values, &ends, k, ends.first[k], (sp_cells(&ends, k) + 1) / 2).cut_bytes[k];
    return whole;
}

/* The outer corners lie no further out than they must, since generated code multiplies them. */
static void sp_cut_ends(const stayput_estimate *whole, const sp_grid *grid, int axis, long *cuts) {
    cuts[0] = whole->first[axis] - grid->overhang;
    cuts[sp_boxes_along(grid, axis)] = whole->last[axis] + 1 + grid->overhang;
}

/* Cuts an axis into boxes of equal work, so that a triangle is shared fairly. */
static void sp_cut_axis(const stayput_kernel *kernel, const void *values, const stayput_estimate *whole,
                        const sp_grid *grid, int axis, long *cuts) {
    int boxes = sp_boxes_along(grid, axis);
    sp_cut_ends(whole, grid, axis, cuts);
    int is_cyclic = boxes > grid->shape[axis];
    for (int k = 1; k < boxes && is_cyclic; k++)
        cuts[k] = (stayput_floor(whole->first[axis], grid->block) + k) * grid->block;
    if (is_cyclic)
        cuts[boxes] = stayput_max(cuts[boxes], cuts[boxes - 1] + 1);
    if (boxes == 1 || is_cyclic)
        return;
    long first = whole->first[axis], length = whole->last[axis] - first + 1, width = sp_ceiling(length, SP_SLICES);
    long slices = sp_ceiling(length, width), slice = 0;
    double before[SP_SLICES + 1] = {0};
    /* In each step of an elimination, ranks wait for the widest box that is left. */
    int is_even = kernel->cyclic && grid->rounds > 1;
    for (long s = 0; s < slices; s++)
        before[s + 1] = before[s] + 1e-9 +
                        (is_even ? 1 : sp_slab(kernel, values, whole, axis, first + s * width, width).shared_work);
    for (int k = 1; k < boxes; k++) {
        double goal = before[slices] * k / boxes;
        while (slice < slices - 1 && before[slice + 1] < goal)
            slice++;
        double within = before[slice + 1] - before[slice], part = within > 0 ? (goal - before[slice]) / within : 0;
        long cut = first + slice * width + (long)(part * (double)stayput_min(width, length - slice * width) + 0.5);
        /* A chunk that straddles a cut would need up to all of its elements sent. */
        long chunk = whole->chunk[axis], start = whole->chunk_start[axis];
        if (chunk && length >= 4 * chunk * boxes)
            cut = start + stayput_floor(cut - start + chunk / 2, chunk) * chunk;
        cuts[k] = stayput_min(stayput_max(cut, k == 1 ? first + 1 : cuts[k - 1] + 1), first + length - (boxes - k));
    }
}

void sp_cut(const stayput_kernel *kernel, const void *values, const stayput_estimate *whole, const sp_grid *grid,
            long *cuts) {
    for (int k = 0; k < STAYPUT_AXES; cuts += sp_boxes_along(grid, k++) + 1)
        sp_cut_axis(kernel, values, whole, grid, k, cuts);
}

void sp_place(stayput_ranks *ranks, const sp_grid *grid, const long *cuts, int rank) {
    ranks->depth = grid->depth;
    ranks->rounds = grid->rounds;
    ranks->period = grid->shape[0];
    ranks->cuts = cuts + sp_row_of(grid, rank);
    sp_box(grid, cuts, rank, 0, grid->rounds - 1, ranks->box);
}
