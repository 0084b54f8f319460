#include "mpi/grain_tuning.h"

#include "core/environment.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grain.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "mpi/messages.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

enum { SP_FIRST_STAGE = 4, SP_LAG = 2, SP_MOST_TUNED = 1000 };

typedef struct sp_tuner {
    struct sp_tuner *next;
    int number, first, second; /* the pipeline, and the first two ranks in this rank's line */
    long grain;
    long strips, stage; /* the strips since the grain was set, and how many of them are measured */
    long started, receiving, sending, received; /* the call's clocks when the current strip began */
    sp_measures seen;
    sp_chunk *awaited; /* the next grain */
} sp_tuner;

/* A rank's number if the axes that values cross downwards were turned round. This is its own inverse. */
static int sp_in_line(const sp_grid *grid, const stayput_pipe *pipe, int rank) {
    int at[STAYPUT_AXES];
    sp_coordinates(grid, rank, at);
    for (int k = 0; k < STAYPUT_AXES; k++)
        at[k] = pipe->backward >> k & 1 ? grid->shape[k] - 1 - at[k] : at[k];
    return sp_rank_at(grid, at);
}

static sp_tuner *sp_tuner_of(sp_call *call, const stayput_pipe *pipe) {
    for (sp_tuner *tuner = call->tuners; tuner; tuner = tuner->next)
        if (tuner->number == pipe->number)
            return tuner;
    const sp_grid *grid = &call->grid;
    int at[STAYPUT_AXES], axis = 0;
    sp_coordinates(grid, call->rank, at);
    for (int k = 0; k < STAYPUT_AXES; k++)
        at[k] = pipe->crossed >> k & 1 ? 0 : at[k];
    int first = sp_in_line(grid, pipe, sp_rank_at(grid, at));
    while (!(pipe->crossed >> axis & 1) || grid->shape[axis] == 1)
        axis++;
    at[axis] = 1;
    sp_tuner *tuner = sp_allocate(sizeof *tuner);
    *tuner = (sp_tuner){.next = call->tuners, .number = pipe->number, .first = first,
                        .second = sp_in_line(grid, pipe, sp_rank_at(grid, at)),
                        .grain = sp_model_grain(call, pipe), .stage = SP_FIRST_STAGE};
    return call->tuners = tuner;
}

static void sp_tell_grain(sp_call *call, const sp_tuner *tuner, int peer, long grain) {
    sp_chunk *chunk = sp_fresh_chunk();
    memcpy(chunk->bytes, &grain, sizeof grain);
    sp_send(call, STAYPUT_SEND, chunk, sizeof grain, peer, SP_TAG_GRAIN + tuner->number);
}

static void sp_hear_grain(sp_tuner *tuner) {
    sp_complete(&tuner->awaited->request, MPI_STATUS_IGNORE);
    memcpy(&tuner->grain, tuner->awaited->bytes, sizeof tuner->grain);
    sp_recycle(tuner->awaited);
    tuner->awaited = NULL;
}

static void sp_change_grain(sp_call *call, sp_tuner *tuner, const stayput_pipe *pipe) {
    const sp_grid *grid = &call->grid;
    int place = sp_in_line(grid, pipe, call->rank), parent = sp_parent(grid, place, pipe->crossed);
    if (parent >= 0)
        tuner->awaited = sp_expect(sp_in_line(grid, pipe, parent), SP_TAG_GRAIN + tuner->number);
    sp_hear_grain(tuner);
    for (int later = place + 1; later < sp_grid_size(grid); later++)
        if (sp_parent(grid, later, pipe->crossed) == place)
            sp_tell_grain(call, tuner, sp_in_line(grid, pipe, later), tuner->grain);
    tuner->strips = 0;
    tuner->stage *= 2;
}

static void sp_end_strip(sp_call *call, sp_tuner *tuner, const stayput_pipe *pipe) {
    if (++tuner->strips == tuner->stage && call->rank == tuner->first)
        tuner->awaited = sp_expect(tuner->second, SP_TAG_GRAIN + tuner->number);
    if (tuner->strips > tuner->stage || call->rank != tuner->second)
        return;
    long receiving = call->receiving - tuner->receiving, sending = call->sending - tuner->sending;
    if (tuner->strips > 1) /* the first finds the caches cold */
        sp_measure(&tuner->seen, pipe->hi - pipe->lo + 1, sp_nanoseconds() - tuner->started - receiving - sending,
                   sending, receiving, call->received - tuner->received);
    if (tuner->strips == tuner->stage)
        sp_tell_grain(call, tuner, tuner->first, sp_next_grain(&tuner->seen, &call->grid, pipe, tuner->grain));
}

static int sp_tune_strip(stayput_ranks *ranks, stayput_pipe *pipe) {
    sp_call *call = (sp_call *)ranks;
    if (sp_fixed_grain(&call->grid, pipe) || sp_rows(pipe) == 1 || pipe->number >= SP_MOST_TUNED)
        return sp_model_strip(ranks, pipe);
    sp_tuner *tuner = sp_tuner_of(call, pipe);
    if (pipe->grain)
        sp_end_strip(call, tuner, pipe);
    if (!sp_has_strip(pipe))
        return 0;
    if (tuner->strips == tuner->stage + SP_LAG)
        sp_change_grain(call, tuner, pipe);
    sp_advance(call, pipe, tuner->grain);
    tuner->started = sp_nanoseconds();
    tuner->receiving = call->receiving, tuner->sending = call->sending, tuner->received = call->received;
    return 1;
}

int sp_tuned_strip(stayput_ranks *ranks, stayput_pipe *pipe) {
    sp_environment program = sp_set_aside();
    int has_strip = sp_tune_strip(ranks, pipe);
    sp_set_environment(&program);
    return has_strip;
}

void sp_end_tuning(sp_call *call) {
    for (sp_tuner *tuner; (tuner = call->tuners); free(tuner)) {
        if (tuner->awaited)
            sp_hear_grain(tuner);
        call->tuners = tuner->next;
    }
}
