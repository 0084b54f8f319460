/* Starts `main` on a stack that all ranks have at the same address, and joins resident arrays to the rest of the
 * runtime. */
#include "arrays/context.h"
#include "core/context.h"
#include "core/environment.h"
#include "core/limits.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "job/context.h"
#include "kernels/context.h"
#include "loops/calls.h"
#include "loops/chunks.h"
#include "loops/ranges.h"
#include "loops/verdicts.h"
#include "mpi/context.h"
#include "mpi/launcher.h"
#include "resident/directory.h"
#include "resident/guards.h"
#include "resident/heap.h"
#include "resident/host.h"
#include "resident/kernels.h"
#include "resident/leading.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/placements.h"
#include "resident/regions.h"
#include "resident/traps.h"
#include "resident/worker.h"
#include "threads/context.h"
#include "threads/pool.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <ucontext.h>

extern int sp_real_main(int count, char **words, char **variables) __asm__("__real_main");

/* After the last exit handler, only a destructor or a library could look at an array. */
static void sp_end_residence(int may_go_on) {
    if (!sp_kernels.loops_are_away || !sp_is_host || sp_mpi.running)
        return;
    sp_step_in();
    if (may_go_on || stayput_program.has_late_readers)
        sp_come_home();
    else
        sp_send_order((sp_loop_order){.purpose = SP_LEAVE}), sp_stop_watching();
    sp_step_out();
}

/* By the time of its system call, `fork` holds the allocator's locks. */
static void sp_come_home_for_fork(void) {
    sp_environment program = sp_set_aside();
    if (sp_is_host)
        sp_come_home();
    sp_set_environment(&program);
}

static void sp_step(int enters) { enters ? sp_step_in() : sp_step_out(); }

static struct {
    int count, status;
    char **words, **variables;
    sp_environment environment;
} sp_main;

static void sp_run_main(void) {
    sp_step_in();
    SP_EACH_STATIC(variable)
        if (variable->kind == STAYPUT_LARGE)
            sp_scatter_when_written(sp_pages_within(sp_extent_of(variable)));
    sp_step_out();
    sp_set_environment(&sp_main.environment);
    exit(sp_real_main(sp_main.count, sp_main.words, sp_main.variables));
}

static long sp_threads_before_mpi;

__attribute__((constructor(101))) static void sp_prepare_residence(void) {
    sp_environment program = sp_set_aside();
    sp_job.serve_loops = sp_serve;
    sp_threads_before_mpi = sp_find_launch().ranks ? sp_thread_count() : 0;
    sp_set_environment(&program);
}

static int sp_begin_residence(void) {
    uintptr_t stack = sp_limit(RLIMIT_STACK, SP_LARGEST_STACK) / SP_PAGE * SP_PAGE;
    if (!sp_arrays_tls.leads_ranks || sp_mpi.size > SP_MOST_RANKS || sp_threads_before_mpi != 1 ||
        !sp_find_regions() || !sp_extend_stack(SP_STACK_TOP - stack))
        return 0;
    sp_assign(&sp_regions, sp_stack, SP_MIRRORED);
    sp_drafts = sp_zeros((size_t)sp_mpi.size, sizeof *sp_drafts);
    sp_physical_bytes = (size_t)stayput_min((long)sp_physical_memory(),
                                            sp_least_in_control_groups("memory", sp_memory_in_group));
    sp_memory_of_rank = sp_settings.memory ? (size_t)sp_settings.memory : sp_physical_bytes / 2;
    SP_EACH_STATIC(variable)
        sp_bytes_in_use += variable->bytes;
    sp_is_tight = sp_settings.force;
    sp_note_memory_in_use();
    sp_first_threads = sp_thread_count() - stayput_max(0, sp_threading_tls.pool.size - 1);
    sp_open_ledger();
    pthread_atfork(sp_come_home_for_fork, NULL, NULL);
    sp_lowest_of_stack = (char *)sp_stack.first;
    sp_object_around = sp_find_object;
    sp_arrays.is_guarded = sp_is_guarded_page;
    sp_kernels.weigh_trip = sp_weigh_trip;
    sp_job.before_dismissal = sp_end_residence;
    sp_forget_placements_of = sp_forget_placements, sp_watch = sp_watch_readings;
    sp_core.around_sample = sp_step;
    sp_ranks = (sp_ways_to_ranks){sp_offer_call, sp_step, sp_fork_with_everything};
    return sp_is_host = 1;
}

/* The linker has this called in place of `main`. */
int __wrap_main(int count, char **words, char **variables) {
    static ucontext_t context;
    sp_environment program = sp_set_aside();
    if (!sp_begin_residence() || getcontext(&context))
        return sp_set_environment(&program), sp_real_main(count, words, variables);
    sp_main.count = count, sp_main.words = words, sp_main.variables = variables, sp_main.environment = program;
    context.uc_stack = (stack_t){.ss_sp = (void *)sp_stack.first, .ss_size = (size_t)sp_size(sp_stack)};
    makecontext(&context, sp_run_main, 0);
    return setcontext(&context);
}
