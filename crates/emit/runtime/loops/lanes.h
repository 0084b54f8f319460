/* The buffers in which threads note the updates that a shared loop puts off, and how large those are. */
#ifndef SP_LOOPS_LANES_H
#define SP_LOOPS_LANES_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/writes.h"
#include "sums/digests.h"
#include "sums/sums.h"

#include <stdint.h>

enum {
    SP_LANES = 24,
    SP_SLOTS = 3,                    /* of each thread: it fills one while the others wait for their turn */
    SP_CHUNK_BYTES = 16 * SP_BLOCK,  /* what a chunk should append, so that it stays in the first cache */
    SP_BATCH_BYTES = 3 * SP_CHUNK_BYTES,
    SP_LEAST_ROOM = 256 << 10,       /* of a lane that is checked */
    SP_MOST_ROOM = 4 << 20
};

typedef struct {
    stayput_buffer open;
    long bytes;         /* that are allocated for entries */
    sp_digest *digests; /* of its first blocks, in the same allocation */
    long digested;      /* the terms in those */
    uint64_t guess[2];  /* the bits that the sum is expected to have before and after them */
} sp_lane;

/* The lanes of one batch of chunks. */
typedef struct {
    _Alignas(64) _Atomic int is_busy;
    sp_lane lanes[SP_LANES];
} sp_slot;

/* They serve all the loops that one thread calls. */
typedef struct {
    sp_slot *at;
    int count;
    /* What each lane was last given. To look at a worker's slot would take that out of the worker's cache. */
    struct sp_equipment {
        long room, entry_bytes, threads, step;
    } given[SP_LANES];
} sp_slots;

SP_STATE _Thread_local sp_slots sp_thread_slots;

/* What the inspector has found of a call's lanes. */
typedef struct {
    double bytes; /* that all passes append, by an estimate */
    int may_be_more; /* by far: it has a log, and the estimate rests on a guess */
    int spills;   /* the calls in which a thread had to wait for lack of room */
    int is_uneven; /* so that threads must not take one stretch each */
    int stretches;
    uint64_t *starts; /* for each of those and each lane: the bits of the sum before it, in the last call */
    struct sp_owners *owners; /* of a scatter, or null */
    long needs;               /* the least fuel to look for those with */
    struct {
        long most; /* the entries of one pass */
        char *sum;
    } of[];
} sp_appending;

SP_INTERNAL int sp_is_in_order(const stayput_lane *lane);
SP_INTERNAL int sp_has_lanes_in_order(const stayput_shared_loop *plan);
SP_INTERNAL int sp_has_terms(const stayput_shared_loop *plan);
SP_INTERNAL int sp_has_log(const stayput_shared_loop *plan);
SP_INTERNAL void sp_forget_slots(void);

/* Gives the most passes that a chunk may have, which is zero if one pass is too much. */
SP_INTERNAL long sp_measure_lanes(sp_inspector *inspector, sp_appending *appending);

/* The most chunks whose entries are certain to fit the lanes that are not checked. */
SP_INTERNAL long sp_longest_batch(const stayput_shared_loop *plan, const sp_appending *appending,
                                  const sp_chunking *cut);

/* The chunks that a thread takes at a time. Where caches matter more than balance, that is one stretch for each thread,
 * which then meets its own data again in the next loop. */
SP_INTERNAL long sp_chunks_in_batch(const stayput_shared_loop *plan, const sp_appending *appending,
                                    const sp_chunking *cut, double work, int threads);

/* Zero without memory, and then none is kept. */
SP_INTERNAL int sp_equip_slots(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut,
                               long batch, int threads);

#endif
