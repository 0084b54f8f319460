#include "resident/tasks.h"

#include "core/environment.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "loops/equipment.h"
#include "loops/coverage.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/partials.h"
#include "loops/verdicts.h"
#include "mpi/context.h"
#include "resident/guards.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/output.h"
#include "resident/pipelines.h"
#include "resident/relay.h"
#include "resident/scatters.h"
#include "sums/sums.h"
#include "threads/context.h"
#include "threads/pool.h"
#include "threads/tiles.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void sp_put_values(sp_parcel *to, const sp_shared_call *call) {
    const stayput_shared_loop *plan = call->plan;
    for (int k = 0; k < plan->reduction_count; k++)
        sp_put(to, sp_partials_of(call, k), (size_t)plan->reductions[k].bytes);
    for (int k = 0; k < plan->reduction_count; k++)
        if (plan->reductions[k].growth >= 0)
            SP_PUT(to, call->verdict->growths[k]), SP_PUT(to, call->verdict->cuts->first);
    for (int k = 0; k < plan->lane_count; k++)
        SP_PUT(to, call->verdict->appending->of[k].most);
    for (int k = 0; k < plan->lane_count; k++) {
        const char *sum = plan->lanes[k].purpose == STAYPUT_TERMS ? call->gathering.totals[k].at : NULL;
        uint64_t bits = sum ? sp_bits_at(plan->lanes[k].sum_bytes, sum) : 0;
        SP_PUT(to, bits);
    }
    const sp_verdict *verdict = call->verdict;
    for (const sp_privacy *privacy = verdict->copies; privacy < verdict->copies + plan->scratch_count; privacy++) {
        const long head[] = {privacy->original ? (long)((uintptr_t)privacy->original % 64) : -1, privacy->touched.first,
                             privacy->touched.end, (long)privacy->exposed, (long)privacy->count};
        SP_PUT(to, head), sp_put(to, privacy->stretches, privacy->count * sizeof *privacy->stretches);
        for (const sp_stretch *stretch = privacy->stretches; stretch < privacy->stretches + privacy->exposed; stretch++)
            sp_put(to, privacy->original + stretch->first, (size_t)(stretch->end - stretch->first));
    }
}

void sp_hand_on_values(char *values, const sp_shared_call *call) {
    for (int k = 0; k < call->plan->reduction_count; values += call->plan->reductions[k++].bytes)
        memcpy(values, sp_partials_of(call, k) + 1, (size_t)call->plan->reductions[k].bytes);
}

/* A substitute for the original holds its exposed bytes. Gives the memory to free. */
static void *sp_take_scratch(const char **from, sp_privacy *privacy) {
    long head[5];
    SP_TAKE(from, head);
    *privacy = (sp_privacy){.touched = {head[1], head[2]}, .exposed = (size_t)head[3], .count = (size_t)head[4]};
    size_t listed = (privacy->count * sizeof *privacy->stretches + 63) / 64 * 64;
    privacy->stretches = sp_allocate(listed + (privacy->exposed ? (size_t)sp_buffer_room(privacy) : 0));
    sp_take(from, privacy->stretches, privacy->count * sizeof *privacy->stretches);
    uintptr_t first = (uintptr_t)privacy->stretches + listed + (uintptr_t)(head[0] + privacy->touched.first) % 64;
    privacy->original = head[0] < 0 ? NULL : (char *)(first - (uintptr_t)privacy->touched.first);
    for (const sp_stretch *stretch = privacy->stretches; stretch < privacy->stretches + privacy->exposed; stretch++)
        sp_take(from, privacy->original + stretch->first, (size_t)(stretch->end - stretch->first));
    return privacy->stretches;
}

