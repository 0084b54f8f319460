#include "resident/preparing.h"

#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "resident/directory.h"
#include "resident/footprints.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/maps.h"
#include "resident/mirror.h"
#include "resident/orders.h"
#include "resident/placements.h"
#include "resident/recordings.h"
#include "resident/regions.h"
#include "resident/tasks.h"

#include <stdint.h>
#include <string.h>

/* The bytes of the longest descriptor of a Fortran array; and those that a rank may keep of its terms, if it has
 * room. */
enum { SP_LONGEST_DESCRIPTOR = 400, SP_LEAST_ROOM_FOR_TERMS = 2 << 20, SP_MOST_ROOM_FOR_TERMS = 256 << 20 };

/* From the first number of pieces on, sums take the tree. From the second on, a rank has room for all its terms. */
enum { SP_LEAST_IN_TREE = 4, SP_LEAST_WITH_ROOM = 16 };

static int sp_rank_of_led(int piece) {
    const sp_verdict *verdict = sp_led.call->verdict;
    return sp_rank_in(verdict, verdict->placements->chosen, verdict->placements->rank, sp_led.leg + piece);
}

/* A descriptor that is a component of a record may be handed to a procedure, whose text cannot name its address. Then
 * the stack points at it, and it begins with an address. */
static void sp_find_descriptors(sp_extent frames, sp_extents *found) {
    const sp_boundary *boundaries = sp_large_statics.at;
    sp_extent statics = {0, 0};
    if (sp_large_statics.count)
        statics = (sp_extent){boundaries->first, boundaries[sp_large_statics.count - 1].first};
    for (const uintptr_t *word = (const uintptr_t *)frames.first; word < (const uintptr_t *)frames.end; word++) {
        if (*word % sizeof *word ||
            !(sp_is_in(sp_heap, *word) || (sp_is_in(statics, *word) && sp_run_around(&sp_large_statics, *word).value)))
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
static void sp_plan_transfers(const sp_occasion *occasion) {
    for (int k = 0; k < sp_led.placement->count; k++) {
        int rank = sp_rank_of_led(k);
        SP_EACH_AREA(area, sp_led.placement, k) {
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
        SP_EACH_AREA(area, sp_led.placement, k)
            if (area->is_resident && area->is_write)
                sp_publish(sp_rank_of_led(k), area->bytes);
}

/* In bytes, for each piece. Zero if they keep all, for the tree. */
static long sp_room_for_terms(void) {
    long count = sp_led.placement->count, room = SP_MOST_ROOM_FOR_TERMS;
    if (sp_is_tight && count < SP_LEAST_WITH_ROOM)
        room = stayput_max(SP_LEAST_ROOM_FOR_TERMS, sp_bytes_of(sp_led.placement) / count / 8);
    /* Terms that are not counted ahead may be far more than the estimate. */
    const stayput_shared_loop *plan = sp_led.call->plan;
    int takes_tree = count >= SP_LEAST_IN_TREE;
    for (int k = 0; k < plan->lane_count && sp_is_tight; k++)
        takes_tree &= plan->lanes[k].purpose != STAYPUT_TERMS || plan->lanes[k].most >= 0;
    return takes_tree && sp_led.call->verdict->appending->bytes <= (double)(count * room) ? 0 : room;
}

static sp_transfer sp_with_rank(sp_transfer to_piece) {
    return (sp_transfer){to_piece.bytes, to_piece.kind, sp_rank_of_led(to_piece.peer)};
}

static void sp_draft_pieces(sp_recording *recording) {
    const sp_verdict *verdict = sp_led.call->verdict;
    const stayput_shared_loop *plan = sp_led.call->plan;
    const sp_placement *placement = sp_led.placement;
    float room = (float)sp_room_for_terms();
    recording->piece_of_host = -1, recording->watches = sp_watches;
    for (int k = 0; k < placement->count; k++) {
        sp_chunking cut = sp_part_of(verdict->cuts, placement->pieces[k].first_pass, placement->pieces[k].passes);
        const sp_portion *portion = &placement->pieces[k];
        const sp_transfers *updates = &portion->updates;
        double part = (double)cut.passes / (double)verdict->cuts->passes;
        sp_loop_piece piece = {.cuts = {cut, verdict->cuts[1]},
                               .work = (float)(verdict->work * part),
                               .appended = (float)(verdict->appending->bytes * part),
                               .room_for_terms = room,
                               .place = k,
                               .pieces = placement->count,
                               .may_cut_finer = !plan->migrates && verdict->placements->grain < verdict->cuts->size,
                               .update_count = (int)updates->count,
                               .handover_count = (int)portion->handovers.count};
        sp_parcel *task = &sp_draft_for(sp_rank_of_led(k))->task;
        SP_PUT(task, piece);
        for (size_t n = 0; n < updates->count; n++)
            sp_put(task, (sp_transfer[]){sp_with_rank(updates->at[n])}, sizeof(sp_transfer));
        for (size_t n = 0; n < portion->handovers.count; n++) {
            sp_handover handover = {sp_with_rank(portion->handovers.at[n].transfer), portion->handovers.at[n].strip};
            SP_PUT(task, handover);
        }
        if (!sp_rank_of_led(k)) {
            recording->piece_of_host = k;
            continue;
        }
        recording->has_workers = 1;
        SP_EACH_AREA(area, sp_led.placement, k) {
            if (!area->is_resident)
                SP_APPEND(recording->mirrored, area->bytes);
            if (!area->is_resident && area->is_write)
                SP_PUT(task, area->bytes), recording->has_changes = 1;
        }
    }
    sp_join_extents(&recording->mirrored, 0, 0);
}

static void sp_end_epoch_if_written(sp_recording *recording) {
    const sp_areas *areas = &sp_led.placement->areas;
    for (size_t k = 0; recording->watches != sp_watches && k < areas->count; k++)
        if (areas->at[k].is_resident && areas->at[k].is_write)
            sp_end_epoch_if_watched(areas->at[k].bytes);
    recording->watches = sp_watches;
}

sp_recording *sp_prepare_order(sp_loop_order *order, sp_extent frames) {
    static sp_parcel patches;
    static sp_extents descriptors;
    static sp_occasion occasion;
    patches.count = descriptors.count = occasion.descriptors.count = 0;
    occasion.first_rank = sp_rank_of_led(0), occasion.is_tight = sp_is_tight;
    sp_limit_guards();
    sp_publish_host_writes();
    memset(sp_host_sweeps, 0, sizeof sp_host_sweeps), memset(sp_host_probes, 0, sizeof sp_host_probes);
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
        SP_EACH_AREA(area, sp_led.placement, recording->piece_of_host)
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
