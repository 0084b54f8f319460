/* One rank's piece of a call: what it is told, how it runs that as a shared loop on its own threads, and what it answers.
 *
 * The compiler has made the loop's copy a function for OpenMP. Its address and its argument mean the same on every rank. */
#ifndef SP_RESIDENT_TASKS_H
#define SP_RESIDENT_TASKS_H

#include "core/linkage.h"
#include "core/environment.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "resident/orders.h"

extern void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags);

/* After it come the values that sp_put_values lists, a sum or a guess for each lane, and the extents to send back. */
typedef struct {
    const stayput_shared_loop *plan;
    void (*body)(void *);
    void *data;
    long first, step, passes, size;
    float work, appended, room_for_terms;
    int before, after; /* the ranks of the pieces beside it, or -1 */
    int may_cut_finer, returned_count;
    sp_environment environment;
} sp_task;

/* After it come the reductions, each lane's sums or entries, the last iteration's scratch, and the extents. */
typedef struct {
    int flags, error;
    long nanoseconds;
} sp_outcome;

/* What all pieces of a call begin with. */
SP_INTERNAL void sp_put_values(sp_parcel *to, const sp_shared_call *call);

SP_INTERNAL void sp_perform(const char *from, sp_parcel *to);

/* What a worker does while arrays are away from rank 0. */
SP_INTERNAL void sp_serve(void);

#endif
