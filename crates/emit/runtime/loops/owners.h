/* Lets the threads of a scatter add in place. Each takes one stretch of the passes. A sum is *owned* by the first
 * stretch that may add to it, so that stretch's terms come first and need not wait. Only the terms for what an earlier
 * stretch owns go to the log. On a mesh those lie along the cuts:
 *
 *     edges     0 0 0 0 0 0 1 1 1 1 1 1        a digit is a stretch
 *     sums      0 0 0 0 0 0 0 1 1 1 1 1        stretch 1 logs its terms for the last that stretch 0 owns
 *
 * Owners are found from the index arrays. In each call, a thread first sees that those of the stretch before its own
 * are as they were. If any earlier one has changed, it logs everything. */
#ifndef SP_LOOPS_OWNERS_H
#define SP_LOOPS_OWNERS_H

#include "core/linkage.h"
#include "loops/ranges.h"
#include "loops/writes.h"

/* The mark of what stretch k owns is this less k. */
enum { SP_FIRST_MARK = 127 };

typedef struct sp_owners {
    int stretches;
    long chunks_in_stretch;
    signed char *marks;
    long bytes; /* that it takes */
    _Atomic int have_changed;
    struct {
        _Alignas(64) _Atomic long state; /* in this call: 0 until it is compared, then 1 if it is as it was, or 2 */
        sp_recollection read;
    } of[];
} sp_owners;

static inline long sp_mark_of(uintptr_t at) { return (long)(at >> STAYPUT_MARK_SHIFT) & (STAYPUT_MARKS - 1); }

/* Null if the fuel runs out, or if stretches have much in common. */
SP_INTERNAL sp_owners *sp_find_owners(sp_inspector *inspector, const sp_chunking *cut, int threads, int is_forced);

SP_INTERNAL void sp_forget_owners(sp_owners *owners);

/* Before each call. */
SP_INTERNAL void sp_doubt_owners(sp_owners *owners);

/* By the thread that begins a stretch. Null if it must log everything. */
SP_INTERNAL const signed char *sp_marks_for(sp_owners *owners, long stretch);

#endif
