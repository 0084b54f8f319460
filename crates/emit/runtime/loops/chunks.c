#include "loops/chunks.h"

#include "core/environment.h"
#include "core/modules.h"
#include "include/shared_loops.h"
#include "loops/coverage.h"
#include "loops/dependences.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/writes.h"
#include "threads/persistent.h"
#include "threads/team.h"
#include "threads/tiles.h"

#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

void sp_step_into_runtime(int enters) {
    if (sp_ranks.step)
        sp_ranks.step(enters);
}

int sp_goes_in_order(const sp_shared_call *call) { return call->is_pipeline || call->plan->has_rare_paths; }

long sp_buffer_room(const sp_privacy *copies) {
    return (stayput_max(0, copies->touched.end - copies->touched.first) + 127) / 64 * 64;
}

STAYPUT_API void stayput_loop_private(int scratch, void *copy) {
    const sp_privacy *copies = &sp_me.call->verdict->copies[scratch];
    sp_me.copies[scratch] = copy;
    for (size_t k = 0; k < copies->exposed && copy != copies->original; k++) {
        sp_stretch stretch = copies->stretches[k];
        memcpy((char *)copy + stretch.first, copies->original + stretch.first, (size_t)(stretch.end - stretch.first));
    }
}

STAYPUT_API void *stayput_loop_buffer(int scratch) {
    const sp_shared_call *call = sp_me.call;
    const sp_privacy *copies = call->verdict->copies;
    uintptr_t at = (uintptr_t)call->buffers + (uintptr_t)(sp_me.thread * call->buffer_bytes);
    for (int k = 0; k < scratch; k++)
        at += call->plan->scratch[k].is_buffered ? (uintptr_t)sp_buffer_room(&copies[k]) : 0;
    uintptr_t first = (uintptr_t)copies[scratch].touched.first;
    at += ((uintptr_t)copies[scratch].original + first) % 64 - first;
    at = copies[scratch].original ? at : 0;
    stayput_loop_private(scratch, (void *)at);
    return (void *)at;
}

/* The copy declares the first as an allocator, and hands its result to the second, so that no store to that seems
 * dead. */
STAYPUT_API void *stayput_loop_apart(const volatile void *array) { return (void *)(uintptr_t)array; }

STAYPUT_API void stayput_loop_escape(const volatile void *array) { (void)array; }

STAYPUT_API void stayput_loop_enter(void *loop) {
    /* The caller has just written these, and `loop` too. The last call's addresses let all those misses overlap. */
    static _Thread_local struct { const char *call, *team; } last;
    for (size_t at = 0; last.call && at < offsetof(sp_shared_call, gathering.totals); at += 64)
        __builtin_prefetch(last.call + at);
    __builtin_prefetch(last.team);
    sp_shared_call *call = sp_piece_in_hand ? sp_piece_in_hand : loop;
    last.call = (const char *)call, last.team = (const char *)call->team;
    int thread = omp_get_thread_num();
    sp_me = (sp_sharer){.call = call, .row = -1, .thread = thread,
                        .copies = call->copies + thread * call->plan->scratch_count};
    if (call->plan->lane_count) {
        sp_filling.gathering = &call->gathering;
        sp_filling.slot = sp_filling.slots = call->gathering.slots + thread * SP_SLOTS;
    }
    stayput_team_enter(call->team);
    for (int k = 0; k < call->plan->scratch_count; k++)
        if (call->plan->scratch[k].own)
            stayput_loop_private(k, call->plan->scratch[k].own());
}

size_t sp_move_results(const stayput_shared_loop *plan, const sp_privacy *copies, void **from, char *results) {
    size_t at = 0;
    for (int k = 0; k < plan->scratch_count; k++)
        for (size_t n = copies[k].exposed; n < copies[k].count; n++) {
            size_t bytes = (size_t)(copies[k].stretches[n].end - copies[k].stretches[n].first);
            if (results && from)
                memcpy(results + at, (char *)from[k] + copies[k].stretches[n].first, bytes);
            else if (results)
                memcpy(copies[k].original + copies[k].stretches[n].first, results + at, bytes);
            at += bytes;
        }
    return at;
}

