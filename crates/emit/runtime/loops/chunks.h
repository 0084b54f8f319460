/* One call of a shared loop, as its threads see it: chunks, private copies, pieces of reductions, and turns. */
#ifndef SP_LOOPS_CHUNKS_H
#define SP_LOOPS_CHUNKS_H

#include "core/linkage.h"
#include "core/signals.h"
#include "include/shared_loops.h"
#include "loops/coverage.h"
#include "loops/gathering.h"
#include "loops/verdicts.h"

typedef union {
    char bytes[16];
    long double widest;
} sp_partial;

typedef struct {
    const stayput_shared_loop *plan;
    sp_verdict *verdict;
    stayput_team *team;
    int threads;
    long chunks, chunks_in_claim;
    long opened, started; /* the time before its inspection, if there will be a report, and after it */
    /* For each thread, how many chunks are taken from either end of its stretch. If they go in order, for each row:
     * how many of its strips are done. */
    struct stayput_progress *progress;
    _Alignas(64) _Atomic long taken;
    _Alignas(64) _Atomic int flags;   /* the floating-point exceptions of the rows that are done */
    sp_partial *partials;             /* for each reduction: the value before the loop, and that of each chunk */
    char *results, *buffers;          /* what is to be copied out; each thread's copies that the runtime provides */
    long buffer_bytes;                /* of one thread */
    void **copies;                    /* for each thread, its copy of each scratch array */
    sp_action faults[3];
    _Atomic int has_broken_pipe;
    int adds_in_order, is_pipeline;
    int joins_chunks; /* a thread runs all that it has claimed, or all its rows of a strip, as one */
    /* If set, a wavefront calls it before any of its rows begins a strip, and when all have ended it. */
    void (*around_strip)(long strip, int has_ended);
    struct sp_owners *owners; /* if its threads add in place */
    int holds_signals;
    int is_tried;           /* its pace counts as a team's, even on one thread */
    sp_gathering gathering; /* only a loop with lanes sets it */
    _Alignas(64) char room[4096]; /* for `progress` and all that follows that, if they fit */
} sp_shared_call;

/* Set on the one thread that can hand calls to ranks. */
typedef struct {
    int (*offer)(sp_site *site, sp_shared_call *call, int keeps_chunks); /* whether they take it */
    void (*step)(int enters);                                            /* around the runtime's own system calls */
    long (*around_fork)(long (*fork)(void));                             /* gives the child all arrays */
} sp_ways_to_ranks;
SP_STATE _Thread_local sp_ways_to_ranks sp_ranks;

/* What one thread is doing. */
typedef struct {
    sp_shared_call *call;
    long row, strip; /* of its tile. Outside a pipeline the row is its chunk. That is -1 before the first */
    long end;        /* of the chunks that it has claimed */
    long awaited;    /* the rows that it knows to be done */
    int thread, stretches, has_had_turn;
    void **copies;
} sp_sharer;

SP_STATE _Thread_local sp_sharer sp_me;
/* While this rank runs a piece of a loop, the user's text still names rank 0's call of the whole. */
SP_STATE sp_shared_call *sp_piece_in_hand;

SP_INTERNAL void sp_step_into_runtime(int enters);
SP_INTERNAL int sp_goes_in_order(const sp_shared_call *call);

/* Room for the bytes that a buffer holds, at the same place in a cache line as the original's. */
SP_INTERNAL long sp_buffer_room(const sp_privacy *copies);

/* Between the last iteration's copies and `results`, or from there to the originals. Gives the number of bytes. */
SP_INTERNAL size_t sp_move_results(const stayput_shared_loop *plan, const sp_privacy *copies, void **from,
                                   char *results);

SP_INTERNAL long sp_current_chunk(void);

/* When the team has ended, the caller takes its results, its flags and its `errno`. */
SP_INTERNAL void sp_join_team(sp_shared_call *call);

/* A thread that is adding a batch has its turn already. */
SP_INTERNAL void sp_await_earlier_rows(void);

#endif
