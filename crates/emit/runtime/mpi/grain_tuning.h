/* Ranks agree on each new grain while their pipeline runs.
 *
 * A line is the ranks that differ only along the axes which values cross. Each line has its own rows and its own grain.
 * The second rank in line measures, since it receives, computes and sends, and has only one rank to wait for. At the
 * end of a stage it tells the first rank the new grain. A few strips later that takes effect, and travels down a tree
 * ahead of the data. So the pipe never runs empty, and no rank waits for a later point of the program than its own.
 * Each stage has twice the strips of the one before. */
#ifndef SP_MPI_GRAIN_TUNING_H
#define SP_MPI_GRAIN_TUNING_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"

SP_INTERNAL int sp_tuned_strip(stayput_ranks *ranks, stayput_pipe *pipe);

/* Takes the grains that came too late to be used. */
SP_INTERNAL void sp_end_tuning(sp_call *call);

#endif
