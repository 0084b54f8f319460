#include "grid/grain.h"

#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "include/stayput.h"

#include <math.h>

enum { SP_VECTOR_ROWS = 8 };

/* The ranks that the last in line waits for. */
static long sp_waiting(const sp_grid *grid, const stayput_pipe *pipe) {
    long waiting = 0;
    for (int k = 0; k < STAYPUT_AXES; k++)
        waiting += pipe->crossed >> k & 1 ? grid->shape[k] - 1 : 0;
    return waiting;
}

long sp_rows(const stayput_pipe *pipe) { return stayput_max(1, pipe->last - pipe->first + 1); }

/* The rows that a rank computes for each strip's time that it is idle. */
static double sp_rows_per_fill(const sp_grid *grid, const stayput_pipe *pipe) {
    double waiting = (double)sp_waiting(grid, pipe),
           runs = fmax(1, pipe->runs / pow((double)grid->depth, pipe->time_tiles));
    /* Bounds that have been skewed during a time tile move back after it, which sends values upstream. */
    double again = pipe->between == STAYPUT_DRAINS ? waiting : pipe->between == STAYPUT_STALLS || grid->depth > 1;
    if (pipe->answers) /* a rank waits only for its neighbour's edge */
        again *= fmin(1, (double)sp_gap(grid, pipe->answers, 0) / (double)stayput_max(1, grid->cells));
    return runs * (double)sp_rows(pipe) / (waiting + (runs - 1) * again);
}

/* A short last strip costs a whole o and shortens no wait. So a grain becomes the nearest that gives equal strips, and
 * a wide one is made of whole vectors. */
static long sp_even_grain(const stayput_pipe *pipe, double grain) {
    double strips = (double)sp_rows(pipe) / fmax(1, grain), fewer = floor(strips);
    long even = sp_ceiling(sp_rows(pipe), (long)fewer + (strips * strips > fewer * (fewer + 1)));
    if (even < 4 * SP_VECTOR_ROWS)
        return even;
    return stayput_min(sp_rows(pipe), sp_ceiling(even, SP_VECTOR_ROWS) * SP_VECTOR_ROWS);
}

static long sp_best_grain(const sp_grid *grid, const stayput_pipe *pipe, double row, double overhead) {
    return sp_even_grain(pipe, fmin((double)sp_rows(pipe), sqrt(sp_rows_per_fill(grid, pipe) * overhead / row)));
}

long sp_fixed_grain(const sp_grid *grid, const stayput_pipe *pipe) {
    if (!sp_waiting(grid, pipe))
        return sp_rows(pipe);
    if (sp_settings.grain || grid->rounds == 1)
        return sp_settings.grain;
    /* Round after round, a strip for each rank keeps the ring busy, and two leave some slack. */
    return pipe->per_round ? sp_ceiling(sp_rows(pipe), 2 * grid->shape[0]) : grid->block;
}

long sp_model_grain(const sp_call *call, const stayput_pipe *pipe) {
    const sp_grid *grid = &call->grid;
    if (sp_fixed_grain(grid, pipe))
        return sp_fixed_grain(grid, pipe);
    double cores = call->threads;
    for (int k = 0; k < STAYPUT_AXES; k++)
        cores *= pipe->crossed >> k & 1 ? grid->shape[k] : 1;
    double row = 1 + pipe->work / (double)sp_rows(pipe) / cores;
    long tile = (long)fmin((double)stayput_min(pipe->tile, sp_rows(pipe)), sp_rows_per_fill(grid, pipe) / 8);
    return sp_capped(stayput_max(tile, sp_best_grain(grid, pipe, row, sp_machine.latency)));
}

int sp_has_strip(const stayput_pipe *pipe) { return (pipe->grain ? pipe->hi + 1 : pipe->first) <= pipe->last; }

void sp_advance(sp_call *call, stayput_pipe *pipe, long grain) {
    pipe->lo = pipe->grain ? pipe->hi + 1 : pipe->first;
    pipe->hi = stayput_min(pipe->lo + grain - 1, pipe->last);
    pipe->grain = grain;
    call->grain = sp_waiting(&call->grid, pipe) && sp_rows(pipe) > 1 ? grain : call->grain;
}

