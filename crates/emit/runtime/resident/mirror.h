/* Keeps the workers' copies of mirrored memory up to date. Rank 0 remembers what they have, and sends what differs. */
#ifndef SP_RESIDENT_MIRROR_H
#define SP_RESIDENT_MIRROR_H

#include "core/linkage.h"
#include "resident/maps.h"
#include "resident/orders.h"

SP_INTERNAL void sp_mirror(sp_parcel *patches, sp_extent bytes);
SP_INTERNAL void sp_apply_patches(const char *from, const char *end);

/* `from` is a worker's copy of `bytes`. Only what it changed is stored, since others may have changed the rest. */
SP_INTERNAL void sp_take_changes(sp_extent bytes, const char *from);

#endif
