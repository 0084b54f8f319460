#include "grid/broadcast.h"

#include "grid/grid.h"
#include "include/stayput.h"

int sp_broadcast_parent(const sp_grid *grid, int writer, int rank) {
    int from[STAYPUT_AXES], at[STAYPUT_AXES];
    sp_coordinates(grid, writer, from);
    sp_coordinates(grid, rank, at);
    if (rank == writer || at[1] < from[1] || (at[0] < from[0] && grid->rounds == 1))
        return -1;
    int axis = at[0] == from[0];
    at[axis] = (at[axis] + grid->shape[axis] - 1) % grid->shape[axis];
    return sp_rank_at(grid, at);
}

int sp_broadcast_child(const sp_grid *grid, int writer, int rank, int axis) {
    int at[STAYPUT_AXES];
    sp_coordinates(grid, rank, at);
    at[axis] = (at[axis] + 1) % grid->shape[axis];
    int next = sp_rank_at(grid, at);
    return next != rank && sp_broadcast_parent(grid, writer, next) == rank ? next : -1;
}
