#include "kernels/calls.h"

#include "arrays/aliasing.h"
#include "arrays/buffers.h"
#include "arrays/context.h"
#include "core/context.h"
#include "core/environment.h"
#include "core/errors.h"
#include "core/machine.h"
#include "core/modules.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/signals.h"
#include "core/support.h"
#include "include/stayput.h"
#include "kernels/check.h"
#include "kernels/context.h"
#include "kernels/dispatch.h"
#include "kernels/stand_ins.h"
#include "policy/autotuning.h"
#include "threads/context.h"
#include "threads/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    stayput_kernel kernel;                          /* first, so that its pointer leads back here */
    sp_timings *all_timings, *_Atomic last_timings; /* the latter is that of its last call */
    void (*local)(const void *values, const stayput_array *arrays);
} sp_registered;

/* The kernel that this thread is calling. */
static _Thread_local sp_registered *sp_called;
static _Thread_local double sp_called_work;

/* Takes the place of each kernel's `local`, so that nothing can run it outside the program's environment. */
static void sp_compute_locally(const void *values, const stayput_array *arrays) {
    sp_begin_computing();
    sp_called->local(values, arrays);
    sp_end_computing();
}

/* Less work than this many cycles does not pay for the tests on entry. */
#define SP_LEAST_WORK 2e4
STAYPUT_API _Atomic double stayput_least_work = SP_LEAST_WORK;

static void sp_note_fork(void) { sp_settings.forked = 1; }

void sp_prepare(void) {
    static int prepared;
    if (prepared++)
        return;
    sp_read_settings();
    sp_read_machine();
    stayput_least_shared = sp_settings.force || sp_settings.tile ? -STAYPUT_FAR : sp_machine.thread_start;
    if (sp_is_in_executable())
        sp_note_first_handlers();
    pthread_atfork(sp_end_workers, NULL, sp_note_fork);
    sp_plan_report();
}

/* Idle workers outlive a library. They cannot be ended here, since an ending thread waits for the loader's lock. */
__attribute__((destructor)) static void sp_unload(void) {
    if (!sp_is_in_executable())
        sp_forget_buffers();
}

/* The list holds copies, which outlive a library that is unloaded before the report. */
STAYPUT_API stayput_kernel *stayput_register(const stayput_kernel *kernel) {
    sp_environment program = sp_set_aside();
    sp_prepare();
    sp_registered *registered = sp_allocate(sizeof *registered);
    stayput_kernel *copy = memcpy(&registered->kernel, kernel, sizeof *kernel), **place = &sp_core.kernels;
    registered->all_timings = NULL;
    registered->last_timings = NULL;
    registered->local = kernel->local, copy->local = sp_compute_locally;
    copy->file = sp_duplicate_text(kernel->file);
    copy->source = sp_duplicate_text(kernel->source);
    copy->sizes = sp_duplicate(kernel->sizes, (size_t)kernel->size_count * sizeof *kernel->sizes);
    copy->tasks = sp_duplicate(kernel->tasks, (size_t)kernel->task_count * sizeof *kernel->tasks);
    for (int k = 0; k < kernel->size_count; k++)
        copy->sizes[k].name = sp_duplicate_text(kernel->sizes[k].name);
    for (int k = 0; k < kernel->task_count; k++)
        copy->tasks[k].name = sp_duplicate_text(kernel->tasks[k].name);
    if (kernel->profile && !sp_settings.profile)
        sp_settings.profile = sp_duplicate_text(kernel->profile);
    if (sp_reports() || sp_settings.force)
        stayput_least_work = -STAYPUT_FAR;
    while (*place && (strcmp((*place)->file, copy->file) < 0 ||
                      (!strcmp((*place)->file, copy->file) && (*place)->line <= copy->line)))
        place = &(*place)->next;
    copy->next = *place;
    sp_set_environment(&program);
    return *place = copy;
}

static void sp_note_call(stayput_kernel *kernel, double work, const long *sizes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    kernel->calls++;
    pthread_mutex_lock(&lock);
    if (work + 1 > kernel->heaviest) {
        kernel->heaviest = work + 1;
        for (int k = 0; k < kernel->size_count; k++)
            kernel->sizes[k].value = sizes[k];
    }
    pthread_mutex_unlock(&lock);
}

/* Only the first thread that comes here makes trials. The others follow their results. */
static int sp_makes_trials(void) {
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    static _Thread_local enum { SP_NEW, SP_TRIES, SP_FOLLOWS } role;
    if (role == SP_NEW)
        role = atomic_flag_test_and_set(&is_taken) ? SP_FOLLOWS : SP_TRIES;
    return role == SP_TRIES;
}

