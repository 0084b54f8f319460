#include "loops/gathering.h"

#include "core/environment.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/lanes.h"
#include "loops/owners.h"
#include "loops/sifting.h"
#include "sums/sums.h"
#include "threads/team.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

/* A count, and the entries. */
enum { SP_REST_BYTES = 8 + 8 * SP_MOST_SIFTED };

size_t sp_gathering_bytes(const stayput_shared_loop *plan, long chunks, int threads) {
    size_t of_thread = SP_SLOTS * sizeof(sp_slot *) + sizeof(struct sp_outlook);
    size_t bytes = plan->lane_count ? (size_t)threads * of_thread + 64 : 0;
    for (int k = 0; k < plan->lane_count; k++)
        bytes += sp_is_in_order(&plan->lanes[k]) ? 0 : (size_t)chunks * SP_REST_BYTES;
    return bytes;
}

void sp_begin_gathering(sp_gathering *gathering, const stayput_shared_loop *plan, sp_appending *appending, long chunks,
                        long chunks_in_batch, int threads, char *memory) {
    gathering->plan = plan;
    gathering->keeps_terms = NULL;
    gathering->diverts = NULL;
    gathering->owners = NULL;
    gathering->marks = NULL;
    gathering->slots = sp_thread_slots.at, gathering->ring = threads * SP_SLOTS;
    gathering->chunks = chunks;
    gathering->chunks_in_batch = chunks_in_batch;
    gathering->batches = sp_ceiling(chunks, chunks_in_batch);
    gathering->outlooks = (struct sp_outlook *)(memory + -(uintptr_t)memory % 64);
    for (int k = 0; k < threads; k++)
        atomic_init(&gathering->outlooks[k].is_set, 0);
    gathering->due = memset(gathering->outlooks + threads, 0, (size_t)gathering->ring * sizeof *gathering->due);
    int has_stretches = threads > 1 && gathering->batches <= threads && !plan->has_rare_paths;
    if (has_stretches && appending->stretches != threads) {
        free(appending->starts);
        appending->starts = calloc((size_t)(threads * plan->lane_count), sizeof *appending->starts);
        appending->stretches = appending->starts ? threads : 0;
    }
    gathering->starts = has_stretches ? appending->starts : NULL;
    gathering->kept = (char *)(gathering->due + gathering->ring);
    atomic_init(&gathering->has_spilled, 0), atomic_init(&gathering->is_finished, 0), atomic_init(&gathering->added, 0);
    atomic_init(&gathering->is_adding, 0), atomic_init(&gathering->flags, 0);
    memset(gathering->totals, 0, (size_t)plan->lane_count * sizeof *gathering->totals);
    for (int k = 0; k < plan->lane_count; k++)
        gathering->totals[k].at = appending->of[k].sum;
}

#define SP_ADD_AT(type, term_type)                                                \
    {                                                                             \
        type sum;                                                                 \
        term_type term;                                                           \
        memcpy(&sum, to, sizeof sum), memcpy(&term, &entry->term, sizeof term);   \
        sum += term;                                                              \
        memcpy(to, &sum, sizeof sum);                                             \
    }

/* The tags are those of `ir::Method::tag`. */
static inline void sp_replay_entry(const stayput_addition *entry) {
    char *to = (char *)(entry->to & ((1UL << 56) - 1));
    switch (entry->to >> 56) {
    case 0: SP_ADD_AT(double, double) break;
    case 1: SP_ADD_AT(float, float) break;
    case 2: SP_ADD_AT(float, double) break;
    case 3: SP_ADD_AT(uint8_t, uint64_t) break;
    case 4: SP_ADD_AT(uint16_t, uint64_t) break;
    case 5: SP_ADD_AT(uint32_t, uint64_t) break;
    default: SP_ADD_AT(uint64_t, uint64_t)
    }
}

#define SP_ADD_EIGHT(type)                                                   \
    _Pragma("GCC unroll 8") for (int k = 0; k < 8; k++, entry++) {           \
        char *to = (char *)(addresses[k] & ((1UL << 56) - 1));               \
        SP_ADD_AT(type, type)                                                \
    }

