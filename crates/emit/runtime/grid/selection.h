/* The choice of a grid for one call: how many ranks, in which shape, with how long a time tile, and whether it pays. */
#ifndef SP_GRID_SELECTION_H
#define SP_GRID_SELECTION_H

#include "core/linkage.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "include/stayput.h"

typedef struct {
    const stayput_kernel *kernel;
    const void *values;
    stayput_estimate whole;
    const sp_distribution *distribution;
    int threads;
    int too_large; /* set if no shape fits the memory of the ranks */
} sp_choice;

SP_STATE const sp_grid sp_alone = {.shape = {1, 1, 1}, .rounds = 1, .depth = 1};

SP_INTERNAL double sp_cut_bytes(const stayput_estimate *whole, const sp_grid *grid, double inner_weight);

SP_INTERNAL void sp_choose_cuts(const sp_choice *choice, const sp_grid *grid, long *cuts);

/* STAYPUT_MEMORY, or less if the system allows a worker less. STAYPUT_FAR if there is no limit. */
SP_INTERNAL long sp_worker_bytes(void);

/* One rank alone needs `work` cycles on one thread. */
SP_INTERNAL int sp_pays(const sp_choice *choice, const sp_grid *grid, double work);

/* The fastest of the grids for all ranks, for half of them, and so on. If that is one for the kernel's alternative,
 * `choice` becomes that of the alternative. */
SP_INTERNAL sp_grid sp_choose_grid(sp_choice *choice, int ranks, double work);

#endif
