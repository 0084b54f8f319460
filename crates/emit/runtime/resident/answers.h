/* What ranks answer to an order. Answers go back up the order's tree, and each rank joins those of its subtree, whose
 * pieces are neighbours in the source's order.
 *
 * A loop that gives the program nothing but floating-point flags needs no answer, so rank 0 goes on while workers
 * compute. They owe it those flags until their next answer. */
#ifndef SP_RESIDENT_ANSWERS_H
#define SP_RESIDENT_ANSWERS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "resident/orders.h"
#include "resident/relay.h"

typedef struct {
    char flags, owed; /* the latter from earlier calls */
    char has_stopped; /* then later pieces do not count */
    int error;
    long nanoseconds; /* that the pieces computed for */
} sp_outcome;

/* Of some neighbouring pieces. */
typedef struct {
    int has_pieces;
    sp_outcome outcome;
    SP_LIST(sp_partial) reductions;
    sp_running_sum sums[SP_LANES]; /* of the lanes that are in order */
    sp_parcel entries[SP_LANES];   /* of the others */
    sp_parcel results;             /* the last iteration's scratch */
    sp_parcel changes;             /* extents of mirrored memory, each followed by a worker's bytes */
    sp_parcel output;              /* calls for rank 0 to make, as in `resident/output.h` */
} sp_loop_answer;

/* What it takes to join the answers of a loop. */
typedef struct {
    const stayput_shared_loop *plan;
    const char *before; /* the values of its reductions, end to end */
    int is_backward;
} sp_question_of_loop;

/* On a worker, the flags that it owes. On rank 0, those that came late, and whether more may be owed. */
SP_STATE struct {
    int flags, are_owed;
} sp_late;

SP_INTERNAL void sp_clear_answer(sp_loop_answer *answer, const stayput_shared_loop *plan);

/* Joins this rank's answer, if it has `one`, with its children's, and on a worker sends that on. `loop` is null for a
 * roll call. */
SP_INTERNAL void sp_gather_answers(sp_loop_answer *joined, const sp_loop_order *order, const sp_loop_answer *one,
                                   const sp_question_of_loop *loop);

#endif
