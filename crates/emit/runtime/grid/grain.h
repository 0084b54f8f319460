/* The grain of a pipeline of ranks: the rows of a strip. It needs no MPI.
 *
 * With m rows in all runs together, w for a row, o for each strip besides, and f strips' time in which a rank is idle
 * while the pipe fills, a call takes (m / g + f) * (g * w + o). That is least at g = sqrt(m * o / (f * w)). */
#ifndef SP_GRID_GRAIN_H
#define SP_GRID_GRAIN_H

#include "core/linkage.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "include/stayput.h"

/* What one rank has measured. Times are in nanoseconds. */
typedef struct {
    double strips, rows, computing, sending; /* of the current stage, in which the grain stays the same */
    double receiving;                        /* the least for a strip of that stage: any more was waiting */
    /* Over all stages, weighted by rows: sums of x, the strips per row, and of y, the computing per row. */
    double weight, x, y, xx, xy;
    int stages;
} sp_measures;

SP_INTERNAL long sp_rows(const stayput_pipe *pipe);

/* The grain if nothing is left to choose, and otherwise zero. */
SP_INTERNAL long sp_fixed_grain(const sp_grid *grid, const stayput_pipe *pipe);

/* Strips narrower than a tile slow the computing down, so up to an eighth of the time may go to avoiding them. */
SP_INTERNAL long sp_model_grain(const sp_call *call, const stayput_pipe *pipe);

SP_INTERNAL int sp_has_strip(const stayput_pipe *pipe);
SP_INTERNAL void sp_advance(sp_call *call, stayput_pipe *pipe, long grain);
SP_INTERNAL int sp_model_strip(stayput_ranks *ranks, stayput_pipe *pipe);
SP_INTERNAL void sp_measure(sp_measures *seen, long rows, long computing, long sending, long receiving, long messages);

/* Ends a stage, and gives the grain for the next. What a strip costs in computing shows as the slope of y over x. */
SP_INTERNAL long sp_next_grain(sp_measures *seen, const sp_grid *grid, const stayput_pipe *pipe, long grain);

#endif
