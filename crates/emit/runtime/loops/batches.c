#include "loops/batches.h"

#include "core/environment.h"
#include "core/report.h"
#include "core/signals.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/equipment.h"
#include "loops/paging.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "policy/autotuning.h"
#include "threads/team.h"

#include <stdlib.h>
#include <string.h>

/* So many chunks even out uneven work, and their rows stay in the caches. */
enum { SP_CHUNKS_FOR_A_THREAD = 16 };

typedef struct {
    _Alignas(64) stayput_buffer open;
} sp_notes;

typedef struct {
    sp_shared_call call; /* first, so that the user's text can name both by one pointer */
    const sp_verdict *whole;
    sp_verdict batch;
    long done, most;      /* in passes: before this batch, and of any batch */
    long started, forked; /* times */
    int threads, joins_chunks, holds_signals, has_had_team;
    char *rows;
    long chunks, recalled; /* the most of a batch, and those whose notes have been given out */
    sp_notes notes[];
} sp_batches;

static void sp_cut_batch(sp_batches *own) {
    const sp_chunking *whole = own->whole->cuts;
    own->batch.cuts[0] = sp_part_of(whole, own->done, stayput_min(own->most, whole->passes - own->done));
    double part = (double)own->batch.cuts->passes / (double)whole->passes;
    own->batch.work = own->whole->work * part, own->batch.appending->bytes = own->whole->appending->bytes * part;
}

static int sp_equip_batch(sp_batches *own, const stayput_shared_loop *plan, int threads) {
    sp_begin_describing(&own->call, plan, &own->batch);
    own->call.threads = (int)stayput_min(threads, own->call.chunks), own->call.joins_chunks = own->joins_chunks;
    return sp_equip(&own->call, own->call.threads);
}

sp_shared_call *sp_open_batches(sp_shared_call *prepared) {
    const sp_verdict *whole = prepared->verdict;
    long most = stayput_min(whole->cuts->passes, whole->cuts->size * SP_CHUNKS_FOR_A_THREAD * prepared->threads);
    long chunks = sp_ceiling(most, whole->cuts->size);
    size_t rows = (size_t)(most * prepared->plan->row_bytes + prepared->plan->kept_bytes + 63) / 64 * 64;
    size_t notes = (size_t)chunks * sizeof(sp_notes);
    size_t lanes = sizeof *whole->appending + (size_t)prepared->plan->lane_count * sizeof *whole->appending->of;
    sp_batches *own = aligned_alloc(64, sizeof *own + notes + rows + (lanes + 63) / 64 * 64);
    if (!own)
        return NULL;
    own->whole = whole, own->batch = *whole, own->batch.pace = NULL, own->chunks = chunks;
    own->rows = (char *)memset(own->notes, 0, notes) + notes;
    own->batch.appending = memcpy(own->rows + rows, whole->appending, lanes);
    own->batch.appending->starts = NULL, own->batch.appending->stretches = 0;
    own->done = 0, own->most = most, own->started = sp_nanoseconds();
    own->threads = prepared->threads, own->joins_chunks = prepared->joins_chunks, own->has_had_team = 0;
    own->holds_signals = prepared->holds_signals;
    sp_cut_batch(own);
    /* Later it is too late to run the original. */
    if (sp_equip_batch(own, prepared->plan, own->threads))
        return sp_unequip(&own->call), &own->call;
    return free(own), NULL;
}

static void sp_close_batches(sp_batches *own) {
    if (own->has_had_team)
        sp_note_time_in_team(own->whole->pace, sp_nanoseconds() - own->started);
    if (sp_reports())
        own->call.plan->record->parallel_calls += own->has_had_team;
    long bytes = 0;
    for (long k = 0; k < own->chunks; k++)
        bytes += own->notes[k].open.room;
    sp_keep_pages_for(bytes);
    for (long k = 0; k < own->chunks; k++)
        free(own->notes[k].open.at);
    free(own->batch.appending->starts), free(own);
}

STAYPUT_API int stayput_loop_batch(void *loop, long *bounds) {
    sp_batches *own = loop;
    const sp_chunking *cut = own->batch.cuts;
    sp_environment program = sp_set_aside();
    sp_cut_batch(own);
    bounds[0] = cut->first, bounds[1] = cut->first + (cut->passes - 1) * cut->step, bounds[2] = cut->step;
    int is_left = cut->passes > 0, holds_signals = own->holds_signals;
    own->done += cut->passes, own->recalled = 0;
    if (!is_left)
        sp_close_batches(own);
    sp_set_environment(&program);
    if (!is_left && holds_signals)
        sp_release_signals();
    return is_left;
}

STAYPUT_API void stayput_loop_fork(void *loop) {
    sp_batches *own = loop;
    sp_shared_call *call = loop;
    const stayput_shared_loop *plan = call->plan;
    sp_environment program = sp_set_aside();
    if (!sp_equip_batch(own, plan, own->threads) && !sp_equip_batch(own, plan, 1))
        sp_fail("out of memory in the loop at %s:%d", plan->file, plan->line);
    sp_begin_timing(plan->record, own->forked = sp_reports() ? sp_nanoseconds() : 0);
    sp_set_environment(&program);
    call->team = call->threads > 1 ? stayput_team_open(call->threads, own->batch.work) : NULL;
    own->has_had_team |= !!call->team;
}

STAYPUT_API void stayput_loop_join(void *loop) {
    sp_batches *own = loop;
    sp_join_team(&own->call);
    sp_environment program = sp_set_aside();
    sp_end_timing(own->call.plan->record, sp_reports() ? sp_nanoseconds() - own->forked : 0);
    sp_unequip(&own->call);
    sp_set_environment(&program);
}

STAYPUT_API char *stayput_loop_row(void *loop, long counter) {
    const sp_batches *own = loop;
    long since = counter - own->batch.cuts->first, step = own->batch.cuts->step;
    return own->rows + (step == 1 ? since : since / step) * own->call.plan->row_bytes;
}

static void sp_lengthen_notes(stayput_buffer *notes, long bytes) {
    sp_environment program = sp_set_aside();
    notes->room = stayput_max(2 * bytes, SP_ROWS_OF_CHUNK);
    if (!(notes->at = realloc(notes->at, (size_t)notes->room)))
        sp_fail("out of memory in the loop at %s:%d", sp_me.call->plan->file, sp_me.call->plan->line);
    sp_set_environment(&program);
}

STAYPUT_API stayput_buffer *stayput_loop_notes(void) { return &((sp_batches *)sp_me.call)->notes[sp_me.row].open; }

STAYPUT_API char *stayput_loop_note(int segment, int bytes) {
    stayput_buffer *notes = stayput_loop_notes();
    long first = notes->count;
    if ((notes->count += (long)sizeof(long) + bytes) > notes->room)
        sp_lengthen_notes(notes, notes->count);
    long *note = (long *)((char *)notes->at + first);
    *note = segment;
    return (char *)(note + 1);
}

STAYPUT_API int stayput_loop_recall(void *loop, long *bounds) {
    sp_batches *own = loop;
    if (own->recalled == own->chunks)
        return 0;
    stayput_buffer *notes = &own->notes[own->recalled++].open;
    bounds[3] = (long)notes->at, bounds[4] = (long)notes->at + notes->count, notes->count = 0;
    return 1;
}

STAYPUT_API void stayput_loop_move(void *to, const void *from, long bytes) {
    if (bytes == 8)
        memcpy(to, from, 8);
    else if (bytes == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, (size_t)bytes);
}
