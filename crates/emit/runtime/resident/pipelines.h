/* A wavefront on ranks is a pipeline. Each piece goes through its rows strip by strip, and after a strip sends later
 * pieces what they read of it. What it reads of theirs is older than the loop, and has come with its footprint.
 *
 *     piece 0   | 1 | 2 | 3 | 4 |       a number is the time at which that strip runs
 *                 v   v   v   v
 *     piece 1   | 2 | 3 | 4 | 5 |
 *
 * The inspector has proved that no strip reads what an earlier piece writes in a later strip. */
#ifndef SP_RESIDENT_PIPELINES_H
#define SP_RESIDENT_PIPELINES_H

#include "core/linkage.h"
#include "loops/chunks.h"
#include "resident/pieces.h"

/* Finds the handovers of all pieces, with pieces for peers. Zero if it cannot. */
SP_INTERNAL int sp_plan_pipeline(sp_tracing *tracing, sp_placement *placement, const sp_chunking *cuts);

/* `listed` has so many handovers, with ranks for peers. The time that it waits for them is added to `waited`. */
SP_INTERNAL void sp_begin_pipeline(sp_shared_call *call, const char *listed, int count, long *waited);

#endif
