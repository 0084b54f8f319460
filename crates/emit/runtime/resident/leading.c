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
#include "loops/writes.h"
#include "mpi/context.h"
#include "resident/answers.h"
#include "resident/directory.h"
#include "resident/footprints.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/output.h"
#include "resident/placements.h"
#include "resident/recordings.h"
#include "resident/regions.h"
#include "resident/relay.h"
#include "resident/tasks.h"
#include "resident/traps.h"
#include "sums/sums.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The bytes of the longest descriptor of a Fortran array; and those that a rank may keep of its terms, if it has room. */
enum { SP_LONGEST_DESCRIPTOR = 400, SP_LEAST_ROOM_FOR_TERMS = 2 << 20, SP_MOST_ROOM_FOR_TERMS = 256 << 20 };

/* From the first number of pieces on, sums take the tree. From the second on, a rank has room for all its terms. */
enum { SP_LEAST_IN_TREE = 4, SP_LEAST_WITH_ROOM = 16 };

/* A loop that needs no answer gets one now and then, for the ledger, and so that rank 0 cannot run far ahead. */
enum { SP_MOST_FREE_PLANS = 32, SP_MOST_UNANSWERED = 64 };

/* The call that the user's text is about to open a team for. */
static struct {
    sp_site *site;
    sp_shared_call *call;
    sp_placement *placement;
    long began;
} sp_led;

static int sp_rank_of_led(int piece) {
    const sp_verdict *verdict = sp_led.call->verdict;
    return sp_rank_in(verdict, verdict->placements->chosen, verdict->placements->rank, piece);
}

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
    if (sp_kernels.loops_are_away && !sp_is_tight && sp_seconds_of(verdict->work - (double)sp_bytes_away() * sp_machine.byte / 4) > SP_LEAST_FARE)
        sp_come_home();
    return 0;
}

