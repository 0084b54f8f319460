/* Where one piece of a call ends and the next begins. */
#ifndef SP_RESIDENT_CUTS_H
#define SP_RESIDENT_CUTS_H

#include "core/linkage.h"
#include "loops/verdicts.h"
#include "resident/pieces.h"

/* Addresses ascend with the ranks, whichever way the loop counts. */
SP_INTERNAL int sp_rank_of_piece(const sp_verdict *verdict, int count, int piece);

/* The longest that is resident and written, or else read. Null if there is none. */
SP_INTERNAL const sp_area *sp_main_area(const sp_area *first, const sp_area *end);

SP_INTERNAL uintptr_t sp_middle(const sp_area *area);
SP_INTERNAL int sp_owner_of_area(const sp_area *area);

/* Sets the passes of all its pieces, in whole grains. */
SP_INTERNAL void sp_cut_pieces(sp_tracing *tracing, sp_placement *placement, const sp_verdict *verdict, long grain);

#endif
