#include "resident/leading.h"

#include "core/environment.h"
#include "core/machine.h"
#include "core/report.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "kernels/context.h"
#include "loops/chunks.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/partials.h"
#include "loops/verdicts.h"
#include "mpi/context.h"
#include "resident/answers.h"
#include "resident/directory.h"
#include "resident/footprints.h"
#include "resident/guards.h"
#include "resident/kernels.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/output.h"
#include "resident/placements.h"
#include "resident/preparing.h"
#include "resident/recordings.h"
#include "resident/regions.h"
#include "resident/relay.h"
#include "resident/tasks.h"
#include "resident/traps.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* A loop that needs no answer gets one now and then, for the ledger, and so that rank 0 cannot run far ahead. */
enum { SP_MOST_FREE_PLANS = 32, SP_MOST_UNANSWERED = 64 };

static int sp_equip_led(sp_shared_call *call) {
    size_t partials = (size_t)(call->plan->reduction_count * (call->chunks + 1)) * sizeof *call->partials;
    if (!(call->progress = malloc(partials + sp_move_results(call->plan, call->verdict->copies, NULL, NULL) + 1)))
        return 0;
    call->partials = (sp_partial *)call->progress, call->results = (char *)call->progress + partials;
    call->gathering.plan = call->plan;
    atomic_init(&call->gathering.is_finished, 1), atomic_init(&call->gathering.has_spilled, 0);
    for (int k = 0; k < call->plan->lane_count; k++)
        call->gathering.totals[k] = (sp_total){.at = call->verdict->appending->of[k].sum};
    return 1;
}

/* A long loop that ranks cannot take would fetch its arrays page by page, and on one thread. */
static int sp_decline(const sp_verdict *verdict) {
    if (sp_kernels.loops_are_away && !sp_is_tight &&
        sp_seconds_of(verdict->work - (double)sp_bytes_away() * sp_machine.byte / 4) > SP_LEAST_FARE)
        sp_come_home();
    return 0;
}

/* Then the loops within it gain from ranks. */
static int sp_has_long_rows(const sp_verdict *verdict) {
    enum { LATENCIES = 16 };
    return verdict->work / (double)verdict->cuts->passes > LATENCIES * sp_machine.latency;
}

int sp_offer_call(sp_site *site, sp_shared_call *call, int keeps_chunks) {
    sp_verdict *verdict = call->verdict;
    if (sp_has_given_up || !sp_is_in(sp_stack, (uintptr_t)&verdict))
        return 0;
    if (!call->plan->spreads || (call->plan->calls_libm && !sp_mpi.has_one_libm))
        return sp_decline(verdict);
    long began = sp_nanoseconds();
    if (sp_kernels.loops_are_away && sp_is_losing())
        sp_come_home();
    if (call->plan->migrates && (!sp_kernels.loops_are_away || sp_has_long_rows(verdict)))
        return 0;
    if (sp_is_lone_sweep(&site->inspector, verdict, call->plan))
        return 0;
    int is_in_vain = verdict->placements && !verdict->placements->of[SP_ON_ALL].count;
    if (!sp_kernels.loops_are_away && (is_in_vain || !sp_earns_trip(verdict->work / sp_mpi.most_threads)))
        return 0;
    sp_placement *placement = sp_place_call(&site->inspector, verdict, call->plan, keeps_chunks);
    if (placement && !sp_kernels.loops_are_away && placement->count > 1)
        sp_go_away();
    if (!placement || !sp_kernels.loops_are_away || !sp_reserve_on_workers())
        return sp_decline(verdict);
    long chunks = call->chunks;
    call->chunks = 1;
    if (!sp_equip_led(call))
        return call->chunks = chunks, 0;
    /* Planning is paid for once, unless the loop keeps meeting new inputs. */
    began = verdict->placements->calls == 1 && site->count <= SP_MOST_FREE_PLANS ? sp_nanoseconds() : began;
    sp_led.site = site, sp_led.call = call, sp_led.placement = placement, sp_led.began = began;
    return sp_is_leading = 1;
}

/* Whether the program could tell if rank 0 went on before the workers are done. */
static int sp_needs_answer(const sp_recording *recording, const sp_environment *program) {
    const stayput_shared_loop *plan = sp_led.call->plan;
    return !recording->has_workers || recording->has_changes || plan->reduction_count ||
           plan->lane_count > sp_has_log(plan) || plan->may_set_errno || plan->check || plan->has_rare_paths ||
           stayput_program.reads_flags || sp_traps(program) ||
           sp_move_results(plan, sp_led.call->verdict->copies, NULL, NULL);
}

static void sp_take_answer(const sp_loop_answer *answer) {
    sp_shared_call *call = sp_led.call;
    for (int k = 0; k < call->plan->reduction_count; k++)
        sp_partials_of(call, k)[1] = answer->reductions.at[k];
    if (answer->results.count)
        memcpy(call->results, answer->results.at, answer->results.count);
    const char *from = answer->changes.at;
    while (from < answer->changes.at + answer->changes.count) {
        sp_extent bytes;
        SP_TAKE(&from, bytes);
        sp_take_changes(bytes, sp_take(&from, NULL, (size_t)sp_size(bytes)));
    }
}

