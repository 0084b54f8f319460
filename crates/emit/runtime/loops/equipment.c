#include "loops/equipment.h"

#include "loops/gathering.h"
#include "loops/lanes.h"
#include "loops/owners.h"
#include "loops/paging.h"
#include "loops/verdicts.h"
#include "threads/tiles.h"

#include <stdlib.h>
#include <string.h>

int sp_equip(sp_shared_call *call, int threads) {
    const stayput_shared_loop *plan = call->plan;
    long rows = sp_goes_in_order(call) ? call->verdict->cuts[0].pieces : threads;
    call->chunks_in_claim = threads > 1 ? sp_chunks_in_claim(call->verdict, threads) : 0;
    call->buffer_bytes = 0;
    for (int k = 0; k < plan->scratch_count; k++)
        call->buffer_bytes += plan->scratch[k].is_buffered ? sp_buffer_room(&call->verdict->copies[k]) : 0;
    size_t progress = (size_t)rows * sizeof *call->progress, buffers = (size_t)(threads * call->buffer_bytes);
    size_t partials = (size_t)(plan->reduction_count * (call->chunks + 1)) * sizeof *call->partials;
    size_t copies = (size_t)(threads * plan->scratch_count) * sizeof *call->copies;
    size_t results = sp_move_results(plan, call->verdict->copies, NULL, NULL);
    size_t gathering = sp_gathering_bytes(plan, call->chunks, threads);
    sp_appending *appending = call->verdict->appending;
    sp_owners *owners = threads > 1 ? call->owners : NULL;
    long batch = owners ? owners->chunks_in_stretch
                 : sp_chunks_in_batch(plan, appending, call->verdict->cuts, call->verdict->work, threads);
    if (plan->lane_count && !sp_equip_slots(plan, appending, call->verdict->cuts, batch, threads))
        return 0;
    size_t bytes = progress + buffers + partials + copies + gathering + results;
    sp_keep_pages_for((long)bytes + (plan->has_descriptors ? call->verdict->stack_bytes : 0));
    if (!(call->progress = bytes <= sizeof call->room ? call->room : aligned_alloc(64, (bytes + 63) / 64 * 64)))
        return 0;
    memset(call->progress, 0, progress);
    call->buffers = (char *)call->progress + progress;
    call->partials = (sp_partial *)(call->buffers + buffers);
    call->copies = (void **)((char *)call->partials + partials);
    call->results = (char *)call->copies + copies + gathering;
    if (plan->lane_count)
        sp_begin_gathering(&call->gathering, plan, appending, call->chunks, batch, threads,
                           (char *)call->copies + copies);
    if (owners)
        sp_doubt_owners(call->gathering.owners = owners);
    return 1;
}

void sp_unequip(sp_shared_call *call) {
    if ((char *)call->progress != call->room)
        free(call->progress);
}

void sp_begin_describing(sp_shared_call *call, const stayput_shared_loop *plan, sp_verdict *verdict) {
    memset(call, 0, offsetof(sp_shared_call, gathering));
    call->plan = plan, call->verdict = verdict, call->chunks = verdict->cuts[0].pieces * verdict->cuts[1].pieces;
    call->adds_in_order = sp_has_lanes_in_order(plan), call->is_pipeline = plan->wavefront && !verdict->axis;
}
