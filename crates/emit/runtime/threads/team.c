#include "threads/team.h"

#include "core/context.h"
#include "core/environment.h"
#include "core/errors.h"
#include "core/report.h"
#include "core/signals.h"
#include "core/support.h"
#include "include/stayput.h"
#include "threads/context.h"
#include "threads/persistent.h"
#include "threads/pool.h"

#include <errno.h>
#include <omp.h>
#include <stdatomic.h>
#include <threads.h>

/* Teams do not nest, so a thread opens one at a time and is a member of one. */
static _Thread_local stayput_team sp_team;

void sp_await(_Atomic long *progress, long least) {
    long began = sp_reports() && atomic_load_explicit(progress, memory_order_relaxed) < least ? sp_nanoseconds() : 0;
    for (long spins = 0; atomic_load_explicit(progress, memory_order_acquire) < least; spins++)
        if (spins > SP_SPINS)
            thrd_yield();
    sp_threading_tls.member.entered += began ? sp_nanoseconds() - began : 0;
}

stayput_team *sp_open_team(int wanted, int is_deep, const sp_environment *caller) {
    if ((wanted = (int)stayput_min(wanted, sp_threads())) < 2)
        return NULL;
    /* OpenMP must neither end nor create threads on its own. */
    int was_dynamic = omp_get_dynamic();
    if (was_dynamic)
        omp_set_dynamic(0);
    int size = sp_ready_threads(wanted);
    if (size < 2 || (is_deep && sp_threading_tls.pool.is_shallow)) {
        omp_set_dynamic(was_dynamic);
        return NULL;
    }
    sp_team.size = size, sp_team.was_dynamic = was_dynamic, sp_team.caller = *caller;
    atomic_init(&sp_team.flags, 0), atomic_init(&sp_team.busy, 0);
    sp_team.opened = sp_reports() ? sp_nanoseconds() : 0;
    return &sp_team;
}

void sp_close_team(stayput_team *team) {
    if (team->was_dynamic)
        omp_set_dynamic(1);
    if (team->opened)
        sp_core_tls.timing.more_threads += team->busy - (sp_nanoseconds() - team->opened);
    team->caller.flags |= team->flags;
    sp_set_environment(&team->caller);
}

STAYPUT_API stayput_team *stayput_team_open(int wanted, double cycles) {
    sp_environment caller = sp_set_aside();
    stayput_team *team = NULL;
    wanted = (int)stayput_min(wanted, sp_threads());
    int holds = wanted > 1 && sp_hold_signals(cycles / wanted, &caller);
    if (holds)
        team = sp_open_team(wanted, 1, &caller);
    sp_set_environment(&caller);
    if (holds && !team)
        sp_release_signals();
    return team;
}

STAYPUT_API int stayput_team_size(const stayput_team *team) { return team ? team->size : 1; }

STAYPUT_API void stayput_team_enter(stayput_team *team) {
    if (!team)
        return;
    if (team == &sp_team && !sp_team_persists())
        sp_threading_tls.pool.size = team->size;
    sp_threading_tls.member.saved = sp_set_environment(&team->caller);
    sp_threading_tls.member.entered = team->opened ? sp_nanoseconds() : 0;
    errno = 0;
}

STAYPUT_API void stayput_team_mark(stayput_team *team, long position) {
    if (!team || !errno)
        return;
    sp_keep_later(&sp_threading_tls.member.error, errno, 1, &position);
    errno = 0;
}

STAYPUT_API void stayput_team_leave(stayput_team *team, long position) {
    if (!team)
        return;
    stayput_team_mark(team, position);
    /* A worker may serve the program's own OpenMP next. */
    int flags = sp_set_environment(&sp_threading_tls.member.saved).flags;
    if (flags & ~team->caller.flags)
        team->flags |= flags;
    if (sp_threading_tls.member.error.number) {
        while (atomic_flag_test_and_set(&team->lock))
            continue;
        sp_merge_error(&team->error, &sp_threading_tls.member.error);
        atomic_flag_clear(&team->lock);
    }
    if (team->opened)
        team->busy += sp_nanoseconds() - sp_threading_tls.member.entered;
}

STAYPUT_API void stayput_team_close(stayput_team *team) {
    if (!team)
        return;
    sp_close_team(team);
    if (team->error.number)
        errno = team->error.number;
    team->error.number = 0;
    sp_release_signals();
}
