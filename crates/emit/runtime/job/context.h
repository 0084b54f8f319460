/* The state that the files of `job` share with each other and with the layers above. */
#ifndef SP_JOB_CONTEXT_H
#define SP_JOB_CONTEXT_H

#include "core/linkage.h"

#include <stdlib.h>
#include <sys/types.h>

SP_STATE struct {
    int exit_status;
    /* The process of rank 0, until it has dismissed the others. Its children, even those of vfork, have other
     * numbers. */
    _Atomic pid_t leader;
    /* Set if shared loops can run on ranks: what a worker does after a command of one byte, and what rank 0 does
     * last. */
    void (*serve_loops)(void);
    void (*before_dismissal)(int may_go_on);
} sp_job = {.exit_status = EXIT_FAILURE};

#endif