int sp_offer_call(sp_site *site, sp_shared_call *call, int keeps_chunks) {
    sp_verdict *verdict = call->verdict;
    if (sp_kernels_tls.has_resident_arrays || sp_has_given_up || !sp_is_in(sp_stack, (uintptr_t)&verdict))
        return 0;
    if (!call->plan->spreads || (call->plan->calls_libm && !sp_mpi.has_one_libm))
        return sp_decline(verdict);
    long began = sp_nanoseconds();
    if (sp_kernels.loops_are_away && sp_is_losing())
        sp_come_home();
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

/* A descriptor that is a component of a record may be handed to a procedure, whose text cannot name its address. Then the
 * stack points at it, and it begins with an address. */
static void sp_find_descriptors(sp_extent frames, sp_extents *found) {
    const sp_boundary *all = sp_large_statics.at;
    sp_extent statics = sp_large_statics.count ? (sp_extent){all->first, all[sp_large_statics.count - 1].first} : (sp_extent){0, 0};
    for (const uintptr_t *word = (const uintptr_t *)frames.first; word < (const uintptr_t *)frames.end; word++) {
        if (*word % sizeof *word || !(sp_is_in(sp_heap, *word) || (sp_is_in(statics, *word) && sp_run_around(&sp_large_statics, *word).value)))
            continue;
        sp_extent bytes = {*word, *word + SP_LONGEST_DESCRIPTOR};
        unsigned long kind = sp_run_around(&sp_regions, *word).value;
        int is_there = sp_holds(sp_holders_of(sp_run_around(&sp_directory, *word)), 0);
        if (kind == SP_RESIDENT && is_there)
            sp_lift_guards((sp_extent){*word, *word + sizeof *word}, 0);
        if (!is_there || !(*(const uintptr_t *)*word >> 47))
            SP_APPEND(*found, bytes);
    }
}

#define SP_EACH_AREA(area, piece) \
    for (const sp_area *area = sp_led.placement->areas.at + sp_led.placement->pieces[piece].first_area; area < sp_led.placement->areas.at + sp_led.placement->pieces[piece].end_area; area++)

/* Brings up to date all that the pieces may read, and makes each the owner of what it may write. */
static void sp_plan_transfers(const sp_occasion *occasion) {
    for (int k = 0; k < sp_led.placement->count; k++) {
        int rank = sp_rank_of_led(k);
        SP_EACH_AREA(area, k) {
            if (area->is_resident)
                sp_acquire(rank, area->bytes, area->is_write && area->is_filled);
            if (area->is_resident && !rank && area->is_write && area->is_filled && !sp_led.placement->calls)
                sp_order_transfer(0, SP_MAP_AHEAD, 0, area->bytes);
        }
        for (size_t n = 0; n < occasion->descriptors.count; n++)
            sp_acquire(rank, occasion->descriptors.at[n], 0);
        for (size_t n = 0; n < sp_led.placement->pieces[k].handovers.count; n++)
            if (sp_led.placement->pieces[k].handovers.at[n].transfer.kind == SP_SEND)
                sp_count_volume(sp_size(sp_led.placement->pieces[k].handovers.at[n].transfer.bytes));
    }
    for (int k = 0; k < sp_led.placement->count; k++)
        SP_EACH_AREA(area, k)
            if (area->is_resident && area->is_write)
                sp_publish(sp_rank_of_led(k), area->bytes);
}

/* In bytes, for each piece. Zero if they keep all, for the tree. */
static long sp_room_for_terms(void) {
    long count = sp_led.placement->count, room = SP_MOST_ROOM_FOR_TERMS;
    if (sp_is_tight && count < SP_LEAST_WITH_ROOM)
        room = stayput_max(SP_LEAST_ROOM_FOR_TERMS, sp_bytes_of(sp_led.placement) / count / 8);
    /* No piece may wait for a later one, if that need not end. And terms that are not counted ahead may be far more. */
    const stayput_shared_loop *plan = sp_led.call->plan;
    int takes_tree = count >= SP_LEAST_IN_TREE && !plan->has_rare_paths;
    for (int k = 0; k < plan->lane_count && sp_is_tight; k++)
        takes_tree &= plan->lanes[k].purpose != STAYPUT_TERMS || plan->lanes[k].most >= 0;
    return takes_tree && sp_led.call->verdict->appending->bytes <= (double)(count * room) ? 0 : room;
}

static sp_transfer sp_with_rank(sp_transfer to_piece) { return (sp_transfer){to_piece.bytes, to_piece.kind, sp_rank_of_led(to_piece.peer)}; }

static void sp_draft_pieces(sp_recording *recording) {
    const sp_verdict *verdict = sp_led.call->verdict;
    const sp_placement *placement = sp_led.placement;
    float room = (float)sp_room_for_terms();
    recording->piece_of_host = -1, recording->watches = sp_watches;
    for (int k = 0; k < placement->count; k++) {
        sp_chunking cut = sp_part_of(verdict->cuts, placement->pieces[k].first_pass, placement->pieces[k].passes);
        const sp_portion *portion = &placement->pieces[k];
        const sp_transfers *updates = &portion->updates;
        double part = (double)cut.passes / (double)verdict->cuts->passes;
        sp_loop_piece piece = {{cut, verdict->cuts[1]}, (float)(verdict->work * part), (float)(verdict->appending->bytes * part), room,
                          k, placement->count, verdict->placements->grain < verdict->cuts->size, (int)updates->count, (int)portion->handovers.count};
        sp_parcel *task = &sp_draft_for(sp_rank_of_led(k))->task;
        SP_PUT(task, piece);
        for (size_t n = 0; n < updates->count; n++)
            sp_put(task, (sp_transfer[]){sp_with_rank(updates->at[n])}, sizeof(sp_transfer));
        for (size_t n = 0; n < portion->handovers.count; n++)
            sp_put(task, &(sp_handover){sp_with_rank(portion->handovers.at[n].transfer), portion->handovers.at[n].strip}, sizeof(sp_handover));
        if (!sp_rank_of_led(k)) {
            recording->piece_of_host = k;
            continue;
        }
        recording->has_workers = 1;
        SP_EACH_AREA(area, k) {
            if (!area->is_resident)
                SP_APPEND(recording->mirrored, area->bytes);
            if (!area->is_resident && area->is_write)
                SP_PUT(task, area->bytes), recording->has_changes = 1;
        }
    }
    sp_join_extents(&recording->mirrored, 0, 0);
}

static void sp_end_epoch_if_written(sp_recording *recording) {
    const sp_areas *all = &sp_led.placement->areas;
    for (size_t k = 0; recording->watches != sp_watches && k < all->count; k++)
        if (all->at[k].is_resident && all->at[k].is_write)
            sp_end_epoch_if_watched(all->at[k].bytes);
    recording->watches = sp_watches;
}

/* Takes the directory through the call, and gives the order's number and patches. */
static sp_recording *sp_prepare_order(sp_loop_order *order, sp_extent frames) {
    static sp_parcel patches;
    static sp_extents descriptors;
    static sp_occasion occasion;
    patches.count = descriptors.count = occasion.descriptors.count = 0;
    occasion.first_rank = sp_rank_of_led(0), occasion.is_tight = sp_is_tight;
    sp_limit_guards();
    sp_publish_host_writes();
    memset(sp_host_sweeps, 0, sizeof sp_host_sweeps);
    if (sp_led.call->plan->has_descriptors)
        sp_find_descriptors(frames, &descriptors);
    sp_join_extents(&descriptors, 0, 0);
    int has_workers = sp_led.placement->count > 1 || occasion.first_rank;
    for (const sp_extent *bytes = descriptors.at; bytes < descriptors.at + descriptors.count; bytes++)
        SP_EACH_RUN(region, &sp_regions, *bytes)
            if (region.value == SP_RESIDENT)
                SP_APPEND(occasion.descriptors, region.bytes), sp_lift_guards(region.bytes, 0);
            else if (region.value == SP_MIRRORED && has_workers)
                sp_mirror(&patches, region.bytes);

    sp_recording *recording = sp_replay_recording(&sp_led.placement->recordings, &occasion);
    if ((order->is_repeat = !!recording))
        sp_end_epoch_if_written(recording);
    else
        sp_draft_pieces(recording = sp_make_recording(&sp_led.placement->recordings, &occasion, sp_plan_transfers));
    if (recording->piece_of_host >= 0)
        SP_EACH_AREA(area, recording->piece_of_host)
            if (area->is_resident)
                sp_lift_guards(area->bytes, area->is_write);

    for (size_t k = 0; k < recording->mirrored.count; k++)
        sp_mirror(&patches, recording->mirrored.at[k]);
    if (has_workers)
        sp_mirror(&patches, frames);
    for (size_t k = 0; has_workers && k < sp_small_statics.count; k++)
        sp_mirror(&patches, sp_small_statics.at[k]);
    order->number = recording->number, order->patches = patches.at, order->patch_bytes = patches.count;
    return recording;
}

/* Whether the program could tell if rank 0 went on before the workers are done. */
static int sp_needs_answer(const sp_recording *recording, const sp_environment *program) {
    const stayput_shared_loop *plan = sp_led.call->plan;
    return !recording->has_workers || recording->has_changes || plan->reduction_count || plan->lane_count > sp_has_log(plan) || plan->may_set_errno || plan->check ||
           plan->has_rare_paths || stayput_program.reads_flags || sp_traps(program) || sp_move_results(plan, sp_led.call->verdict->copies, NULL, NULL);
}

static void sp_take_answer(const sp_loop_answer *answer) {
    sp_shared_call *call = sp_led.call;
    for (int k = 0; k < call->plan->reduction_count; k++)
        sp_partials_of(call, k)[1] = answer->reductions.at[k];
    if (answer->results.count)
        memcpy(call->results, answer->results.at, answer->results.count);
    const char *from = answer->changes.at;
    for (sp_extent bytes; from < answer->changes.at + answer->changes.count; sp_take_changes(bytes, sp_take(&from, NULL, (size_t)sp_size(bytes))))
        SP_TAKE(&from, bytes);
}

/* In the program's environment, and as its own code, since a sum may lie in resident memory. */
static void sp_store_sums(sp_gathering *all, const sp_loop_answer *answer) {
    for (int k = 0; k < all->plan->lane_count; k++) {
        const stayput_lane *row = &all->plan->lanes[k];
        const sp_running_sum *sum = &answer->sums[k];
        long count = sp_is_in_order(row) ? !!sum->has_terms : (long)answer->entries[k].count / row->bytes;
        all->totals[k].result = (stayput_buffer){.count = count, .room = count, .at = answer->entries[k].at};
        if (count && row->purpose == STAYPUT_TERMS)
            memcpy(all->totals[k].at, &sum->bits, (size_t)row->sum_bytes);
    }
    sp_add_regrouped(all);
}

static int sp_meets_guards(const sp_placement *placement) {
    for (const sp_area *own = placement->areas.at; own < placement->areas.at + placement->areas.count; own++)
        if (!sp_is_passable(own->bytes, own->is_write))
            return 1;
    return 0;
}

static void sp_record_call(stayput_kernel *record, int pieces, struct sp_volume before) {
    record->ranks = stayput_max(record->ranks, pieces), record->parallel_calls += pieces > 1;
    record->totals[SP_ENTRY_BYTES] += sp_volume.bytes - before.bytes, record->totals[SP_MESSAGES] += sp_volume.messages - before.messages;
    sp_last_spread = record;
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
    sp_step_in(), sp_pass_guards(1);
    sp_mpi.running = call->plan->record;
    sp_loop_order order = {.purpose = SP_WORK, .common = common.at, .common_bytes = common.count};
    sp_recording *recording = sp_prepare_order(&order, frames);
    long calls = recording->calls++;
    order.wants_answer = !(calls & (calls - 1)) || !(calls % SP_MOST_UNANSWERED) || sp_needs_answer(recording, &program);
    order = sp_send_order(order);
    const sp_loop_answer *answer = sp_perform(&order);
    if (!answer->outcome.has_stopped)
        sp_take_answer(answer);
    program.flags |= answer->outcome.flags | answer->outcome.owed, program.error = answer->outcome.error ? answer->outcome.error : program.error;
    recording->nanoseconds = order.wants_answer ? answer->outcome.nanoseconds : recording->nanoseconds;
    sp_late.are_owed |= !order.wants_answer, placement->calls++;
    sp_renew_guards();
    /* With a piece that is stuck, the program's exit ends the job by force. */
    if (answer->outcome.is_stuck)
        sp_late.are_owed = 0;
    else
        sp_mpi.running = NULL;
    sp_is_leading = 0;
    /* A short loop may rest only if its original would not fault. */
    if (call->verdict->is_short && sp_meets_guards(placement))
        sp_led.site->failures = sp_led.site->rest = 0;
    sp_record_call(call->plan->record, placement->count, before);
    long saved = recording->nanoseconds - (sp_nanoseconds() - sp_led.began);
    call->plan->record->more_ranks += saved;
    sp_book(saved, before);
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
