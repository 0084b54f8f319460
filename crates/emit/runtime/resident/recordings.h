/* Who sends what for a call follows from its placement, and from the directory where its footprints lie. A recording
 * keeps both ends of that step, under the number of the order that the ranks keep. A later call that finds the
 * directory as it was before repeats that order, and leaves the directory as it was after. */
#ifndef SP_RESIDENT_RECORDINGS_H
#define SP_RESIDENT_RECORDINGS_H

#include "core/linkage.h"
#include "resident/maps.h"
#include "resident/orders.h"

/* All else that the transfers depend on. */
typedef struct {
    int first_rank, is_tight;
    sp_extents descriptors; /* resident bytes that every piece reads */
} sp_occasion;

typedef SP_LIST(sp_excerpt) sp_excerpts;

typedef struct {
    int number, can_repeat;
    sp_occasion occasion;
    sp_excerpts before, after; /* the latter only where they differ */
    sp_extents unguarded;
    sp_transfers losses;
    struct sp_volume volume;
    /* The rest is the caller's. */
    sp_extents mirrored; /* what the workers' pieces touch of such memory */
    int piece_of_host;   /* or -1 */
    int has_workers, has_changes;
    long watches, calls, nanoseconds;
} sp_recording;

enum { SP_RECORDINGS = 6 };

/* Of one placement, the latest first. */
typedef struct {
    sp_extents spans; /* they cover its resident footprints */
    sp_recording *at[SP_RECORDINGS];
} sp_recordings;

/* Does to the directory what a recording that fits did, and gives that. Null if none fits. */
SP_INTERNAL sp_recording *sp_replay_recording(sp_recordings *recordings, const sp_occasion *occasion);

/* Records what `step` does to the directory, in the place of the recording that was used longest ago. */
SP_INTERNAL sp_recording *sp_make_recording(sp_recordings *recordings, const sp_occasion *occasion,
                                            void (*step)(const sp_occasion *));

SP_INTERNAL void sp_forget_recordings(sp_recordings *recordings);

#endif
