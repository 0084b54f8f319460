#include "loops/calls.h"

#include "core/environment.h"
#include "core/modules.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/signals.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "kernels/context.h"
#include "loops/batches.h"
#include "loops/chunks.h"
#include "loops/coverage.h"
#include "loops/equipment.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/owners.h"
#include "loops/twins.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "policy/autotuning.h"
#include "threads/pool.h"
#include "threads/team.h"
#include "threads/tiles.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Private copies of up to this many bytes fit any stack. */
enum { SP_SMALL_FRAME = 32 << 10 };

static _Thread_local sp_shared_call sp_thread_call;

extern int sp_get_stack(const pthread_attr_t *, void **lowest, size_t *size) __asm__("pthread_attr_getstack");

STAYPUT_API void stayput_loop_register(stayput_shared_loop *plan) {
    static _Atomic int count;
    plan->number = count++;
    plan->record = stayput_register(&(stayput_kernel){.name = "", .file = plan->file, .line = plan->line,
                                                      .check = plan->check, .source = plan->source,
                                                      .kernel_line = plan->line, .profile = plan->profile,
                                                      .stand_in = plan->stand_in});
}

/* Whether the calling thread has twice this much stack left. Workers have as much as it began with. */
static int sp_has_stack_for(long bytes) {
    pthread_attr_t attributes;
    size_t size;
    if (bytes > SP_SMALL_FRAME && !sp_lowest_of_stack && !sp_get_attributes(pthread_self(), &attributes)) {
        sp_get_stack(&attributes, (void **)&sp_lowest_of_stack, &size);
        pthread_attr_destroy(&attributes);
    }
    return bytes <= SP_SMALL_FRAME ||
           (sp_lowest_of_stack && bytes <= SP_MOST_SCRATCH && ((char *)&size - sp_lowest_of_stack) / 2 > bytes);
}

/* A later iteration may fault on data that an earlier one is about to complain of, and stop for. */
static const int sp_faults[] = {SIGSEGV, SIGBUS, SIGFPE};
static sp_shared_call *_Atomic sp_guarded_call;

static void sp_restore_faults(const sp_shared_call *call) {
    for (int k = 0; k < 3; k++)
        sp_exchange_action(sp_faults[k], &call->faults[k]);
}

/* Returning runs the instruction again, with the program's own handler. */
static void sp_fault_in_turn(int number) {
    (void)number;
    sp_await_earlier_rows();
    sp_restore_faults(sp_guarded_call);
}

/* Found by its name, or the runtime would count as code that installs handlers. Null in a static program. */
typedef void (*sp_handler)(int);

/* Only one call in a process can be guarded at a time. */
static int sp_guard_faults(sp_shared_call *call) {
    static void *_Atomic found;
    sp_handler (*install)(int, sp_handler);
    void *address = found ? found : sp_find_symbol ? found = sp_find_symbol(NULL, "signal") : NULL;
    sp_shared_call *none = NULL;
    memcpy(&install, &address, sizeof install);
    if (!install || !atomic_compare_exchange_strong(&sp_guarded_call, &none, call))
        return 0;
    for (int k = 0; k < 3; k++) {
        call->faults[k] = sp_exchange_action(sp_faults[k], NULL);
        install(sp_faults[k], sp_fault_in_turn);
    }
    return 1;
}

/* Gives the threads to ask for, or zero if the original must run. */
static int sp_prepare_call(sp_site *site, const stayput_shared_loop *plan, const long *inputs,
                           const sp_environment *program) {
    sp_shared_call *call = &sp_thread_call;
    /* Compilers move signs about, and in each copy as they like. That shows in the other directions of rounding. */
    int rounds_otherwise = plan->rounds_otherwise || !sp_rounds_to_nearest(program);
    int may_spread = sp_ranks.offer && (plan->spreads || sp_kernels.loops_are_away);
    int needs_copy = rounds_otherwise || plan->check || sp_settings.force;
    if (plan->folds_more && !sp_rounds_to_nearest(program))
        return sp_note_declined(plan, SP_EXCLUDED), 0;
    if (!site || (plan->migrates && rounds_otherwise))
        return 0;
    if (sp_threads() == 1 && !needs_copy && !plan->gains_alone && !may_spread)
        return 0;
    sp_verdict *verdict = sp_judge(site, plan, inputs, plan->spreads && sp_kernels.loops_are_away && !rounds_otherwise);
    if (!verdict || !sp_has_stack_for(verdict->stack_bytes) || (plan->check && sp_begin_twin(site, plan, verdict)))
        return 0;
    sp_begin_describing(call, plan, verdict);
    if (may_spread && sp_ranks.offer(site, call, rounds_otherwise))
        return 1;
    if (plan->migrates || verdict->cuts->passes < plan->least_passes)
        return 0;
    /* Only this thread can fetch what it finds missing. */
    if (sp_kernels.loops_are_away || verdict->is_short || (sp_threads() == 1 && !needs_copy && !plan->gains_alone))
        return needs_copy && sp_equip(call, 1);
    call->joins_chunks = !rounds_otherwise && !plan->reduction_count && !plan->lane_count && !plan->has_rare_paths;
    int most = (int)stayput_min(verdict->cuts[verdict->axis].pieces, sp_worthwhile_threads(4 * verdict->work));
    if (plan->adds_in_place && most > 1 && sp_rounds_to_nearest(program))
        call->owners = sp_owners_of(site, verdict, most);
    if (plan->needs_owners && !call->owners && !needs_copy)
        return sp_note_declined(plan, SP_SLOWER), 0;
    sp_tuning_hints doubts = {.may_lose_when_long = plan->lane_count || plan->row_bytes,
                              .may_gain_alone = plan->gains_alone, .marks_end = plan->marks_end && !needs_copy};
    sp_variant way = sp_settings.force ? SP_IN_TEAM : sp_autotune(verdict->pace, doubts, sp_threads(), sp_nanoseconds);
    int threads = way != SP_IN_TEAM ? 1 : most;
    if (threads == 1 && (way == SP_AS_WRITTEN || !plan->gains_alone) && !needs_copy)
        return sp_note_declined(plan, way == SP_IN_TEAM ? SP_TOO_SHORT : SP_SLOWER), 0;
    if (plan->check)
        verdict->calls++;
    call->is_tried = way == SP_IN_TEAM && plan->gains_alone;
    return sp_equip(call, threads) ? threads : sp_equip(call, 1);
}

