#include "resident/pipelines.h"

#include "core/environment.h"
#include "core/support.h"
#include "loops/dependences.h"
#include "resident/regions.h"

#include <pthread.h>
#include <stdlib.h>

/* For each piece: what later ones read of its writes. Zero if some of that is mirrored, which only rank 0 may send. */
static int sp_find_readers(const sp_placement *placement, sp_transfers *readers) {
    sp_map writers = {0}; /* one more than the piece */
    int are_resident = 1;
    for (int k = 0; k < placement->count; k++) {
        const sp_area *first = placement->areas.at + placement->pieces[k].first_area;
        const sp_area *end = placement->areas.at + placement->pieces[k].end_area;
        for (const sp_area *area = first; area < end; area++)
            SP_EACH_RUN(run, &writers, area->bytes)
                if (run.value) {
                    SP_APPEND(readers[run.value - 1], ((sp_transfer){run.bytes, SP_SEND, k}));
                    are_resident &= area->is_resident;
                }
        for (const sp_area *area = first; area < end; area++) {
            if (!area->is_write)
                continue;
            sp_assign(&writers, area->bytes, (unsigned long)k + 1);
            /* Footprints leave out reads of the stack and of small statics, so those may have readers too. */
            sp_run_of_map large = sp_first_run(&sp_large_statics, area->bytes);
            are_resident &= area->is_resident || placement->count == 1 ||
                            (large.value && large.bytes.end == area->bytes.end);
        }
    }
    return free(writers.at), are_resident;
}

static void sp_plan_strip(sp_placement *placement, int k, long strip, const sp_areas *writes,
                          const sp_transfers *readers) {
    sp_map written = {0};
    for (size_t n = 0; n < writes->count; n++)
        sp_assign(&written, writes->at[n].bytes, 1);
    for (const sp_transfer *read = readers->at; read < readers->at + readers->count; read++)
        SP_EACH_RUN(run, &written, read->bytes)
            if (run.value) {
                SP_APPEND(placement->pieces[k].handovers, ((sp_handover){{run.bytes, SP_SEND, read->peer}, strip}));
                SP_APPEND(placement->pieces[read->peer].handovers, ((sp_handover){{run.bytes, SP_RECEIVE, k}, strip}));
            }
    free(written.at);
}

int sp_plan_pipeline(sp_tracing *tracing, sp_placement *placement, const sp_chunking *cuts) {
    sp_transfers *readers = sp_zeros((size_t)placement->count + 1, sizeof *readers);
    sp_areas writes = {0};
    int holds = sp_find_readers(placement, readers);
    tracing->precision = SP_EXACT, tracing->wants_only_writes = 1;
    for (int k = 0; k < placement->count; free(readers[k++].at))
        for (long strip = 0; holds && readers[k].count && strip < cuts[1].pieces; strip++) {
            writes.count = 0, tracing->strip = sp_range_of(&cuts[1], strip, strip);
            sp_chunking passes = sp_part_of(cuts, placement->pieces[k].first_pass, placement->pieces[k].passes);
            sp_trace_passes(tracing, passes, NULL, &writes);
            sp_plan_strip(placement, k, strip, &writes, &readers[k]);
            holds = tracing->walk.inspector->fuel > 0 && !tracing->is_foreign;
        }
    return free(readers), free(writes.at), holds;
}

static struct {
    SP_LIST(sp_handover) handovers;
    size_t next[2]; /* to receive, and to send */
    sp_transfers due;
    long *waited;
    pthread_mutex_t lock; /* the first thread receives, and the last sends */
} sp_pipeline = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void sp_hand_over(long strip, int has_ended) {
    sp_environment program = sp_set_aside();
    long started = sp_nanoseconds();
    pthread_mutex_lock(&sp_pipeline.lock);
    sp_pipeline.due.count = 0;
    size_t *k = &sp_pipeline.next[has_ended];
    for (; *k < sp_pipeline.handovers.count && sp_pipeline.handovers.at[*k].strip <= strip; ++*k)
        if (sp_pipeline.handovers.at[*k].transfer.kind == (has_ended ? SP_SEND : SP_RECEIVE))
            SP_APPEND(sp_pipeline.due, sp_pipeline.handovers.at[*k].transfer);
    sp_do_transfers(sp_pipeline.due.at, sp_pipeline.due.count);
    *sp_pipeline.waited += sp_nanoseconds() - started;
    pthread_mutex_unlock(&sp_pipeline.lock);
    sp_set_environment(&program);
}

static int sp_by_strip(const void *left, const void *right) {
    const sp_handover *a = left, *b = right;
    return a->strip != b->strip ? (int)(a->strip - b->strip) : sp_by_kind_and_peer(&a->transfer, &b->transfer);
}

void sp_begin_pipeline(sp_shared_call *call, const char *listed, int count, long *waited) {
    sp_pipeline.handovers.count = sp_pipeline.next[0] = sp_pipeline.next[1] = 0, sp_pipeline.waited = waited;
    for (sp_handover next; count--; SP_APPEND(sp_pipeline.handovers, next))
        SP_TAKE(&listed, next);
    if (sp_pipeline.handovers.count) {
        qsort(sp_pipeline.handovers.at, sp_pipeline.handovers.count, sizeof *sp_pipeline.handovers.at, sp_by_strip);
        call->around_strip = sp_hand_over;
    }
}
