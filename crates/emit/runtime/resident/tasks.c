#include "resident/tasks.h"

#include "core/environment.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/calls.h"
#include "loops/chunks.h"
#include "loops/coverage.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/partials.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "mpi/messages.h"
#include "resident/copies.h"
#include "resident/guards.h"
#include "resident/maps.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/regions.h"
#include "resident/relay.h"
#include "threads/context.h"
#include "threads/pool.h"
#include "threads/tiles.h"

#include <stdint.h>
#include <stdlib.h>

void sp_put_values(sp_parcel *to, const sp_shared_call *call) {
    const stayput_shared_loop *plan = call->plan;
    for (int k = 0; k < plan->reduction_count; k++)
        sp_put(to, sp_partials_of(call, k), (size_t)plan->reductions[k].bytes);
    for (int k = 0; k < plan->lane_count; k++)
        SP_PUT(to, call->verdict->appending->of[k].most);
    for (const sp_privacy *own = call->verdict->copies; own < call->verdict->copies + plan->scratch_count; own++) {
        const long head[] = {own->original ? (long)((uintptr_t)own->original % 64) : -1, own->touched.first, own->touched.end, (long)own->exposed, (long)own->count};
        SP_PUT(to, head), sp_put(to, own->stretches, own->count * sizeof *own->stretches);
        for (const sp_stretch *stretch = own->stretches; stretch < own->stretches + own->exposed; stretch++)
            sp_put(to, own->original + stretch->first, (size_t)(stretch->end - stretch->first));
    }
}

/* A stand-in for the original holds its exposed bytes. Gives the memory to free. */
static void *sp_take_scratch(const char **from, sp_privacy *own) {
    long head[5];
    SP_TAKE(from, head);
    *own = (sp_privacy){.touched = {head[1], head[2]}, .exposed = (size_t)head[3], .count = (size_t)head[4]};
    size_t listed = (own->count * sizeof *own->stretches + 63) / 64 * 64;
    own->stretches = sp_allocate(listed + (own->exposed ? (size_t)sp_buffer_room(own) : 0));
    sp_take(from, own->stretches, own->count * sizeof *own->stretches);
    uintptr_t first = (uintptr_t)own->stretches + listed + (uintptr_t)(head[0] + own->touched.first) % 64;
    own->original = head[0] < 0 ? NULL : (char *)(first - (uintptr_t)own->touched.first);
    for (const sp_stretch *stretch = own->stretches; stretch < own->stretches + own->exposed; stretch++)
        sp_take(from, own->original + stretch->first, (size_t)(stretch->end - stretch->first));
    return own->stretches;
}

static void sp_put_results(sp_parcel *to, sp_shared_call *call, int is_last) {
    const stayput_shared_loop *plan = call->plan;
    for (int k = 0; k < plan->reduction_count; k++) {
        sp_partial all = sp_combined(call, k, sp_seed_of(call, k));
        sp_put(to, &all, (size_t)plan->reductions[k].bytes);
    }
    for (int k = 0; k < plan->lane_count; k++) {
        const stayput_buffer *entries = &call->gathering.totals[k].result;
        if (sp_is_in_order(&plan->lanes[k]))
            SP_PUT(to, sp_relay.sums[k]);
        else
            SP_PUT(to, entries->count), sp_put(to, entries->at, (size_t)(entries->count * plan->lanes[k].bytes));
    }
    sp_put(to, call->results, is_last ? sp_move_results(plan, call->verdict->copies, NULL, NULL) : 0);
}

/* The copy may read before it calls the runtime. */
static void sp_run_body(void *task) {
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
    if (call->plan->lane_count)
        sp_end_relay(&call->gathering, task->after), sp_join_rests(&call->gathering);
    sp_environment left = sp_get_environment();
    return sp_set_environment(&runtime), left;
}