/* Whether the clock may choose. A compiler rounds to nearest what it folds. */
static int sp_is_autotuned(const stayput_kernel *kernel, const sp_environment *program) {
    return !sp_settings.force && !kernel->check && !kernel->rounds_otherwise && !sp_kernels.loops_are_away &&
           sp_rounds_to_nearest(program);
}

/* When this thread began the entry of the kernel that it is about to call, if that is not now. */
static _Thread_local long sp_entry_began;

static int sp_prefers_source(sp_registered *registered) {
    sp_timings *timings = registered->last_timings;
    sp_tuning_hints hints = {.may_lose_when_long = registered->kernel.has_dear_entry};
    return timings && (sp_makes_trials() ? sp_autotune(timings, hints, sp_threads(), sp_nanoseconds) : timings->way) ==
                          SP_AS_WRITTEN;
}

STAYPUT_API int stayput_may_inspect(stayput_kernel *kernel) {
    sp_environment program = sp_set_aside();
    int may = kernel && !sp_gives_way(kernel, NULL, 0) &&
              !(sp_is_autotuned(kernel, &program) && sp_prefers_source((sp_registered *)kernel));
    sp_entry_began = may ? sp_nanoseconds() : 0;
    if (kernel && !may && sp_reports())
        kernel->calls++;
    sp_set_environment(&program);
    return may;
}

static int sp_is_worth(stayput_kernel *kernel, double work, const sp_environment *program) {
    if (work < (sp_settings.force ? 0 : SP_LEAST_WORK))
        return 0;
    /* What changes a bit depends on the program and its input alone. */
    if (kernel->chooses_constant && !sp_rounds_to_nearest(program))
        return 0;
    if (!sp_is_autotuned(kernel, program))
        return 1;
    sp_registered *registered = (sp_registered *)kernel;
    if (sp_makes_trials() &&
        (registered->all_timings || (registered->all_timings = calloc(SP_SIZES, sizeof *registered->all_timings))))
        registered->last_timings = sp_timings_for(registered->all_timings, work);
    return kernel->inspects || !sp_prefers_source(registered);
}

STAYPUT_API int stayput_worth(stayput_kernel *kernel, double work, const long *sizes) {
    if (!kernel) /* called by a constructor that runs before the kernel's own */
        return 0;
    sp_environment program = sp_set_aside();
    if (sp_reports() && !sp_settings.forked)
        sp_note_call(kernel, work, sizes);
    sp_arrays_tls.needs_ranks = 0;
    int is_worth = sp_is_worth(kernel, work, &program);
    sp_set_environment(&program);
    return is_worth;
}

int sp_begin_call(stayput_kernel *kernel, const stayput_array *arrays, double work, sp_environment *program) {
    sp_core_tls.program = *program = sp_set_aside();
    sp_called = (sp_registered *)kernel, sp_called_work = work;
    sp_core_tls.last_error.number = 0;
    sp_entry_began = kernel->inspects ? sp_entry_began : sp_nanoseconds();
    long workers = kernel->rounds_otherwise ? 1 : sp_threads() * stayput_max(1, sp_settings.ranks);
    if (!(kernel->speculates && sp_traps(program)) && !sp_gives_way(kernel, arrays, work) &&
        sp_hold_signals(work / (double)workers, program))
        return sp_begin_using_buffers(), sp_begin_timing(kernel, sp_entry_began), 1;
    sp_set_environment(program);
    return 0;
}

int sp_end_call(sp_environment *program, int ran) {
    sp_end_using_buffers();
    long nanoseconds = stayput_max(1, sp_nanoseconds() - sp_entry_began);
    if (sp_called->last_timings && sp_makes_trials())
        sp_note_time_in_team(sp_called->last_timings, nanoseconds);
    sp_end_timing(&sp_called->kernel, nanoseconds);
    if (sp_arrays_tls.leads_ranks)
        sp_called->kernel.pace = ran ? (double)nanoseconds / (sp_called_work + 1) : 0;
    if (ran)
        program->flags = sp_core_tls.program.flags,
        program->error = sp_core_tls.last_error.number ? sp_core_tls.last_error.number : program->error;
    sp_set_environment(program);
    sp_release_signals();
    return ran;
}

int sp_run(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work, _Atomic int *failed) {
    if (!sp_passes_alias_check(kernel, values, arrays))
        return 0;
    sp_threading_tls.was_parallel = 0;
    int checks = kernel->check && sp_begin_check(kernel, values, arrays);
    int ran = sp_run_whole(kernel, values, arrays, work, failed);
    if (checks)
        sp_hold_results(ran), ran = 0;
    if (sp_threading_tls.was_parallel)
        kernel->parallel_calls++;
    return ran;
}

STAYPUT_API int stayput_run(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work) {
    sp_environment program;
    return sp_begin_call(kernel, arrays, work, &program) &&
           sp_end_call(&program, sp_run(kernel, values, arrays, work, NULL));
}