/* Addresses are read eight at a time, since a load may have to wait until each earlier store has its address. */
void sp_replay(const stayput_addition *entry, long count) {
    const stayput_addition *end = entry + count;
    while (end - entry >= 8) {
        unsigned long addresses[8], others = 0;
        _Pragma("GCC unroll 8") for (int k = 0; k < 8; k++)
            addresses[k] = entry[k].to, others |= addresses[k] ^ entry->to;
        if (end - entry >= 136) {
            _Pragma("GCC unroll 8") for (int k = 128; k < 136; k++)
                __builtin_prefetch((char *)(entry[k].to & ((1UL << 56) - 1)), 1);
        }
        unsigned long tag = (others >> 56 ? -1UL : entry->to) >> 56;
        if (tag == 0) {
            SP_ADD_EIGHT(double)
        } else if (tag == 1) {
            SP_ADD_EIGHT(float)
        } else {
            for (int k = 0; k < 8; k++)
                sp_replay_entry(entry++);
        }
    }
    while (entry < end)
        sp_replay_entry(entry++);
}

sp_summands sp_summands_of(const stayput_lane *lane) { return (sp_summands){lane->sum_bytes, lane->bytes}; }

/* It must be the slot's turn. A sum that gets no term is not touched. Within a chunk, a lane that is not checked must
 * stay as it is, since the user's text has its count. */
static void sp_add_slot(sp_gathering *gathering, sp_slot *slot, int is_within_chunk) {
    sp_filling.is_adding = 1;
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const stayput_lane *row = &gathering->plan->lanes[k];
        sp_lane *lane = &slot->lanes[k];
        sp_total *total = &gathering->totals[k];
        if (!sp_is_in_order(row) || !lane->open.count || (is_within_chunk && row->most >= 0))
            continue;
        if (row->purpose == STAYPUT_LOG) {
            if (gathering->diverts)
                gathering->diverts(&lane->open);
            sp_replay(lane->open.at, lane->open.count);
        } else if (!gathering->keeps_terms || !gathering->keeps_terms(gathering, k, &lane->open)) {
            sp_add_digested(sp_summands_of(row), total->at, lane->open.at, lane->digested, lane->digests,
                            &total->respite);
            sp_add_up(sp_summands_of(row), total->at, (char *)lane->open.at + lane->digested * row->bytes,
                      lane->open.count - lane->digested, &total->respite);
            atomic_store_explicit(&total->seen, sp_bits_at(row->sum_bytes, total->at), memory_order_relaxed);
            atomic_store_explicit(&total->hovers, total->respite.length > 4 * SP_BLOCK, memory_order_relaxed);
        }
        total->result.count = 1, lane->open.count = lane->digested = 0;
    }
    if (gathering->plan->has_rare_paths)
        gathering->flags |= sp_get_environment().flags;
    sp_filling.is_adding = 0;
}

/* The sum before this thread's batch. Each that is pending is taken to add as much as the others did, or else as this
 * one. */
static uint64_t sp_guess_sum(const sp_gathering *gathering, int k) {
    const stayput_lane *row = &gathering->plan->lanes[k];
    const stayput_buffer *terms = &sp_filling.slot->lanes[k].open;
    if (gathering->starts)
        return gathering->starts[sp_filling.batch * gathering->plan->lane_count + k];
    long added = gathering->added;
    uint64_t seen = gathering->totals[k].seen;
    if (sp_is_at_rest(row->sum_bytes, seen))
        return seen;
    sp_environment program = sp_set_aside();
    double sum = sp_value_of(row->sum_bytes, seen);
    double each = added ? (sum - sp_value_of(row->sum_bytes, gathering->totals[k].first)) / (double)added
                        : sp_estimate_sum(sp_summands_of(row), terms->at, terms->count);
    volatile uint64_t guess = sp_bits_of(row->sum_bytes, sum + each * (double)(sp_filling.batch - added));
    sp_set_environment(&program);
    return guess;
}

/* Digests the whole blocks that are new, while they are in the cache. A later stretch does so even while the sum hovers,
 * since it could only wait for the first. */
static void sp_digest_slot(const sp_gathering *gathering) {
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const stayput_lane *row = &gathering->plan->lanes[k];
        sp_lane *lane = &sp_filling.slot->lanes[k];
        long count = (lane->open.count - lane->digested) / SP_BLOCK * SP_BLOCK;
        if (row->purpose != STAYPUT_TERMS || !count || (!gathering->starts && gathering->totals[k].hovers))
            continue;
        if (!lane->digested)
            lane->guess[0] = lane->guess[1] = sp_guess_sum(gathering, k);
        const char *terms = (char *)lane->open.at + lane->digested * row->bytes;
        sp_digest *digests = lane->digests + lane->digested / SP_BLOCK;
        lane->guess[1] = sp_digest_from(sp_summands_of(row), lane->guess[1], terms, count, digests, 0);
        lane->digested += count;
    }
}

