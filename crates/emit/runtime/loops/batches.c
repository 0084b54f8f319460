#include "loops/batches.h"

#include "core/environment.h"
#include "core/report.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/equipment.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "policy/autotuning.h"
#include "threads/team.h"
#include "threads/tiles.h"

#include <stdlib.h>
#include <string.h>

/* So many chunks even out uneven work, and their rows stay in the caches. */
enum { SP_CHUNKS_FOR_A_THREAD = 16 };

typedef struct {
    sp_shared_call call; /* first, so that the user's text can name both by one pointer */
    const sp_verdict *whole;
    sp_verdict batch;
    long done, most; /* in passes: before this batch, and of any batch */
    long forked;     /* the time */
    int has_had_team;
    char *rows;
} sp_batches;

sp_shared_call *sp_open_batches(sp_shared_call *prepared) {
    const sp_chunking *cut = prepared->verdict->cuts;
    long most = stayput_min(cut->passes, cut->size * SP_CHUNKS_FOR_A_THREAD * prepared->threads);
    size_t bytes = sizeof(sp_batches) + (size_t)(most * prepared->plan->row_bytes + 63) / 64 * 64;
    sp_batches *own = aligned_alloc(64, bytes);
    if (!own)
        return NULL;
    own->whole = prepared->verdict, own->batch = *prepared->verdict, own->rows = (char *)(own + 1);
    own->done = 0, own->most = most, own->has_had_team = 0;
    own->batch.cuts[0] = sp_part_of(cut, 0, most), own->batch.pace = NULL;
    own->batch.work *= (double)most / (double)cut->passes;
    sp_begin_describing(&own->call, prepared->plan, &own->batch);
    own->call.threads = prepared->threads, own->call.joins_chunks = prepared->joins_chunks;
    own->call.started = sp_nanoseconds();
    if (sp_equip(&own->call, prepared->threads))
        return &own->call;
    return free(own), NULL;
}

static void sp_close_batches(sp_batches *own) {
    sp_environment program = sp_set_aside();
    if (own->has_had_team)
        sp_note_time_in_team(own->whole->pace, sp_nanoseconds() - own->call.started);
    if (sp_reports())
        own->call.plan->record->parallel_calls += own->has_had_team;
    sp_unequip(&own->call), free(own);
    sp_set_environment(&program);
}

STAYPUT_API int stayput_loop_batch(void *loop, long *bounds) {
    sp_batches *own = loop;
    const sp_chunking *whole = own->whole->cuts;
    sp_chunking cut = sp_part_of(whole, own->done, stayput_min(own->most, whole->passes - own->done));
    bounds[0] = cut.first, bounds[1] = cut.first + (cut.passes - 1) * cut.step, bounds[2] = cut.step;
    if (!cut.passes)
        return sp_close_batches(own), 0;
    own->batch.cuts[0] = cut, own->call.chunks = cut.pieces, own->done += cut.passes;
    return 1;
}

STAYPUT_API void stayput_loop_fork(void *loop) {
    sp_batches *own = loop;
    sp_shared_call *call = loop;
    memset(call->progress, 0, (size_t)call->threads * sizeof *call->progress);
    sp_environment program = sp_set_aside();
    sp_begin_timing(call->plan->record, own->forked = sp_reports() ? sp_nanoseconds() : 0);
    sp_set_environment(&program);
    call->team = call->threads > 1 && call->chunks > 1 ? stayput_team_open(call->threads, own->batch.work) : NULL;
    own->has_had_team |= !!call->team;
}

STAYPUT_API void stayput_loop_join(void *loop) {
    sp_batches *own = loop;
    sp_move_results(own->call.plan, own->batch.copies, NULL, own->call.results);
    stayput_team_close(own->call.team);
    sp_environment program = sp_set_aside();
    sp_end_timing(own->call.plan->record, sp_reports() ? sp_nanoseconds() - own->forked : 0);
    sp_set_environment(&program);
}

STAYPUT_API char *stayput_loop_row(void *loop, long counter) {
    const sp_batches *own = loop;
    long since = counter - own->batch.cuts->first, step = own->batch.cuts->step;
    return own->rows + (step == 1 ? since : since / step) * own->call.plan->row_bytes;
}

STAYPUT_API void stayput_loop_move(void *to, const void *from, long bytes) {
    if (bytes == 8)
        memcpy(to, from, 8);
    else if (bytes == 4)
        memcpy(to, from, 4);
    else
        memcpy(to, from, (size_t)bytes);
}
