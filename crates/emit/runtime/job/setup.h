/* What the ranks settle among themselves before the program starts. */
#ifndef SP_JOB_SETUP_H
#define SP_JOB_SETUP_H

#include "core/linkage.h"

/* A launcher need not pass the environment on to other machines, yet all ranks must cut strips and messages alike. */
SP_INTERNAL void sp_share_settings(void);

/* Unless the user says otherwise, the ranks on a machine divide the job's cores among them. */
SP_INTERNAL void sp_divide_cores(int thread_level);

/* Arrays may take half of what the tightest worker has left. The rest is for temporaries, messages and threads. */
SP_INTERNAL void sp_find_room(void);

/* Compares the library's code. If it is linked in, the code is the same, and results tell the variants apart. */
SP_INTERNAL void sp_compare_libm(void);

#endif