void sp_begin_batch(void) {
    const sp_gathering *gathering = sp_filling.gathering;
    sp_filling.marks = gathering->owners ? sp_marks_for(gathering->owners, sp_filling.batch) : gathering->marks;
    sp_filling.limit = gathering->owners ? SP_FIRST_MARK - sp_filling.batch : 0;
}

void sp_keep_up(void) {
    if (sp_filling.batch)
        sp_digest_slot(sp_filling.gathering);
    else
        sp_add_slot(sp_filling.gathering, sp_filling.slot, 0);
}

/* Stretches end at about the same time. Each tells what it adds, and mends the digests that the last call misled. */
static void sp_end_stretch(sp_gathering *gathering) {
    long batch = sp_filling.batch;
    sp_environment program = sp_set_aside();
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const sp_lane *lane = &sp_filling.slot->lanes[k];
        int bytes = gathering->plan->lanes[k].sum_bytes;
        double adds = lane->digested ? sp_value_of(bytes, lane->guess[1]) - sp_value_of(bytes, lane->guess[0]) : 0;
        gathering->outlooks[batch].adds[k] = batch ? adds : bytes ? sp_value_of(bytes, gathering->totals[k].seen) : 0;
    }
    gathering->outlooks[batch].is_set = 1;
    for (long earlier = 0; earlier < batch; earlier++)
        sp_await(&gathering->outlooks[earlier].is_set, 1);
    uint64_t *starts = gathering->starts + batch * gathering->plan->lane_count;
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        double sum = 0;
        for (long earlier = 0; earlier < batch; earlier++)
            sum += gathering->outlooks[earlier].adds[k];
        starts[k] = sp_bits_of(gathering->plan->lanes[k].sum_bytes, sum);
    }
    sp_set_environment(&program);
    for (int k = 0; k < gathering->plan->lane_count && batch > 1; k++) {
        sp_lane *lane = &sp_filling.slot->lanes[k];
        if (lane->digested)
            sp_digest_from(sp_summands_of(&gathering->plan->lanes[k]), starts[k], lane->open.at, lane->digested,
                           lane->digests, 1);
    }
    /* Its terms are in its own cache. */
    sp_await(&gathering->added, batch);
}

void sp_hand_in(void) {
    sp_gathering *gathering = sp_filling.gathering;
    if (gathering->starts) {
        sp_keep_up();
        sp_end_stretch(gathering);
        sp_add_slot(gathering, sp_filling.slot, 0);
        gathering->added++;
        return;
    }
    if (gathering->ring == SP_SLOTS) { /* one thread needs no ring */
        sp_add_slot(gathering, sp_filling.slot, 0);
        atomic_store_explicit(&gathering->added, sp_filling.batch + 1, memory_order_relaxed);
        return;
    }
    if (gathering->added != sp_filling.batch)
        sp_digest_slot(gathering);
    sp_filling.slot->is_busy = 1;
    gathering->due[sp_filling.batch % gathering->ring] = sp_filling.slot;
    while (gathering->due[gathering->added % gathering->ring] && !atomic_exchange(&gathering->is_adding, 1)) {
        for (sp_slot *slot; (slot = gathering->due[gathering->added % gathering->ring]); slot->is_busy = 0) {
            sp_add_slot(gathering, slot, 0);
            gathering->due[gathering->added % gathering->ring] = NULL;
            gathering->added++;
        }
        gathering->is_adding = 0;
    }
}

void sp_take_slot(int usable) {
    for (long spins = 0;; spins++) {
        if (!(sp_filling.slot = &sp_filling.slots[spins % usable])->is_busy)
            return;
        if (spins > SP_SPINS)
            thrd_yield();
    }
}

void sp_catch_up(void) {
    sp_await(&sp_filling.gathering->added, sp_filling.batch);
    sp_add_slot(sp_filling.gathering, sp_filling.slot, 1);
}

int sp_followers_of(const stayput_shared_loop *plan, int k) {
    int count = 0;
    while (k + count + 1 < plan->lane_count && plan->lanes[k + count + 1].purpose == STAYPUT_FOLLOWER)
        count++;
    return count;
}

static void sp_thin_out(int k) {
    const stayput_shared_loop *plan = sp_filling.gathering->plan;
    if (plan->lanes[k].purpose == STAYPUT_REGROUPED)
        sp_regroup(&plan->lanes[k], &sp_filling.slot->lanes[k].open);
    else if (plan->lanes[k].purpose != STAYPUT_FOLLOWER)
        sp_sift(&plan->lanes[k], &sp_filling.slot->lanes[k], sp_followers_of(plan, k));
}

