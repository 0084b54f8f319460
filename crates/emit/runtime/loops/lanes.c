/* The buffers in which threads note the updates that a shared loop puts off, and how large those are. */
#include "loops.h"

#include <stdlib.h>
#include <string.h>

enum {
    SP_LANES = 24,
    SP_SLOTS = 3,                    /* of each thread: it fills one while the others wait for their turn */
    SP_CHUNK_BYTES = 16 * SP_BLOCK,  /* what a chunk should append, so that it stays in the first cache */
    SP_BATCH_BYTES = 3 * SP_CHUNK_BYTES,
    SP_LEAST_ROOM = 256 << 10,       /* of a lane that is checked */
    SP_MOST_ROOM = 4 << 20
};

/* In cycles: a short call, and a light loop's work for each byte that it appends. */
#define SP_SHORT_CALL 1e6
#define SP_LIGHT_WORK 4.0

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

static _Thread_local sp_slots sp_own_slots;

/* What the inspector has found of a call's lanes. */
typedef struct {
    double bytes; /* that all passes append, by an estimate */
    int spills;   /* the calls in which a thread had to wait for lack of room */
    int stretches;
    uint64_t *starts; /* for each of those and each lane: the bits of the sum before it, in the last call */
    struct {
        long most; /* the entries of one pass */
        char *sum;
    } of[];
} sp_appending;

static int sp_is_in_order(const stayput_lane *lane) { return lane->purpose == STAYPUT_TERMS || lane->purpose == STAYPUT_LOG; }

static int sp_has_lanes_in_order(const stayput_shared_loop *plan) {
    for (int k = 0; k < plan->lane_count; k++)
        if (sp_is_in_order(&plan->lanes[k]))
            return 1;
    return 0;
}

static int sp_has_log(const stayput_shared_loop *plan) {
    for (int k = 0; k < plan->lane_count; k++)
        if (plan->lanes[k].purpose == STAYPUT_LOG)
            return 1;
    return 0;
}

static void sp_forget_slots(void) {
    for (int k = 0; k < sp_own_slots.count * SP_LANES; k++)
        free(sp_own_slots.at[k / SP_LANES].lanes[k % SP_LANES].open.at);
    free(sp_own_slots.at);
    sp_own_slots = (sp_slots){0};
}

/* Gives the most passes that a chunk may have, which is zero if one pass is too much. */
static long sp_measure_lanes(sp_inspector *own, sp_appending *appending) {
    const stayput_shared_loop *plan = own->plan;
    sp_walk walk = {.inspector = own, .weight = 1};
    long longest = STAYPUT_FAR;
    sp_walk_tree(&walk, plan->appended);
    appending->bytes = walk.cycles;
    for (int k = 0; k < plan->lane_count; k++) {
        const stayput_lane *lane = &plan->lanes[k];
        sp_range sum = lane->sum < 0 ? (sp_range){0, 0} : sp_evaluate_in_doubt(own, lane->sum);
        appending->of[k].sum = (char *)sum.lo;
        appending->of[k].most = lane->most < 0 ? 0 : sp_evaluate_in_doubt(own, lane->most).hi;
        longest = sp_is_point(sum) ? stayput_min(longest, SP_MOST_ROOM / lane->bytes / stayput_max(1, appending->of[k].most)) : 0;
    }
    return longest;
}

/* The chunks that a thread takes at a time. Where caches matter more than balance, that is one stretch for each thread,
 * which then meets its own data again in the next loop. */
static long sp_chunks_in_batch(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut, double work, int threads) {
    if (threads == 1 || plan->has_rare_paths || !sp_has_lanes_in_order(plan))
        return 1;
    long batch = stayput_min((long)(SP_BATCH_BYTES / (appending->bytes / (double)cut->pieces + 1)), cut->pieces / (16 * threads));
    long longest = STAYPUT_FAR, stretch = sp_ceiling(cut->pieces, threads);
    int is_light = work < SP_LIGHT_WORK * appending->bytes;
    for (int k = 0; k < plan->lane_count; k++) {
        longest = stayput_min(longest, SP_MOST_ROOM / plan->lanes[k].bytes / cut->size / stayput_max(1, appending->of[k].most));
        is_light &= plan->lanes[k].most >= 0;
    }
    if ((work < SP_SHORT_CALL || is_light) && stretch <= longest && appending->bytes < 2.0 * threads * SP_MOST_ROOM)
        return stretch;
    return stayput_max(1, stayput_min(batch, longest));
}

/* The entries that a lane must hold. Where that decides how a sum is regrouped, it follows from the input alone. */
static long sp_room_of(const stayput_shared_loop *plan, const sp_appending *appending, int k, const sp_chunking *cut, long batch) {
    const stayput_lane *lane = &plan->lanes[k];
    if (lane->most >= 0)
        return stayput_max(1, appending->of[k].most * cut->size * (sp_is_in_order(lane) ? batch : 1));
    if (!sp_is_in_order(lane))
        return SP_BLOCK;
    double bytes = 8 * appending->bytes / (double)cut->pieces * (double)batch;
    bytes = (bytes < SP_LEAST_ROOM ? SP_LEAST_ROOM : bytes) * (1 << 2 * stayput_min(appending->spills, 2));
    return (bytes < SP_MOST_ROOM ? (long)bytes : SP_MOST_ROOM) / lane->bytes;
}

static int sp_equip_lane(sp_lane *lane, long room, long entry_bytes) {
    long bytes = (room * entry_bytes + 63) / 64 * 64, digests = (bytes / 4 / SP_BLOCK * (long)sizeof(sp_digest) + 63) / 64 * 64;
    if (bytes > lane->bytes) {
        free(lane->open.at);
        lane->open.at = aligned_alloc(64, (size_t)(bytes + digests));
        lane->bytes = lane->open.at ? bytes : 0;
        lane->digests = lane->open.at ? (sp_digest *)((char *)lane->open.at + bytes) : NULL;
    }
    lane->open.room = room;
    return !!lane->open.at;
}

/* Zero without memory, and then none is kept. */
static int sp_equip_slots(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut, long batch, int threads) {
    sp_slots *own = &sp_own_slots;
    if (own->count < threads * SP_SLOTS) {
        sp_forget_slots();
        size_t bytes = (size_t)threads * SP_SLOTS * sizeof *own->at;
        if (!(own->at = aligned_alloc(64, bytes)))
            return 0;
        memset(own->at, 0, bytes);
        own->count = threads * SP_SLOTS;
    }
    for (int k = 0; k < plan->lane_count; k++) {
        long room = sp_room_of(plan, appending, k, cut, batch);
        int step = threads > 1 && sp_has_lanes_in_order(plan) && batch * threads < cut->pieces ? 1 : SP_SLOTS;
        struct sp_equipment wanted = {room, plan->lanes[k].bytes, threads, step};
        if (!memcmp(&own->given[k], &wanted, sizeof wanted))
            continue;
        for (int slot = 0; slot < threads * SP_SLOTS; slot += step)
            if (!sp_equip_lane(&own->at[slot].lanes[k], room, wanted.entry_bytes))
                return sp_forget_slots(), 0;
        own->given[k] = wanted;
    }
    return 1;
}
