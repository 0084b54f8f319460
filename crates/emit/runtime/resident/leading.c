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
#include "mpi/messages.h"
#include "resident/directory.h"
#include "resident/footprints.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/placements.h"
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

enum { SP_MOST_FREE_PLANS = 32 };

/* The call that the user's text is about to open a team for. */
static struct {
    sp_site *site;
    sp_shared_call *call;
    sp_placement *placement;
    long began;
} sp_led;

static int sp_rank_of_led(int piece) {
    const sp_verdict *verdict = sp_led.call->verdict;
    return piece < 0 || piece >= sp_led.placement->count ? -1 : sp_rank_in(verdict, verdict->placements->chosen, verdict->placements->rank, piece);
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
    call->chunks = placement->count;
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

/* Brings up to date all that the pieces may read, and makes each the owner of what it may write. */
static void sp_plan_transfers(sp_extent frames) {
    static sp_parcel patches;
    static sp_extents descriptors;
    const sp_placement *placement = sp_led.placement;
    int has_workers = placement->count > 1 || sp_rank_of_led(0);
    patches.count = descriptors.count = 0;
    sp_limit_guards();
    sp_publish_host_writes();
    memset(sp_host_sweeps, 0, sizeof sp_host_sweeps);
    if (sp_led.call->plan->has_descriptors)
        sp_find_descriptors(frames, &descriptors);
    for (int k = 0; k < placement->count; k++) {
        int rank = sp_rank_of_led(k);
        for (const sp_area *own = placement->areas.at + placement->pieces[k].first_area; own < placement->areas.at + placement->pieces[k].end_area; own++) {
            if (own->is_resident)
                sp_acquire(rank, own->bytes, own->is_write && own->is_filled);
            else if (rank)
                sp_mirror(&patches, own->bytes);
            if (own->is_resident && !rank)
                sp_lift_guards(own->bytes, own->is_write);
            if (own->is_resident && !rank && own->is_write && own->is_filled && !placement->calls)
                sp_order_transfer(0, SP_MAP_AHEAD, 0, own->bytes);
        }
        for (const sp_extent *own = descriptors.at; own < descriptors.at + descriptors.count; own++)
            SP_EACH_RUN(region, &sp_regions, *own)
                if (region.value == SP_RESIDENT)
                    sp_acquire(rank, region.bytes, 0), sp_lift_guards(rank ? (sp_extent){0, 0} : region.bytes, 0);
                else if (region.value == SP_MIRRORED && rank)
                    sp_mirror(&patches, region.bytes);
    }
    for (int k = 0; k < placement->count; k++)
        for (const sp_area *own = placement->areas.at + placement->pieces[k].first_area; own < placement->areas.at + placement->pieces[k].end_area; own++)
            if (own->is_resident && own->is_write)
                sp_publish(sp_rank_of_led(k), own->bytes);
    if (!has_workers)
        return;
    sp_mirror(&patches, frames);
    for (const sp_extent *own = sp_small_statics.at; own < sp_small_statics.at + sp_small_statics.count; own++)
        sp_mirror(&patches, *own);
    for (int rank = 1; rank < sp_mpi.size; rank++)
        sp_put(&sp_orders[rank].patches, patches.at, patches.count);
}

static int sp_is_returned(const sp_area *area, int rank) { return rank && area->is_write && !area->is_resident; }

/* `task` has all that is the same for each piece. */
static void sp_put_task(sp_task task, int k, const sp_parcel *values) {
    const sp_verdict *verdict = sp_led.call->verdict;
    const sp_portion *piece = &sp_led.placement->pieces[k];
    const sp_area *first = sp_led.placement->areas.at + piece->first_area, *end = sp_led.placement->areas.at + piece->end_area;
    sp_chunking cut = sp_part_of(verdict->cuts, piece->first_pass, piece->passes);
    double part = (double)piece->passes / (double)verdict->cuts->passes;
    long bytes = 0;
    int rank = sp_rank_of_led(k);
    for (const sp_area *own = first; own < end; own++)
        bytes += sp_size(own->bytes), task.returned_count += sp_is_returned(own, rank);
    task.first = cut.first, task.step = cut.step, task.passes = cut.passes, task.size = cut.size;
    task.work = (float)(verdict->work * part), task.appended = (float)(verdict->appending->bytes * part);
    task.room_for_terms = (float)(sp_is_tight ? stayput_max(SP_LEAST_ROOM_FOR_TERMS, bytes / 8) : SP_MOST_ROOM_FOR_TERMS);
    task.before = sp_rank_of_led(k - 1), task.after = sp_rank_of_led(k + 1);
    sp_parcel *to = &sp_orders[rank].task;
    SP_PUT(to, task), sp_put(to, values->at, values->count);
    sp_put(to, piece->guesses, (size_t)task.plan->lane_count * sizeof *piece->guesses);
    for (const sp_area *own = first; own < end; own++)
        if (sp_is_returned(own, rank))
            SP_PUT(to, own->bytes);
}

/* For each lane, the entries of all pieces in order, or the last piece's sum. */
static sp_parcel sp_gathered[SP_LANES];

/* Gives the nanoseconds that the piece computed for. */
static long sp_take_answer(const char *from, int k, sp_environment *program) {
    sp_shared_call *call = sp_led.call;
    const stayput_shared_loop *plan = call->plan;
    const sp_placement *placement = sp_led.placement;
    sp_outcome answer;
    SP_TAKE(&from, answer);
    program->flags |= answer.flags, program->error = answer.error ? answer.error : program->error;
    for (int n = 0; n < plan->reduction_count; n++)
        sp_take(&from, sp_partials_of(call, n) + 1 + k, (size_t)plan->reductions[n].bytes);
    for (int n = 0; n < plan->lane_count; n++) {
        long count = 0;
        if (sp_is_in_order(&plan->lanes[n]) || !k)
            sp_gathered[n].count = 0;
        if (!sp_is_in_order(&plan->lanes[n]))
            SP_TAKE(&from, count);
        else if (k + 1 < placement->count)
            memcpy(&placement->pieces[k + 1].guesses[n], from, sizeof(uint64_t));
        size_t bytes = sp_is_in_order(&plan->lanes[n]) ? sizeof(sp_running_sum) : (size_t)(count * plan->lanes[n].bytes);
        sp_put(&sp_gathered[n], sp_take(&from, NULL, bytes), bytes);
    }
    sp_take(&from, call->results, k + 1 == placement->count ? sp_move_results(plan, call->verdict->copies, NULL, NULL) : 0);
    for (const sp_area *own = placement->areas.at + placement->pieces[k].first_area; own < placement->areas.at + placement->pieces[k].end_area; own++)
        if (sp_is_returned(own, sp_rank_of_led(k)))
            sp_take_changes(own->bytes, sp_take(&from, NULL, (size_t)sp_size(own->bytes)));
    return answer.nanoseconds;
}

/* In the program's environment, and as its own code, since a sum may lie in resident memory. */
static void sp_store_sums(sp_gathering *all) {
    for (int k = 0; k < all->plan->lane_count; k++) {
        const stayput_lane *row = &all->plan->lanes[k];
        const sp_running_sum *sum = (const sp_running_sum *)sp_gathered[k].at;
        long count = sp_is_in_order(row) ? !!sum->has_terms : (long)sp_gathered[k].count / row->bytes;
        all->totals[k].result = (stayput_buffer){count, count, sp_gathered[k].at};
        if (count && sp_is_in_order(row))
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
    static sp_parcel values, own_answer, answer;
    sp_shared_call *call = sp_led.call;
    sp_placement *placement = sp_led.placement;
    sp_environment program = sp_set_aside();
    sp_task task = {call->plan, body, data, .may_cut_finer = call->verdict->placements->grain < call->verdict->cuts->size, .environment = program};
    task.environment.error = 0;
    /* These may fault, which must not happen once orders are being written. */
    values.count = 0, sp_put_values(&values, call);
    for (int k = 0; k < call->plan->lane_count; k++)
        if (sp_is_in_order(&call->plan->lanes[k]) && call->gathering.totals[k].at)
            placement->pieces->guesses[k] = sp_bits_at(call->plan->lanes[k].sum_bytes, call->gathering.totals[k].at);

    struct sp_volume before = sp_volume;
    sp_step_in(), sp_pass_guards(1);
    sp_mpi.running = call->plan->record;
    sp_plan_transfers(frames);
    for (int k = 0; k < placement->count; k++)
        sp_put_task(task, k, &values);
    sp_send_orders(SP_WORK);
    if (sp_orders->task.count)
        sp_perform(sp_orders->task.at, &own_answer);
    sp_orders->task.count = 0, placement->calls++;
    long computed = 0;
    for (int k = 0; k < placement->count; k++) {
        int rank = sp_rank_of_led(k);
        computed += sp_take_answer(rank ? sp_receive_parcel(&answer, rank, SP_TAG_RESULT) : own_answer.at, k, &program);
        if (rank)
            sp_count_volume((long)answer.count);
    }
    sp_renew_guards();
    sp_mpi.running = NULL;
    sp_is_leading = 0;
    /* A short loop may rest only if its original would not fault. */
    if (call->verdict->is_short && sp_meets_guards(placement))
        sp_led.site->failures = sp_led.site->rest = 0;
    sp_record_call(call->plan->record, placement->count, before);
    long saved = computed - (sp_nanoseconds() - sp_led.began);
    call->plan->record->more_ranks += saved;
    sp_book(saved, before);
    sp_pass_guards(0), sp_step_out();
    sp_set_environment(&program);
    sp_store_sums(&call->gathering);
}

/* The link gives this name to the program's calls of OpenMP's function. */
void stayput_GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    if (sp_is_host && sp_is_leading && !sp_piece_in_hand)
        sp_lead_call(body, data, (sp_extent){(uintptr_t)__builtin_frame_address(0), sp_stack.end});
    else
        GOMP_parallel(body, data, threads, flags);
}
