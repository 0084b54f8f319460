/* Which ranks run which passes of a call. A placement is worked out once, and kept with the call's verdict. */
#ifndef SP_RESIDENT_PLACEMENTS_H
#define SP_RESIDENT_PLACEMENTS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "resident/footprints.h"
#include "resident/pieces.h"

#include <stdint.h>

enum { SP_ON_ALL, SP_ON_SOME, SP_ON_ONE, SP_PLACEMENTS };

typedef struct sp_placements {
    sp_placement of[SP_PLACEMENTS];
    long grain; /* the passes that ranks may be parted by */
    sp_recollection read;
    long calls;
    int chosen, rank; /* the latter for SP_ON_ONE */
    int reads_anew;   /* the long areas that it reads have had to move more than once */
} sp_placements;

SP_INTERNAL void sp_forget_placements(sp_placements *placements);

/* Of all its footprints. */
SP_INTERNAL long sp_bytes_of(const sp_placement *placement);

SP_INTERNAL int sp_rank_in(const sp_verdict *verdict, int kind, int rank, int piece);

/* Whether the call has one pass, which covers most of an array, as in a loop over the only tile. It is no boundary, and
 * the loops within it are the ones for ranks to share. */
SP_INTERNAL int sp_is_lone_sweep(sp_inspector *inspector, sp_verdict *verdict, const stayput_shared_loop *plan);

/* Null if the call cannot be placed. The choice is made again less and less often. */
SP_INTERNAL sp_placement *sp_place_call(sp_inspector *inspector, sp_verdict *verdict, const stayput_shared_loop *plan,
                                        int keeps_chunks);

#endif