/* Each thread has a stretch of the rows, so that it meets its own data again in the next loop, whichever way that
 * counts. */
static long sp_own_stretch(const sp_shared_call *call) {
    return call->verdict->cuts[call->verdict->axis].step > 0 ? sp_me.thread : sp_members() - 1 - sp_me.thread;
}

static long sp_first_row(const sp_shared_call *call, long stretch) {
    return call->verdict->cuts[call->verdict->axis].pieces * stretch / sp_members();
}

/* A thread's first batch is that of its own stretch. Zero if none is left. */
static int sp_take_from_batch(sp_shared_call *call) {
    sp_gathering *gathering = &call->gathering;
    if (sp_me.row < 0) {
        sp_filling.batch = sp_own_stretch(call);
    } else if (++sp_me.row % gathering->chunks_in_batch && sp_me.row < call->chunks) {
        if (gathering->starts)
            sp_keep_up();
        return 1;
    } else {
        sp_hand_in();
        if (sp_members() + call->taken >= gathering->batches)
            return 0;
        sp_take_slot(gathering->batches > call->threads && call->threads > 1 ? SP_SLOTS : 1);
        sp_filling.batch = sp_members() + atomic_fetch_add(&call->taken, 1);
    }
    if ((sp_me.row = sp_filling.batch * gathering->chunks_in_batch) >= call->chunks)
        return 0;
    return sp_begin_batch(), 1;
}

/* Claims chunks of a stretch, from `sp_me.row` up to `sp_me.end`. Its owner takes them from the front. Another thread
 * takes them from the back, and leaves a rest whose data would take longer to move than that saves. */
static int sp_claim_rows(sp_shared_call *call, long stretch, int is_own) {
    enum { BACK = 32 };
    _Atomic long *both = &call->progress[stretch].column;
    long first = sp_first_row(call, stretch), end = sp_first_row(call, stretch + 1), seen = *both, count;
    long most = call->chunks_in_claim, fewest = is_own ? 1 : stayput_max(1, most / 2);
    do {
        long front = first + (seen & ((1L << BACK) - 1)), back = end - (seen >> BACK);
        if (back - front < fewest)
            return 0;
        count = stayput_max(1, stayput_min((back - front) / (is_own ? 4 : 2), most));
        sp_me.row = is_own ? front : back - count;
    } while (!atomic_compare_exchange_weak(both, &seen, seen + (is_own ? count : count << BACK)));
    sp_me.end = sp_me.row + count;
    return 1;
}

/* A thread that has done its own stretch helps the others. Zero if no chunk is left. */
static int sp_take_row(sp_shared_call *call) {
    if (call->adds_in_order)
        return sp_take_from_batch(call);
    if (call->plan->has_rare_paths)
        return (sp_me.row = atomic_fetch_add(&call->taken, 1)) < call->chunks;
    if (sp_me.row >= 0 && ++sp_me.row < sp_me.end)
        return 1;
    long own = sp_own_stretch(call);
    if (!call->chunks_in_claim) {
        sp_me.row = sp_first_row(call, own), sp_me.end = sp_first_row(call, own + 1);
        return !sp_me.stretches++ && sp_me.row < sp_me.end;
    }
    for (long threads = sp_members(); sp_me.stretches < threads; sp_me.stretches++)
        if (sp_claim_rows(call, (own + sp_me.stretches) % threads, !sp_me.stretches))
            return 1;
    return 0;
}

/* In a wavefront a thread goes down each strip of its stretch, once the thread before it has left that strip. */
static int sp_take_tile(sp_shared_call *call) {
    long first = sp_first_row(call, sp_own_stretch(call)), end = sp_first_row(call, sp_own_stretch(call) + 1);
    if (sp_me.row >= 0 && ++sp_me.row < end)
        return 1;
    if (call->around_strip && sp_me.row >= 0 && end == call->verdict->cuts[0].pieces)
        call->around_strip(sp_me.strip, 1);
    sp_me.strip += sp_me.row >= 0, sp_me.row = first, sp_me.end = end;
    if (first == end || sp_me.strip == call->verdict->cuts[1].pieces)
        return 0;
    if (first)
        sp_await(&call->progress[first - 1].column, sp_me.strip + 1);
    else if (call->around_strip)
        call->around_strip(sp_me.strip, 0);
    return 1;
}