/* The round of the first box that has work in a strip, if that box is this rank's. Otherwise -1. */
static int sp_leading_round(const sp_call *call, const stayput_pipe *pipe, long strip) {
    long row = pipe->first + strip * pipe->grain, box = 0, boxes = sp_boxes_along(&call->grid, 0);
    if (!pipe->recedes || row > pipe->last)
        return -1;
    while (box < boxes && call->cuts[box + 1] <= row + pipe->least_offset)
        box++;
    return box < boxes && box % call->ranks.period == call->ranks.cuts - call->cuts ? (int)(box / call->ranks.period)
                                                                                    : -1;
}

/* Strip by strip, a rank goes through its boxes. But the box that leads the next strip, which holds the next pivots,
 * runs that strip as soon as it can: all ranks wait for it, and it waits for no other row of the grid. */
static int sp_dealt_strip(sp_call *call, stayput_pipe *pipe) {
    if (!pipe->grain)
        pipe->grain = sp_fixed_grain(&call->grid, pipe), pipe->early[0] = pipe->early[1] = -1;
    int ahead, round;
    do {
        ahead = pipe->early[1] < 0 && pipe->round && pipe->round - 1 == sp_leading_round(call, pipe, pipe->strip + 1);
        if (!ahead && pipe->round == call->ranks.rounds) {
            pipe->strip++, pipe->round = 0;
            pipe->early[0] = pipe->early[1], pipe->early[1] = -1;
        }
        round = ahead ? (pipe->early[1] = pipe->round - 1) : pipe->round++;
    } while (!ahead && round == pipe->early[0]);
    pipe->lo = pipe->first + (pipe->strip + ahead) * pipe->grain;
    pipe->hi = stayput_min(pipe->lo + pipe->grain - 1, pipe->last);
    int more = pipe->lo <= pipe->last;
    call->ranks.round = more ? round : 0;
    call->lane = more && (pipe->strip + ahead) % 2;
    call->grain = pipe->grain;
    return more;
}

int sp_model_strip(stayput_ranks *ranks, stayput_pipe *pipe) {
    sp_call *call = (sp_call *)ranks;
    if (ranks->rounds > 1 && !pipe->per_round)
        return sp_dealt_strip(call, pipe);
    if (!sp_has_strip(pipe))
        return 0;
    sp_advance(call, pipe, pipe->grain ? pipe->grain : sp_model_grain(call, pipe));
    return 1;
}

void sp_measure(sp_measures *seen, long rows, long computing, long sending, long receiving, long messages) {
    seen->strips++;
    seen->rows += (double)rows;
    seen->computing += (double)computing;
    seen->sending += (double)sending;
    if (messages && (!seen->receiving || (double)receiving < seen->receiving))
        seen->receiving = (double)receiving;
}

long sp_next_grain(sp_measures *seen, const sp_grid *grid, const stayput_pipe *pipe, long grain) {
    double x = seen->strips / seen->rows, y = seen->computing / seen->rows;
    seen->weight += seen->rows;
    seen->x += seen->strips, seen->y += seen->computing;
    seen->xx += seen->strips * x, seen->xy += seen->strips * y;
    double spread = seen->xx - seen->x * seen->x / seen->weight, row = seen->y / seen->weight;
    double slope = spread > 0.01 * seen->xx ? fmax(0, (seen->xy - seen->x * row) / spread) : 0;
    double overhead = slope + seen->sending / seen->strips + seen->receiving;
    long best = sp_best_grain(grid, pipe, 1e-3 + fmax(row / 4, row - slope * seen->x / seen->weight), overhead);
    seen->strips = seen->rows = seen->computing = seen->sending = seen->receiving = 0;
    /* A slope needs a second grain, and a smaller one does not have to fill the pipe again. */
    if (!seen->stages++ && best < 2 * grain)
        best = grain / 2;
    return sp_capped(sp_even_grain(pipe, (double)stayput_max(best, (grain + 1) / 2)));
}