void sp_keep_rest(long chunk) {
    const stayput_shared_loop *plan = sp_filling.gathering->plan;
    char *kept = sp_filling.gathering->kept + chunk * SP_REST_BYTES;
    for (long k = 0, count = 0; k < plan->lane_count; k++) {
        stayput_buffer *lane = &sp_filling.slot->lanes[k].open;
        if (sp_is_in_order(&plan->lanes[k]))
            continue;
        sp_thin_out((int)k);
        count = plan->lanes[k].purpose == STAYPUT_FOLLOWER ? count : lane->count;
        memcpy(kept, &count, 8), memcpy(kept + 8, lane->at, (size_t)(count * plan->lanes[k].bytes));
        sp_prefetch_to_write(kept + SP_REST_BYTES * (chunk + 1 < sp_filling.gathering->chunks));
        lane->count = 0, kept += sp_filling.gathering->chunks * SP_REST_BYTES;
    }
}

void sp_join_rests(sp_gathering *gathering) {
    char *kept = gathering->kept;
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const stayput_lane *row = &gathering->plan->lanes[k];
        stayput_buffer *result = &gathering->totals[k].result;
        if (sp_is_in_order(row))
            continue;
        result->at = kept;
        for (long chunk = 0; chunk < stayput_min(gathering->chunks, 32); chunk++)
            __builtin_prefetch(kept + chunk * SP_REST_BYTES), __builtin_prefetch(kept + chunk * SP_REST_BYTES + 15);
        for (long chunk = 0, count; chunk < gathering->chunks; chunk++, kept += SP_REST_BYTES, result->count += count) {
            memcpy(&count, kept, 8);
            memmove((char *)result->at + result->count * row->bytes, kept + 8, (size_t)(count * row->bytes));
        }
    }
}

void sp_add_regrouped(sp_gathering *gathering) {
    for (int k = 0; k < gathering->plan->lane_count; k++)
        if (gathering->plan->lanes[k].purpose == STAYPUT_REGROUPED && gathering->totals[k].result.count)
            sp_add_one_by_one(sp_summands_of(&gathering->plan->lanes[k]), gathering->totals[k].at,
                              gathering->totals[k].result.at, gathering->totals[k].result.count);
}

void sp_finish_gathering(sp_gathering *gathering) {
    if (!gathering->is_finished)
        sp_join_rests(gathering), sp_add_regrouped(gathering);
    gathering->is_finished = 1;
}

STAYPUT_API stayput_buffer *stayput_loop_lane(int lane) {
    stayput_buffer *open = &sp_filling.slot->lanes[lane].open;
    return open->marks = sp_filling.marks, open->limit = sp_filling.limit, open;
}

STAYPUT_API void stayput_loop_spill(int lane) {
    if (!sp_is_in_order(&sp_filling.gathering->plan->lanes[lane])) {
        sp_thin_out(lane);
        return;
    }
    sp_filling.gathering->has_spilled |= sp_filling.gathering->added != sp_filling.batch;
    sp_catch_up();
}

STAYPUT_API int stayput_loop_defers(int number) {
    return sp_filling.gathering && sp_filling.gathering->plan->called >> number & 1;
}

static inline void sp_log(long to, const void *term, size_t bytes) {
    if (sp_filling.marks && sp_filling.marks[sp_mark_of((uintptr_t)to)] <= sp_filling.limit) {
        stayput_addition entry = {(unsigned long)to, 0};
        memcpy(&entry.term, term, bytes), sp_replay_entry(&entry);
        return;
    }
    int k = 0;
    while (sp_filling.gathering->plan->lanes[k].purpose != STAYPUT_LOG)
        k++;
    stayput_buffer *log = &sp_filling.slot->lanes[k].open;
    if (log->count >= log->room)
        stayput_loop_spill(k);
    stayput_addition *entry = (stayput_addition *)log->at + log->count++;
    entry->to = (unsigned long)to, memcpy(&entry->term, term, bytes);
}

STAYPUT_API void stayput_loop_defer_double(long to, double term, int subtracts) {
    sp_log(to, &(double){subtracts && term == term ? -term : term}, 8);
}

STAYPUT_API void stayput_loop_defer_float(long to, float term, int subtracts) {
    sp_log(to, &(float){subtracts && term == term ? -term : term}, 4);
}

STAYPUT_API void stayput_loop_defer_long(long to, long term, int subtracts) {
    sp_log(to, &(uint64_t){subtracts ? -(uint64_t)term : (uint64_t)term}, 8);
}