static void sp_note_results(sp_loop_answer *to, sp_shared_call *call, int is_last) {
    const stayput_shared_loop *plan = call->plan;
    for (int k = 0; k < plan->reduction_count; k++)
        SP_APPEND(to->reductions, sp_combined(call, k, sp_seed_of(call, k)));
    for (int k = 0; k < plan->lane_count; k++) {
        const stayput_buffer *entries = &call->gathering.totals[k].result;
        if (sp_is_in_order(&plan->lanes[k]))
            to->sums[k] = sp_relay.sums[k];
        else
            sp_put(&to->entries[k], entries->at, (size_t)(entries->count * plan->lanes[k].bytes));
    }
    sp_put(&to->results, call->results, is_last ? sp_move_results(plan, call->verdict->copies, NULL, NULL) : 0);
}

/* The copy may read before it calls the runtime. After a stop, the thread takes the chunks that are left and skips
 * them. */
static void sp_run_body(void *task) {
    if (sp_output.calls)
        if (_setjmp(sp_way_out)) {
            sp_pass_guards(1);
            for (long bounds[6]; sp_me.call;)
                stayput_loop_next(bounds);
            return;
        }
    sp_pass_guards(1);
    ((const sp_task *)task)->body(((const sp_task *)task)->data);
}

/* Runs the team in the program's environment, and gives the one that it leaves. */
static sp_environment sp_run_team(const sp_task *task, sp_shared_call *call) {
    sp_environment runtime = sp_get_environment();
    sp_set_environment(&task->environment);
    call->team = call->threads > 1 ? stayput_team_open(call->threads, call->verdict->work) : NULL;
    sp_piece_in_hand = call;
    GOMP_parallel(sp_run_body, (void *)task, (unsigned)stayput_team_size(call->team), 0);
    sp_piece_in_hand = NULL;
    stayput_team_close(call->team);
    if (sp_output.calls)
        sp_end_noting();
    /* Passes after the stop must leave no flag. */
    if (sp_output.has_stopped) {
        sp_environment at_stop = task->environment;
        at_stop.flags = sp_output.flags, sp_set_environment(&at_stop);
    }
    if (call->plan->lane_count)
        sp_end_relay(&call->gathering), sp_join_rests(&call->gathering);
    if (call->plan->scatter_count)
        sp_relay.waited += sp_end_scatter();
    sp_environment left = sp_get_environment();
    return sp_set_environment(&runtime), left;
}

/* Flush-to-zero decides which extreme is less. */
static void sp_compare_as(const sp_task *task) {
    sp_set_environment(&task->environment), sp_stop_traps(task->environment);
}

/* The sums that the piece was handed when it last ran, or zeros. */
static uint64_t *sp_guesses_of(sp_part *part, int lanes) {
    size_t bytes = (size_t)lanes * sizeof(uint64_t);
    if (part->memory.count != bytes)
        part->memory.count = 0, memset(sp_put(&part->memory, NULL, bytes), 0, bytes);
    return (uint64_t *)part->memory.at;
}

