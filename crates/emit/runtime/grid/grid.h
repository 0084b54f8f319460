/* A grid of ranks: the coordinates of each, and where their boxes meet. */
#ifndef SP_GRID_GRID_H
#define SP_GRID_GRID_H

#include "core/linkage.h"
#include "include/stayput.h"

typedef struct {
    int shape[STAYPUT_AXES]; /* ranks along each axis; rank 0 is at the origin */
    /* If set, the shape of the blocks that consecutive ranks fill, one for each machine. The last axis runs fastest,
     * within a block and among them. So a rank's number rises with each of its coordinates. */
    int machine[STAYPUT_AXES];
    int rounds;              /* the boxes of each rank along axis 0 */
    long block;              /* with several rounds, the cells in each such box */
    long depth;              /* the time steps of a time tile */
    long overhang;           /* the most cells by which a rank computes outside its box */
    long cells;              /* along axis 0, in a box of mean size */
    char is_alternative;     /* it is for the kernel's second plan */
    char relays;             /* values are broadcast along its rows and columns */
} sp_grid;

SP_INTERNAL int sp_grid_size(const sp_grid *grid);
SP_INTERNAL void sp_coordinates(const sp_grid *grid, int rank, int *coordinates);
SP_INTERNAL int sp_rank_at(const sp_grid *grid, const int *at);

/* Its coordinate along axis 0. */
SP_INTERNAL int sp_row_of(const sp_grid *grid, int rank);

/* `cuts` lists, axis by axis, the first cell of each box and one past the last. */
SP_INTERNAL int sp_boxes_along(const sp_grid *grid, int axis);

SP_INTERNAL int sp_cut_count(const sp_grid *grid);

/* The hull of a rank's boxes from one round to another. */
SP_INTERNAL void sp_box(const sp_grid *grid, const long *cuts, int rank, int first_round, int last_round, long *box);

/* The figures for `count` cells of one axis, from `first` on. */
SP_INTERNAL stayput_estimate sp_slab(const stayput_kernel *kernel, const void *values, const stayput_estimate *whole,
                                     int axis, long first, long count);

SP_INTERNAL long sp_cells(const stayput_estimate *whole, int axis);

/* The figures for the whole kernel, with each cut in the middle of its axis. */
SP_INTERNAL stayput_estimate sp_whole_estimate(const stayput_kernel *kernel, const void *values);

SP_INTERNAL void sp_cut(const stayput_kernel *kernel, const void *values, const stayput_estimate *whole,
                        const sp_grid *grid, long *cuts);

/* Tells a rank where it stands. */
SP_INTERNAL void sp_place(stayput_ranks *ranks, const sp_grid *grid, const long *cuts, int rank);

#endif
