/* What makes an OpenMP team look like its calling thread alone. stayput.h shows how it is used. */
#ifndef SP_THREADS_TEAM_H
#define SP_THREADS_TEAM_H

#include "core/linkage.h"
#include "core/environment.h"
#include "core/errors.h"
#include "include/stayput.h"

#include <stdatomic.h>

struct stayput_team {
    int size, was_dynamic;
    long opened; /* zero unless there will be a report */
    sp_environment caller;
    /* What the members hand back. The lock guards the error. */
    _Atomic int flags;
    _Atomic long busy; /* in nanoseconds */
    atomic_flag lock;
    sp_error error;
};

enum { SP_SPINS = 2000 };

/* For another member of the team. */
SP_INTERNAL void sp_await(_Atomic long *progress, long least);

/* The caller sees to signals. A team that `is_deep` may run any code, and not just kernels. */
SP_INTERNAL stayput_team *sp_open_team(int wanted, int is_deep, const sp_environment *caller);

/* Leaves the members' error to the caller to take. */
SP_INTERNAL void sp_close_team(stayput_team *team);

#endif