void sp_perform(const char *from, sp_parcel *to) {
    static sp_shared_call call;
    sp_task task;
    SP_TAKE(&from, task);
    const stayput_shared_loop *plan = task.plan;
    sp_partial before[plan->reduction_count + 1];
    sp_privacy copies[plan->scratch_count + 1];
    uint64_t sums[SP_LANES];
    sp_verdict verdict = {.work = task.work, .copies = copies, .appending = sp_zeros(1, sizeof(sp_appending) + SP_LANES * sizeof *verdict.appending->of)};
    verdict.cuts[0] = (sp_chunking){task.first, task.step, task.passes, task.size, sp_ceiling(task.passes, task.size)};
    verdict.cuts[1] = (sp_chunking){.step = 1, .passes = 1, .size = 1, .pieces = 1};
    verdict.appending->bytes = task.appended;
    if (task.may_cut_finer)
        sp_make_chunks(&verdict, 0, task.size);
    for (int k = 0; k < plan->reduction_count; k++)
        sp_take(&from, &before[k], (size_t)plan->reductions[k].bytes);
    for (int k = 0; k < plan->lane_count; k++)
        SP_TAKE(&from, verdict.appending->of[k].most);
    for (int k = 0; k < plan->scratch_count; k++)
        sp_take_scratch(&from, &copies[k]);
    sp_take(&from, sums, (size_t)plan->lane_count * sizeof *sums);

    sp_begin_describing(&call, plan, &verdict);
    int threads = sp_threading.is_funneled && task.before >= 0 && sp_has_lanes_in_order(plan) ? 1 : (int)stayput_min(call.chunks, stayput_min(sp_threads(), sp_worthwhile_threads(4 * verdict.work)));
    if (!(call.threads = sp_equip(&call, threads) ? threads : sp_equip(&call, 1)))
        sp_fail("out of memory for the loop at %s:%d", plan->file, plan->line);
    for (int k = 0; k < plan->reduction_count; k++)
        stayput_loop_start(&call, k, &before[k]);
    sp_relay.waited = 0;
    if (plan->lane_count)
        sp_begin_relay(&call.gathering, sums, task.before, (long)task.room_for_terms);
    long started = sp_nanoseconds();
    sp_environment left = sp_run_team(&task, &call);

    sp_outcome answer = {left.flags, left.error, sp_nanoseconds() - started - sp_relay.waited};
    to->count = 0, SP_PUT(to, answer);
    sp_set_environment(&task.environment), sp_stop_traps(task.environment); /* flush-to-zero decides which extreme is less */
    sp_put_results(to, &call, task.after < 0);
    for (sp_extent own; task.returned_count--; sp_put(to, (const void *)own.first, (size_t)sp_size(own)))
        SP_TAKE(&from, own);
    for (int k = 0; k < plan->scratch_count; k++)
        free(copies[k].stretches);
    free(call.progress), free(verdict.appending->starts), free(verdict.appending);
}

void sp_serve(void) {
    static sp_parcel order, answer;
    for (sp_order_head head = {SP_WORK, 0, 0}; head.purpose != SP_LEAVE;) {
        const char *from = sp_receive_parcel(&order, 0, SP_TAG_ORDER), *end = from + order.count;
        SP_TAKE(&from, head);
        sp_do_transfers((sp_transfer *)sp_take(&from, NULL, (size_t)head.transfer_count * sizeof(sp_transfer)), (size_t)head.transfer_count);
        sp_apply_patches(from, from + head.patch_bytes);
        from += head.patch_bytes;
        if (head.purpose == SP_COPY)
            sp_do_copies(from, end);
        if (head.purpose == SP_COPY || from == end)
            continue;
        if (head.purpose == SP_RESERVE) {
            sp_extent wanted;
            SP_TAKE(&from, wanted);
            if (!sp_regions.count)
                sp_find_regions();
            char has_room = sp_extend_stack(wanted.first) && sp_extend_heap(wanted.end);
            answer.count = 0, SP_PUT(&answer, has_room);
        } else {
            sp_perform(from, &answer);
        }
        sp_post(SP_SEND, answer.at, (long)answer.count, 0, SP_TAG_RESULT);
        sp_complete_posted();
    }
}
