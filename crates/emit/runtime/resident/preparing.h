/* Prepares the order for a call that rank 0 leads: the transfers that its pieces need, each rank's task, and the
 * patches for mirrored memory. A call that fits a recording needs only the patches. */
#ifndef SP_RESIDENT_PREPARING_H
#define SP_RESIDENT_PREPARING_H

#include "core/linkage.h"
#include "loops/chunks.h"
#include "loops/verdicts.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/pieces.h"
#include "resident/recordings.h"

/* The call that the user's text is about to open a team for. */
SP_STATE struct {
    sp_site *site;
    sp_shared_call *call;
    sp_placement *placement;
    int leg; /* if it migrates, and the placement is that of this piece alone; otherwise zero */
    long began;
} sp_led;

/* Takes the directory through that call, and gives the order's number and patches. */
SP_INTERNAL sp_recording *sp_prepare_order(sp_loop_order *order, sp_extent frames);

#endif