/* A handler of the program's that may look at its arrays, or jump away, must find them as the source leaves them. */
static int sp_begin_shared_call(sp_site *site, const stayput_shared_loop *plan, const long *inputs) {
    sp_shared_call *call = &sp_thread_call;
    sp_environment program = sp_set_aside();
    /* An addition that is put off, or a later stage, would trap later than the source's, after what is printed. */
    int may_trap_late = ((plan->lane_count && plan->has_rare_paths) || plan->row_bytes) && sp_traps(&program);
    sp_step_into_runtime(1);
    int threads = may_trap_late ? 0 : sp_prepare_call(site ? site : sp_make_site(plan), plan, inputs, &program);
    /* While arrays are away, the program has no handlers. */
    if (threads && (call->holds_signals = !sp_kernels.loops_are_away) &&
        !sp_hold_signals(call->verdict->work, &program))
        threads = 0, sp_unequip(call);
    if (threads > 1 && plan->has_rare_paths && !sp_guard_faults(call))
        threads = 1;
    sp_step_into_runtime(0);
    sp_set_environment(&program);
    return call->threads = threads;
}

static void *sp_open_loop(const stayput_shared_loop *plan, const long *inputs) {
    if (plan->check && sp_is_twin())
        return sp_twin.depth++, NULL;
    if (sp_me.call || !plan->record) /* within a shared loop, or in a constructor that runs before the loop's own */
        return NULL;
    sp_site *site = plan->number < sp_thread_sites.count ? sp_thread_sites.at[plan->number] : NULL;
    if (sp_reports())
        plan->record->calls++;
    if (plan->migrates && !sp_kernels.loops_are_away)
        return NULL;
    if (site && site->rest)
        return site->rest--, NULL;
    sp_shared_call *call = &sp_thread_call;
    long started = sp_reports() ? sp_nanoseconds() : 0;
    if (!sp_begin_shared_call(site, plan, inputs))
        return NULL;
    if (plan->row_bytes) {
        sp_environment program = sp_set_aside();
        sp_unequip(call);
        sp_shared_call *batches = sp_open_batches(call);
        sp_set_environment(&program);
        if (!batches && call->holds_signals)
            sp_release_signals();
        return batches;
    }
    call->started = sp_nanoseconds(), call->opened = started;
    sp_begin_timing(plan->record, started);
    call->team = call->threads > 1 ? stayput_team_open(call->threads, call->verdict->work) : NULL;
    return call;
}

STAYPUT_API void *stayput_loop_open(const stayput_shared_loop *plan, const long *inputs) {
    int depth = sp_autotuner.depth;
    void *call = sp_open_loop(plan, inputs);
    if (!call && plan->marks_end && depth && sp_autotuner.depth)
        sp_autotuner.depth++;
    return call;
}

STAYPUT_API void stayput_loop_ended(void) {
    sp_autotuner.depth -= sp_autotuner.depth > 0;
    sp_end_original_of_twin();
}

STAYPUT_API int stayput_loop_threads(void *loop) { return stayput_team_size(((sp_shared_call *)loop)->team); }

STAYPUT_API long stayput_loop_close(void *loop) {
    sp_shared_call *call = loop;
    const sp_chunking *cut = call->verdict->cuts;
    /* The workers have read these, and the next call writes them. */
    for (size_t at = 0; call->team && at < offsetof(sp_shared_call, gathering.totals[1]); at += 64)
        sp_prefetch_to_write((char *)call + at);
    if (call->team)
        sp_prefetch_to_write(call->team), sp_prefetch_to_write(call->progress + call->threads);
    sp_join_team(call);
    sp_environment program = sp_set_aside();
    long nanoseconds = sp_nanoseconds() - call->started;
    if (call->team || call->is_tried)
        sp_note_time_in_team(call->verdict->pace, nanoseconds);
    sp_end_timing(call->plan->record, call->started + nanoseconds - call->opened);
    if (sp_reports())
        call->plan->record->parallel_calls += !!call->team;
    if (sp_guarded_call == call) {
        sp_restore_faults(call);
        sp_guarded_call = NULL;
    }
    sp_unequip(call);
    sp_end_twin();
    sp_set_environment(&program);
    long next = cut->first + cut->passes * cut->step;
    if (call->has_broken_pipe)
        raise(SIGPIPE);
    if (call->holds_signals)
        sp_release_signals();
    return next;
}
