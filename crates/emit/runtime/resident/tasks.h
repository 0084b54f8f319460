/* One rank's piece of a call: what it is told, how it runs that as a shared loop on its own threads, and what it
 * answers.
 *
 * The compiler has made the loop's copy a function for OpenMP. Its address and its argument mean the same on every
 * rank. */
#ifndef SP_RESIDENT_TASKS_H
#define SP_RESIDENT_TASKS_H

#include "core/linkage.h"
#include "core/environment.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "resident/answers.h"
#include "resident/orders.h"

extern void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

/* The common part of the order. After it come the values that sp_put_values lists. */
typedef struct {
    const stayput_shared_loop *plan;
    void (*body)(void *);
    void *data;
    int is_backward;
    sp_environment environment;
} sp_task;

/* One rank's part. After it come its scatter's transfers, its wavefront's handovers, and the extents of mirrored memory
 * to send back. */
typedef struct {
    sp_chunking cuts[2];
    float work, appended, room_for_terms;
    int place, pieces, may_cut_finer, update_count, handover_count;
} sp_loop_piece;

/* What all pieces of a call begin with. */
SP_INTERNAL void sp_put_values(sp_parcel *to, const sp_shared_call *call);

/* Changes such values, so that the next leg of a loop that migrates begins with the last one's results. */
SP_INTERNAL void sp_hand_on_values(char *values, const sp_shared_call *call);

/* Runs this rank's piece, if it has one. Gives the answer of its subtree if the order wants one, and otherwise its
 * piece's. */
SP_INTERNAL const sp_loop_answer *sp_perform(const sp_loop_order *order);

#endif