/* In the program's environment, and as its own code, since a sum may lie in resident memory. */
static void sp_store_sums(sp_gathering *gathering, const sp_loop_answer *answer) {
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const stayput_lane *row = &gathering->plan->lanes[k];
        const sp_running_sum *sum = &answer->sums[k];
        long count = sp_is_in_order(row) ? !!sum->has_terms : (long)answer->entries[k].count / row->bytes;
        gathering->totals[k].result = (stayput_buffer){.count = count, .room = count, .at = answer->entries[k].at};
        if (count && row->purpose == STAYPUT_TERMS)
            memcpy(gathering->totals[k].at, &sum->bits, (size_t)row->sum_bytes);
    }
    sp_add_regrouped(gathering);
}

static int sp_meets_guards(const sp_placement *placement) {
    for (const sp_area *area = placement->areas.at; area < placement->areas.at + placement->areas.count; area++)
        if (!sp_is_passable(area->bytes, area->is_write))
            return 1;
    return 0;
}

static void sp_record_call(const stayput_shared_loop *plan, int pieces, struct sp_volume before) {
    stayput_kernel *record = plan->record;
    record->ranks = stayput_max(record->ranks, pieces), record->parallel_calls += pieces > 1 && !plan->migrates;
    record->totals[SP_ENTRY_BYTES] += sp_volume.bytes - before.bytes;
    record->totals[SP_MESSAGES] += sp_volume.messages - before.messages;
    record->moved_by_last = before.bytes;
    if (++record->calls_on_ranks == 2)
        record->moved_by_second = before.bytes;
    sp_last_spread = record;
}

/* Has ranks run `sp_led.placement`, and adds the time that they took to `nanoseconds`. */
static const sp_loop_answer *sp_order_work(sp_parcel *common, sp_extent frames, sp_environment *program,
                                           long *nanoseconds) {
    sp_loop_order order = {.purpose = SP_WORK, .common = common->at, .common_bytes = common->count};
    sp_recording *recording = sp_prepare_order(&order, frames);
    long calls = recording->calls++;
    order.wants_answer = !(calls & (calls - 1)) || !(calls % SP_MOST_UNANSWERED) || sp_needs_answer(recording, program);
    order = sp_send_order(order);
    const sp_loop_answer *answer = sp_perform(&order);
    if (!answer->outcome.has_stopped)
        sp_take_answer(answer);
    program->flags |= answer->outcome.flags | answer->outcome.owed;
    program->error = answer->outcome.error ? answer->outcome.error : program->error;
    recording->nanoseconds = order.wants_answer ? answer->outcome.nanoseconds : recording->nanoseconds;
    *nanoseconds += recording->nanoseconds;
    sp_late.are_owed |= !order.wants_answer, sp_led.placement->calls++;
    sp_renew_guards();
    return answer;
}

static void sp_lead_call(void (*body)(void *), void *data, sp_extent frames) {
    static sp_parcel common;
    sp_shared_call *call = sp_led.call;
    sp_placement *placement = sp_led.placement;
    sp_environment program = sp_set_aside();
    sp_task task = {call->plan, body, data, call->verdict->cuts->step < 0, program};
    task.environment.error = 0;
    /* This may fault, which must not happen once the order is being written. */
    common.count = 0, SP_PUT(&common, task), sp_put_values(&common, call);

    struct sp_volume before = sp_volume;
    const sp_loop_answer *answer;
    long nanoseconds = 0;
    sp_step_in(), sp_pass_guards(1);
    sp_mpi.running = call->plan->record;
    do {
        sp_led.placement = placement->legs ? &placement->legs[sp_led.leg] : placement;
        if (sp_led.leg)
            sp_hand_on_values(common.at + sizeof task, call);
        answer = sp_order_work(&common, frames, &program, &nanoseconds);
    } while (placement->legs && ++sp_led.leg < placement->count);
    sp_led.leg = 0, placement->calls += !!placement->legs;
    sp_mpi.running = NULL;
    sp_is_leading = 0;
    /* A short loop may rest only if its original would not fault. */
    if (call->verdict->is_short && sp_meets_guards(placement))
        sp_led.site->failures = sp_led.site->rest = 0;
    sp_record_call(call->plan, placement->count, before);
    long elapsed = sp_nanoseconds() - sp_led.began;
    call->plan->record->more_ranks += nanoseconds - elapsed;
    sp_book(sp_time_at_home(call->plan->record, nanoseconds) - elapsed, before);
    sp_pass_guards(0), sp_step_out();
    sp_set_environment(&program);
    sp_make_noted_calls(&answer->output);
    sp_store_sums(&call->gathering, answer);
}

/* The link gives this name to the program's calls of OpenMP's function. */
void stayput_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    if (sp_is_host && sp_is_leading && !sp_piece_in_hand)
        sp_lead_call(body, data, (sp_extent){(uintptr_t)__builtin_frame_address(0), sp_stack.end});
    else
        GOMP_parallel(body, data, threads, flags);
}
