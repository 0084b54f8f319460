/* Rank 0 runs the user's program. The others wait here until it hands them a part of a kernel. */
#ifndef SP_JOB_LIFECYCLE_H
#define SP_JOB_LIFECYCLE_H

#include "core/linkage.h"

#ifdef SMPI_H
#undef main
#else
#endif

/* Naps grow to a millisecond, so a waiting rank leaves its core to others. Gives the message's length. */
SP_INTERNAL int sp_await_message(int rank, int tag, int is_alert);

SP_INTERNAL void sp_end_loops(int may_go_on);
SP_INTERNAL void sp_dismiss(void);

#endif
