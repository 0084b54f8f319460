#include "resident/relay.h"

#include "core/environment.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "mpi/messages.h"
#include "resident/orders.h"
#include "resident/output.h"
#include "sums/digests.h"
#include "sums/sums.h"

#include <errno.h>
#include <mpi.h>
#include <stdint.h>

static void sp_receive_sums(sp_gathering *gathering) {
    sp_environment program = sp_set_aside();
    long started = sp_nanoseconds();
    sp_complete(&sp_relay.request, MPI_STATUS_IGNORE);
    sp_relay.waited = sp_nanoseconds() - started;
    sp_set_environment(&program);
    gathering->keeps_terms = NULL;
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        const stayput_lane *row = &gathering->plan->lanes[k];
        long count = (long)sp_relay.lanes[k].terms.count / row->bytes, digested = count / SP_BLOCK * SP_BLOCK;
        sp_relay.sums[k] = sp_relay.handed[k];
        if (!count)
            continue;
        sp_add_digested(sp_summands_of(row), &sp_relay.sums[k].bits, sp_relay.lanes[k].terms.at, digested,
                        (sp_digest *)sp_relay.lanes[k].digests.at, &gathering->totals[k].respite);
        sp_add_up(sp_summands_of(row), &sp_relay.sums[k].bits, sp_relay.lanes[k].terms.at + digested * row->bytes,
                  count - digested, &gathering->totals[k].respite);
    }
}

/* Zero if the sums have come, and the terms are to be added at once. */
static int sp_keep_terms(sp_gathering *gathering, int k, const stayput_buffer *fresh) {
    const stayput_lane *row = &gathering->plan->lanes[k];
    sp_parcel *terms = &sp_relay.lanes[k].terms, *digests = &sp_relay.lanes[k].digests;
    if (!sp_relay.takes_tree && (sp_relay.room -= fresh->count * row->bytes) < 0)
        return sp_receive_sums(gathering), 0;
    if (sp_output.has_stopped)
        return 1;
    int error = errno;
    long before = (long)terms->count / row->bytes / SP_BLOCK;
    sp_put(terms, fresh->at, (size_t)(fresh->count * row->bytes));
    long blocks = sp_relay.takes_tree ? 0 : (long)terms->count / row->bytes / SP_BLOCK - before;
    sp_digest *more = sp_put(digests, NULL, (size_t)blocks * sizeof *more);
    errno = error;
    if (blocks)
        sp_relay.lanes[k].guess = sp_digest_from(sp_summands_of(row), sp_relay.lanes[k].guess,
                                                 terms->at + before * SP_BLOCK * row->bytes, blocks * SP_BLOCK,
                                                 more, 0);
    return 1;
}

void sp_begin_relay(sp_gathering *gathering, const uint64_t *first, sp_lineup lineup, long room) {
    sp_relay.room = room, sp_relay.lineup = lineup, sp_relay.takes_tree = !room;
    for (int k = 0; k < gathering->plan->lane_count; k++) {
        sp_relay.sums[k] = sp_relay.handed[k] = (sp_running_sum){first[k], 0};
        sp_relay.lanes[k].terms.count = sp_relay.lanes[k].digests.count = 0, sp_relay.lanes[k].guess = first[k];
        gathering->totals[k].at = (char *)&sp_relay.sums[k].bits;
        gathering->totals[k].seen = gathering->totals[k].first = first[k];
        gathering->totals[k].hovers = lineup.place || sp_relay.takes_tree;
    }
    if ((!lineup.place && !sp_relay.takes_tree) || !sp_has_terms(gathering->plan))
        return;
    if (!sp_relay.takes_tree)
        MPI_Irecv(sp_relay.handed, gathering->plan->lane_count * (int)sizeof *sp_relay.handed, MPI_BYTE,
                  sp_rank_in_lineup(&lineup, lineup.place - 1), SP_TAG_SUM, MPI_COMM_WORLD, &sp_relay.request);
    gathering->keeps_terms = sp_keep_terms;
}

static void sp_add_kept_along_tree(const stayput_shared_loop *plan) {
    for (int k = 0; k < plan->lane_count; k++) {
        const stayput_lane *row = &plan->lanes[k];
        sp_parcel *kept = &sp_relay.lanes[k].terms;
        stayput_terms terms = {.bytes = row->sum_bytes, .term_bytes = row->bytes, .total = &sp_relay.sums[k].bits,
                               .first = kept->count ? kept->at : (char *)kept, .count = (long)kept->count / row->bytes};
        if (row->purpose == STAYPUT_TERMS)
            sp_add_along(sp_relay.lineup, &terms, NULL);
    }
}

void sp_end_relay(sp_gathering *gathering) {
    const sp_lineup *lineup = &sp_relay.lineup;
    if (sp_relay.takes_tree)
        sp_add_kept_along_tree(gathering->plan);
    else if (gathering->keeps_terms)
        sp_receive_sums(gathering);
    sp_environment program = sp_set_aside();
    for (int k = 0; k < gathering->plan->lane_count; k++)
        sp_relay.sums[k].has_terms |= (uint64_t)gathering->totals[k].result.count;
    if (!sp_relay.takes_tree && lineup->place + 1 < lineup->count && sp_has_terms(gathering->plan)) {
        sp_post(SP_SEND, (char *)sp_relay.sums, gathering->plan->lane_count * (long)sizeof *sp_relay.sums,
                sp_rank_in_lineup(lineup, lineup->place + 1), SP_TAG_SUM);
        sp_complete_posted();
    }
    sp_set_environment(&program);
}
