#include "loops/lanes.h"

#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/steps.h"
#include "loops/writes.h"
#include "sums/digests.h"
#include "sums/sums.h"

#include <stdlib.h>
#include <string.h>

/* In cycles: a short call, and a light loop's work for each byte that it appends. */
#define SP_SHORT_CALL 1e6
#define SP_LIGHT_WORK 4.0

int sp_is_in_order(const stayput_lane *lane) { return lane->purpose == STAYPUT_TERMS || lane->purpose == STAYPUT_LOG; }

static int sp_has_lane(const stayput_shared_loop *plan, int purpose) {
    for (int k = 0; k < plan->lane_count; k++)
        if (plan->lanes[k].purpose == purpose)
            return 1;
    return 0;
}

int sp_has_terms(const stayput_shared_loop *plan) { return sp_has_lane(plan, STAYPUT_TERMS); }

int sp_has_log(const stayput_shared_loop *plan) { return sp_has_lane(plan, STAYPUT_LOG); }

int sp_has_lanes_in_order(const stayput_shared_loop *plan) { return sp_has_terms(plan) || sp_has_log(plan); }

void sp_forget_slots(void) {
    for (int k = 0; k < sp_thread_slots.count * SP_LANES; k++)
        free(sp_thread_slots.at[k / SP_LANES].lanes[k % SP_LANES].open.at);
    free(sp_thread_slots.at);
    sp_thread_slots = (sp_slots){0};
}

long sp_measure_lanes(sp_inspector *inspector, sp_appending *appending) {
    const stayput_shared_loop *plan = inspector->plan;
    sp_walk walk = {.inspector = inspector, .weight = 1};
    long longest = STAYPUT_FAR;
    sp_walk_tree(&walk, plan->appended);
    appending->bytes = walk.cycles, appending->may_be_more = walk.has_guessed && sp_has_log(plan);
    for (int k = 0; k < plan->lane_count; k++) {
        const stayput_lane *lane = &plan->lanes[k];
        sp_range sum = lane->sum < 0 ? (sp_range){0, 0} : sp_evaluate_in_doubt(inspector, lane->sum);
        appending->of[k].sum = (char *)sum.lo;
        appending->of[k].most = lane->most < 0 ? 0 : sp_evaluate_in_doubt(inspector, lane->most).hi;
        long passes = SP_MOST_ROOM / lane->bytes / stayput_max(1, appending->of[k].most);
        longest = sp_is_point(sum) ? stayput_min(longest, passes) : 0;
    }
    return longest;
}

/* The chunks whose entries fit the most room that lane `k` may have. */
static long sp_chunks_that_fit(const stayput_shared_loop *plan, const sp_appending *appending, int k,
                               const sp_chunking *cut) {
    return SP_MOST_ROOM / plan->lanes[k].bytes / cut->size / stayput_max(1, appending->of[k].most);
}

long sp_longest_batch(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut) {
    long longest = STAYPUT_FAR;
    for (int k = 0; k < plan->lane_count; k++)
        if (plan->lanes[k].most >= 0)
            longest = stayput_min(longest, sp_chunks_that_fit(plan, appending, k, cut));
    return longest;
}

long sp_chunks_in_batch(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut,
                        double work, int threads) {
    if (threads == 1 || plan->has_rare_paths || appending->may_be_more || !sp_has_lanes_in_order(plan))
        return 1;
    long fitting = (long)(SP_BATCH_BYTES / (appending->bytes / (double)cut->pieces + 1));
    long batch = stayput_min(fitting, cut->pieces / (16 * threads));
    long longest = STAYPUT_FAR, stretch = sp_ceiling(cut->pieces, threads);
    int is_light = work < SP_LIGHT_WORK * appending->bytes;
    for (int k = 0; k < plan->lane_count; k++) {
        longest = stayput_min(longest, sp_chunks_that_fit(plan, appending, k, cut));
        is_light &= plan->lanes[k].most >= 0;
    }
    if ((work < SP_SHORT_CALL || is_light) && !appending->is_uneven && stretch <= longest &&
        appending->bytes < 2.0 * threads * SP_MOST_ROOM)
        return stretch;
    return stayput_max(1, stayput_min(batch, longest));
}

/* The entries that a lane must hold. Where that decides how a sum is regrouped, it follows from the input alone. */
static long sp_room_of(const stayput_shared_loop *plan, const sp_appending *appending, int k, const sp_chunking *cut,
                       long batch) {
    const stayput_lane *lane = &plan->lanes[k];
    if (lane->most >= 0)
        return stayput_max(1, appending->of[k].most * cut->size * (sp_is_in_order(lane) ? batch : 1));
    if (!sp_is_in_order(lane))
        return SP_BLOCK;
    double bytes = 8 * appending->bytes / (double)cut->pieces * (double)batch;
    bytes = (bytes < SP_LEAST_ROOM ? SP_LEAST_ROOM : bytes) * (1 << 2 * stayput_min(appending->spills, 2));
    return (bytes < SP_MOST_ROOM && !appending->may_be_more ? (long)bytes : SP_MOST_ROOM) / lane->bytes;
}

static int sp_equip_lane(sp_lane *lane, long room, long entry_bytes) {
    long bytes = (room * entry_bytes + 63) / 64 * 64;
    long digests = (bytes / 4 / SP_BLOCK * (long)sizeof(sp_digest) + 63) / 64 * 64;
    if (bytes > lane->bytes) {
        free(lane->open.at);
        lane->open.at = aligned_alloc(64, (size_t)(bytes + digests));
        lane->bytes = lane->open.at ? bytes : 0;
        lane->digests = lane->open.at ? (sp_digest *)((char *)lane->open.at + bytes) : NULL;
    }
    lane->open.room = room;
    return !!lane->open.at;
}

int sp_equip_slots(const stayput_shared_loop *plan, const sp_appending *appending, const sp_chunking *cut, long batch,
                   int threads) {
    sp_slots *slots = &sp_thread_slots;
    if (slots->count < threads * SP_SLOTS) {
        sp_forget_slots();
        size_t bytes = (size_t)threads * SP_SLOTS * sizeof *slots->at;
        if (!(slots->at = aligned_alloc(64, bytes)))
            return 0;
        memset(slots->at, 0, bytes);
        slots->count = threads * SP_SLOTS;
    }
    for (int k = 0; k < plan->lane_count; k++) {
        long room = sp_room_of(plan, appending, k, cut, batch);
        int step = threads > 1 && sp_has_lanes_in_order(plan) && batch * threads < cut->pieces ? 1 : SP_SLOTS;
        struct sp_equipment wanted = {room, plan->lanes[k].bytes, threads, step};
        if (!memcmp(&slots->given[k], &wanted, sizeof wanted))
            continue;
        for (int slot = 0; slot < threads * SP_SLOTS; slot += step)
            if (!sp_equip_lane(&slots->at[slot].lanes[k], room, wanted.entry_bytes))
                return sp_forget_slots(), 0;
        slots->given[k] = wanted;
    }
    return 1;
}
