/* Reductions in shared loops. Each chunk has its own piece, and the pieces are combined in order. */
#ifndef SP_LOOPS_PARTIALS_H
#define SP_LOOPS_PARTIALS_H

#include "core/linkage.h"
#include "loops/chunks.h"

SP_INTERNAL sp_partial *sp_partials_of(const sp_shared_call *call, int reduction);

/* To the value that it has when the counter is so much further. */
SP_INTERNAL void sp_step_induction(const stayput_reduction *reduction, sp_partial *value, long growth, long distance);

/* What each piece begins with. */
SP_INTERNAL sp_partial sp_seed_of(const sp_shared_call *call, int reduction);

/* `before` is the value before the loop. */
SP_INTERNAL void sp_join_partials(const stayput_reduction *reduction, const sp_partial *before, sp_partial *combined,
                                  const sp_partial *next);

SP_INTERNAL sp_partial sp_combined(const sp_shared_call *call, int reduction, sp_partial combined);

#endif
