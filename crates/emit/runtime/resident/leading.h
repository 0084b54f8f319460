/* Rank 0's part in a call of a shared loop on ranks. The user's text sees one call, with a chunk for each piece. */
#ifndef SP_RESIDENT_LEADING_H
#define SP_RESIDENT_LEADING_H

#include "core/linkage.h"
#include "loops/chunks.h"
#include "loops/verdicts.h"

/* Whether ranks take the call. `keeps_chunks` if other chunks might give other bits. */
SP_INTERNAL int sp_offer_call(sp_site *site, sp_shared_call *call, int keeps_chunks);

#endif
