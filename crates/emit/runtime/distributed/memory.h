/* Whether every rank has the memory for a call. Rank 0 knows before any of them has changed anything.
 *
 * A worker runs no code but the runtime's. So it can promise that some bytes are free, beside all that it holds, and
 * that stays true until it takes more memory. Then it looks again, and its reply says if the promise is off. Rank 0
 * asks only those workers whose promise does not cover a call. */
#ifndef SP_DISTRIBUTED_MEMORY_H
#define SP_DISTRIBUTED_MEMORY_H

#include "core/linkage.h"
#include "grid/call.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "irregular/inspector.h"

/* The bytes that a call takes beyond what a rank holds already. */
typedef struct {
    double leader, worker;
} sp_need;

/* It is shorter than any command. */
typedef double sp_question;

SP_INTERNAL void sp_raise_need(sp_need *need, int rank, double bytes);
SP_INTERNAL double sp_stored_bytes(const stayput_array *array, long step);

/* For temporaries and messages among `ranks`. With `found`, workers take their arrays anew, and else they keep them. */
SP_INTERNAL sp_need sp_need_of_call(const sp_choice *choice, const sp_command *command, const sp_inspection *found,
                                    int ranks);

/* For the window of global arrays, of which a rank maps its neighbours' parts too, and for the lists of rows. */
SP_INTERNAL double sp_need_of_inspection(const sp_inspection *found);

SP_INTERNAL int sp_keeps_promise(void);
SP_INTERNAL void sp_answer_for_room(const sp_question *bytes);

/* Only while arrays are resident does rank 0 know that its program takes no memory, and may a worker's refusal be due
 * to them. */
SP_INTERNAL int sp_have_room(sp_need need, int ranks);

#endif