long sp_current_chunk(void) {
    return sp_me.call->is_pipeline ? sp_me.row * sp_me.call->verdict->cuts[1].pieces + sp_me.strip : sp_me.row;
}

static void sp_end_chunk(sp_shared_call *call) {
    stayput_team_mark(call->team, sp_current_chunk());
    if (call->plan->lane_count)
        sp_keep_rest(sp_me.row);
    if (sp_current_chunk() == call->chunks - 1)
        sp_move_results(call->plan, call->verdict->copies, sp_me.copies, call->results);
    if (call->plan->has_rare_paths)
        call->flags |= sp_get_environment().flags;
    if (sp_goes_in_order(call))
        atomic_store_explicit(&call->progress[sp_me.row].column, sp_me.strip + 1, memory_order_release);
}

/* A worker blocks the signal that its own printing raises, so the caller gets that when the loop has ended. */
static void sp_pass_on_broken_pipe(sp_shared_call *call) {
    unsigned long signals = 1UL << (SIGPIPE - 1);
    if (sp_me.has_had_turn && sp_me.thread &&
        sp_system_call(SYS_rt_sigtimedwait, &signals, 0L, &(struct timespec){0}, sizeof signals) == SIGPIPE)
        call->has_broken_pipe = 1;
    errno = sp_me.has_had_turn ? 0 : errno;
}

STAYPUT_API int stayput_loop_next(long *bounds) {
    sp_shared_call *call = sp_me.call;
    const sp_chunking *cuts = call->verdict->cuts;
    if (sp_me.row >= 0)
        sp_end_chunk(call);
    if (!(call->is_pipeline ? sp_take_tile(call) : sp_take_row(call))) {
        sp_pass_on_broken_pipe(call);
        stayput_team_leave(call->team, 0);
        sp_me.call = NULL, sp_filling.gathering = NULL;
        return 0;
    }
    int axis = call->verdict->axis;
    long *divided = bounds + 3 * axis, *other = bounds + 3 * !axis;
    sp_ends_of_piece(&cuts[axis], sp_me.row, &divided[0], &divided[1]);
    sp_ends_of_piece(&cuts[!axis], sp_me.strip, &other[0], &other[1]);
    if (call->joins_chunks) {
        sp_me.row = sp_me.end - 1;
        sp_ends_of_piece(&cuts[axis], sp_me.row, &(long){0}, &divided[1]);
    }
    bounds[2] = cuts[0].step, bounds[5] = cuts[1].step;
    return 1;
}

void sp_join_team(sp_shared_call *call) {
    sp_move_results(call->plan, call->verdict->copies, NULL, call->results);
    if (call->plan->lane_count) {
        sp_finish_gathering(&call->gathering);
        call->verdict->appending->spills += call->gathering.has_spilled && call->verdict->appending->spills < 2;
        /* Selections have run since the team ended. */
        if (call->team)
            call->team->flags |= sp_get_environment().flags;
    }
    stayput_team_close(call->team);
}

void sp_await_earlier_rows(void) {
    for (; sp_me.call && sp_me.call->team && !sp_filling.is_adding && sp_me.awaited < sp_me.row; sp_me.awaited++)
        sp_await(&sp_me.call->progress[sp_me.awaited].column, 1);
}

/* The iteration may be about to end the program, and gfortran then tells the exceptions so far. */
STAYPUT_API void stayput_turn(void) {
    sp_shared_call *call = sp_me.call;
    if (!call || !call->plan->has_rare_paths)
        return;
    sp_await_earlier_rows();
    if (call->adds_in_order)
        sp_catch_up();
    if (!call->team)
        return;
    sp_me.has_had_turn = 1;
    sp_environment environment = sp_get_environment();
    environment.flags |= call->flags | (call->adds_in_order ? call->gathering.flags : 0);
    sp_set_environment(&environment);
}
