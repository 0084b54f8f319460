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

/* For the workers' arrays, for temporaries and messages, and for what the inspector has `found`. */
SP_INTERNAL sp_need sp_need_of_call(const sp_choice *choice, const sp_command *command, const sp_inspection *found);

SP_INTERNAL int sp_keeps_promise(void);
SP_INTERNAL void sp_answer_for_room(const sp_question *bytes);
SP_INTERNAL int sp_have_room(sp_need need, int ranks);

#endif
