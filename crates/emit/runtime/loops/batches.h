/* A split loop runs a batch of chunks at a time: its first stage in order, its second in a team, and its third in order.
 * Each iteration of a batch has a row, in which the first leaves the values of variables for the team. Each chunk has
 * notes, in which the team lists what the third is to run, with such values. */
#ifndef SP_LOOPS_BATCHES_H
#define SP_LOOPS_BATCHES_H

#include "core/linkage.h"
#include "loops/chunks.h"

/* Takes over a call that has been prepared and not begun. The stages in order may call other shared loops, so it gets
 * memory of its own. Null without that. */
SP_INTERNAL sp_shared_call *sp_open_batches(sp_shared_call *prepared);

#endif
