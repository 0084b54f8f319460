/* The way of one rank's values through a grid of two axes: from neighbour to neighbour along its row, and from there
 * down each column. Block-cyclic rows form a ring. So no rank sends a value more than twice, and the rank with the next
 * pivots gets it first. */
#ifndef SP_GRID_BROADCAST_H
#define SP_GRID_BROADCAST_H

#include "core/linkage.h"
#include "grid/grid.h"

/* Who hands `rank` the values of `writer`, or -1 if they do not come to it. */
SP_INTERNAL int sp_broadcast_parent(const sp_grid *grid, int writer, int rank);

/* Whom `rank` hands them to along an axis, or -1. */
SP_INTERNAL int sp_broadcast_child(const sp_grid *grid, int writer, int rank, int axis);

#endif
