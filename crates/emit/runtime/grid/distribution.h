/* A grid that follows the layout of one of the kernel's arrays. */
#ifndef SP_GRID_DISTRIBUTION_H
#define SP_GRID_DISTRIBUTION_H

#include "core/linkage.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "kernels/hpf_layouts.h"

/* For each axis, a layout whose `cells` are zero if the axis is not cut, and the cell where its template begins. */
typedef struct {
    int axes; /* how many are cut: none if the runtime is free to choose */
    sp_layout along[STAYPUT_AXES];
    long origin[STAYPUT_AXES];
} sp_distribution;

/* From the first of the kernel's alignment targets that has a layout now. */
SP_INTERNAL sp_distribution sp_find_distribution(const stayput_kernel *kernel, const void *values,
                                                 const stayput_array *arrays);

/* An arrangement of processors counts only if it has as many as there are ranks. */
SP_INTERNAL int sp_allows(const sp_distribution *distribution, const sp_grid *grid, int ranks);

SP_INTERNAL void sp_set_rounds(const stayput_kernel *kernel, const sp_distribution *distribution,
                               const stayput_estimate *whole, sp_grid *grid);

/* Like sp_cut, along the axes that the layout cuts. A box may lie outside the kernel's cells. */
SP_INTERNAL void sp_cut_as_distributed(const stayput_kernel *kernel, const sp_distribution *distribution,
                                       const stayput_estimate *whole, const sp_grid *grid, long *cuts);

#endif
