/* Does the updates that the threads of one call have noted, in the source's order.
 *
 * Threads take batches of chunks in order. One whose turn has not come digests its terms and goes on with another slot.
 * Whoever hands in a batch adds all those that are then due, so no thread waits for another to look up from its
 * work. */
#ifndef SP_LOOPS_GATHERING_H
#define SP_LOOPS_GATHERING_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/lanes.h"
#include "sums/sums.h"

#include <stdint.h>

typedef struct {
    char *at;
    _Atomic uint64_t seen; /* its bits after some recent batch */
    uint64_t first;
    _Atomic int hovers;    /* digests have failed for long */
    sp_respite respite;
    stayput_buffer result;
} sp_total;

typedef struct sp_gathering {
    const stayput_shared_loop *plan;
    /* Set while an earlier rank has the sums. It says whether it has kept a lane's terms for later. */
    int (*keeps_terms)(struct sp_gathering *gathering, int lane, const stayput_buffer *terms);
    /* If set, it takes out of a log the entries that are for other ranks. */
    void (*diverts)(stayput_buffer *log);
    struct sp_owners *owners;   /* of the stretches, if the batches are those */
    const signed char *marks;   /* otherwise: null, or not zero where updates must go to the log */
    sp_slot *slots;
    long chunks, chunks_in_batch, batches;
    char *kept;            /* for each lane that is not in order, and each chunk: what is left of its entries */
    sp_slot *_Atomic *due; /* a ring of the batches that are handed in */
    long ring;
    uint64_t *starts;      /* set if each thread has one stretch */
    struct sp_outlook {
        _Alignas(64) _Atomic long is_set;
        double adds[SP_LANES]; /* about what a stretch adds to each sum; for the first, what it leaves */
    } *outlooks;
    _Atomic int has_spilled, is_finished;
    _Alignas(64) _Atomic long added; /* the number of batches */
    _Atomic int is_adding, flags;
    _Alignas(64) sp_total totals[SP_LANES]; /* apart from what other threads wait on */
} sp_gathering;

/* What one thread is filling. */
SP_STATE _Thread_local struct {
    sp_gathering *gathering;
    sp_slot *slots, *slot;
    long batch;
    const signed char *marks;
    long limit;
    int is_adding;
} sp_filling;

SP_INTERNAL size_t sp_gathering_bytes(const stayput_shared_loop *plan, long chunks, int threads);
SP_INTERNAL void sp_begin_gathering(sp_gathering *gathering, const stayput_shared_loop *plan, sp_appending *appending,
                                    long chunks, long chunks_in_batch, int threads, char *memory);
SP_INTERNAL void sp_replay(const stayput_addition *entry, long count);
SP_INTERNAL sp_summands sp_summands_of(const stayput_lane *lane);

/* Before the thread's first chunk of a batch. */
SP_INTERNAL void sp_begin_batch(void);

/* At the end of a chunk that others follow in its batch. */
SP_INTERNAL void sp_keep_up(void);

SP_INTERNAL int sp_followers_of(const stayput_shared_loop *plan, int k);
SP_INTERNAL void sp_hand_in(void);

/* The first that is free, which is the likeliest to be in the cache. */
SP_INTERNAL void sp_take_slot(int usable);

/* Waits for the batch's turn, and adds what it has so far. */
SP_INTERNAL void sp_catch_up(void);

/* At the end of a chunk. */
SP_INTERNAL void sp_keep_rest(long chunk);

/* After the team: joins what the chunks have kept. */
SP_INTERNAL void sp_join_rests(sp_gathering *gathering);

SP_INTERNAL void sp_add_regrouped(sp_gathering *gathering);
SP_INTERNAL void sp_finish_gathering(sp_gathering *gathering);

#endif
