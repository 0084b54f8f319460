/* One call of a shared loop, as the program sees it: whether it is shared, and by how many threads. */
#ifndef SP_LOOPS_CALLS_H
#define SP_LOOPS_CALLS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "loops/verdicts.h"

SP_STATE _Thread_local char *sp_lowest_of_stack;

/* All of a call's memory is one block, which begins with `progress`. Zero without it. */
SP_INTERNAL int sp_equip(sp_shared_call *call, int threads);
SP_INTERNAL void sp_unequip(sp_shared_call *call);

SP_INTERNAL void sp_begin_describing(sp_shared_call *call, const stayput_shared_loop *plan, sp_verdict *verdict);

#endif
