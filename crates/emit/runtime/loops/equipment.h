/* The memory that one call of a shared loop needs. */
#ifndef SP_LOOPS_EQUIPMENT_H
#define SP_LOOPS_EQUIPMENT_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "loops/verdicts.h"

/* All of a call's memory is one block, which begins with `progress`. Zero without it. */
SP_INTERNAL int sp_equip(sp_shared_call *call, int threads);
SP_INTERNAL void sp_unequip(sp_shared_call *call);

SP_INTERNAL void sp_begin_describing(sp_shared_call *call, const stayput_shared_loop *plan, sp_verdict *verdict);

#endif
