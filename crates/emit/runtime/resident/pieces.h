/* A placement parts the passes of a call into pieces, one for each rank that takes part. */
#ifndef SP_RESIDENT_PIECES_H
#define SP_RESIDENT_PIECES_H

#include "core/linkage.h"
#include "loops/ranges.h"
#include "resident/footprints.h"
#include "resident/orders.h"
#include "resident/recordings.h"

/* Bytes that a piece gets before a strip, or sends after it. */
typedef struct {
    sp_transfer transfer;
    long strip;
} sp_handover;

typedef struct {
    long first_pass, passes;
    size_t first_area, end_area;
    sp_transfers updates; /* the sums that earlier pieces own, by address; then the later pieces that add to its own */
    SP_LIST(sp_handover) handovers; /* of a wavefront */
} sp_portion;

typedef struct sp_placement {
    int is_made, count; /* the latter is zero if the call cannot be placed so */
    int piece_room;     /* the pieces that were tried */
    sp_portion *pieces;
    sp_areas areas;
    sp_recollection read;
    sp_recordings recordings;
    long calls;
    struct sp_placement *legs; /* of a loop that migrates: each piece by itself, with a part of these areas */
} sp_placement;

#define SP_EACH_AREA(area, placement, piece)                                                  \
    for (const sp_area *area = (placement)->areas.at + (placement)->pieces[piece].first_area; \
         area < (placement)->areas.at + (placement)->pieces[piece].end_area; area++)

#endif