/* `from` has the values. */
static void sp_run_piece(const sp_task *task, const char *from, sp_part *part, sp_loop_answer *answer) {
    static sp_shared_call call;
    const stayput_shared_loop *plan = task->plan;
    const char *listed = part->task.at;
    sp_loop_piece piece;
    SP_TAKE(&listed, piece);
    sp_partial before[plan->reduction_count + 1];
    sp_privacy copies[plan->scratch_count + 1];
    uint64_t sums[SP_LANES], *guesses = sp_guesses_of(part, plan->lane_count);
    long growths[plan->reduction_count + 1];
    sp_verdict verdict = {.work = piece.work, .copies = copies, .growths = growths,
                          .appending = sp_zeros(1, sizeof(sp_appending) + SP_LANES * sizeof *verdict.appending->of)};
    memcpy(verdict.cuts, piece.cuts, sizeof verdict.cuts);
    verdict.appending->bytes = piece.appended;
    if (piece.may_cut_finer)
        sp_make_chunks(&verdict, piece.cuts->size), verdict.cuts[1] = piece.cuts[1];
    for (int k = 0; k < plan->reduction_count; k++)
        sp_take(&from, &before[k], (size_t)plan->reductions[k].bytes);
    for (int k = 0; k < plan->reduction_count; k++) {
        long first;
        growths[k] = 0;
        if (plan->reductions[k].growth < 0)
            continue;
        SP_TAKE(&from, growths[k]), SP_TAKE(&from, first);
        sp_step_induction(&plan->reductions[k], &before[k], growths[k], piece.cuts->first - first);
    }
    for (int k = 0; k < plan->lane_count; k++)
        SP_TAKE(&from, verdict.appending->of[k].most);
    sp_take(&from, sums, (size_t)plan->lane_count * sizeof *sums);
    for (int k = 0; k < plan->scratch_count; k++)
        sp_take_scratch(&from, &copies[k]);

    sp_begin_describing(&call, plan, &verdict);
    int talks_meanwhile = piece.handover_count || (piece.place && sp_has_terms(plan));
    int threads = 1;
    if (!sp_threading.is_funneled || !talks_meanwhile) {
        long most = stayput_min(sp_threads(), sp_worthwhile_threads(4 * verdict.work));
        threads = (int)stayput_min(verdict.cuts->pieces, most);
    }
    if (!(call.threads = sp_equip(&call, threads) ? threads : sp_equip(&call, 1)))
        sp_fail("out of memory for the loop at %s:%d", plan->file, plan->line);
    for (int k = 0; k < plan->reduction_count; k++)
        stayput_loop_start(&call, k, &before[k]);
    sp_relay.waited = 0;
    if (plan->lane_count) {
        sp_lineup lineup = {piece.place, piece.pieces, sp_mpi.size, task->is_backward};
        sp_begin_relay(&call.gathering, piece.place ? guesses : sums, lineup, (long)piece.room_for_terms);
    }
    /* Threads would need owners of their own. */
    if (plan->scatter_count) {
        int adds_in_place = plan->adds_in_place && call.threads == 1 && sp_rounds_to_nearest(&task->environment);
        const char *updates = sp_take(&listed, NULL, (size_t)piece.update_count * sizeof(sp_transfer));
        sp_begin_scatter(&call.gathering, updates, piece.update_count, adds_in_place);
    }
    const char *handovers = sp_take(&listed, NULL, (size_t)piece.handover_count * sizeof(sp_handover));
    sp_begin_pipeline(&call, handovers, piece.handover_count, &sp_relay.waited);
    sp_output.has_stopped = 0;
    if (plan->has_rare_paths)
        sp_begin_noting(&answer->output);
    long started = sp_nanoseconds();
    sp_environment left = sp_run_team(task, &call);

    answer->outcome = (sp_outcome){.flags = (char)left.flags, .has_stopped = (char)sp_output.has_stopped,
                                   .error = left.error,
                                   .nanoseconds = sp_nanoseconds() - started - sp_relay.waited};
    sp_compare_as(task);
    sp_note_results(answer, &call, piece.place + 1 == piece.pieces);
    for (int k = 0; k < plan->lane_count; k++)
        guesses[k] = sp_relay.handed[k].bits;
    while (listed < part->task.at + part->task.count) {
        sp_extent bytes;
        SP_TAKE(&listed, bytes);
        SP_PUT(&answer->changes, bytes);
        sp_put(&answer->changes, (const void *)bytes.first, (size_t)sp_size(bytes));
    }
    for (int k = 0; k < plan->scratch_count; k++)
        free(copies[k].stretches);
    sp_unequip(&call), free(verdict.appending->starts), free(verdict.appending);
}

const sp_loop_answer *sp_perform(const sp_loop_order *order) {
    static sp_loop_answer one, joined;
    const char *values = order->common;
    int has_piece = !!order->part->task.count;
    sp_task task;
    SP_TAKE(&values, task);
    sp_clear_answer(&one, task.plan);
    if (has_piece)
        sp_run_piece(&task, values, order->part, &one);
    if (!order->wants_answer || (!has_piece && !order->part->working))
        return &one;
    sp_compare_as(&task);
    sp_question_of_loop question = {task.plan, values, task.is_backward};
    sp_gather_answers(&joined, order, has_piece ? &one : NULL, &question);
    return &joined;
}
