/* Checks a call of a shared loop against a twin: a child process that runs the original, and sends what it wrote. */
#ifndef SP_LOOPS_TWINS_H
#define SP_LOOPS_TWINS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/verdicts.h"
#include "loops/writes.h"

SP_STATE _Thread_local struct {
    const stayput_shared_loop *plan;
    const sp_verdict *verdict;
    sp_proof writes;
    int pipe, depth; /* the latter counts the shared loops that the twin has begun since */
    long child;      /* zero in the twin itself */
} sp_twin;

SP_INTERNAL int sp_is_twin(void);

/* Says whether this is the twin. A loop that may print has none. No signal tells the program of the child. */
SP_INTERNAL int sp_begin_twin(sp_site *site, const stayput_shared_loop *plan, const sp_verdict *verdict);

SP_INTERNAL void sp_end_twin(void);

/* In the twin: ends it after the original that it was made for. */
SP_INTERNAL void sp_end_original_of_twin(void);

#endif
