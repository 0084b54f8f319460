#include "resident/placements.h"

#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/dependences.h"
#include "loops/ranges.h"
#include "loops/verdicts.h"
#include "loops/writes.h"
#include "mpi/context.h"
#include "resident/cuts.h"
#include "resident/directory.h"
#include "resident/footprints.h"
#include "resident/heap.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/pipelines.h"
#include "resident/regions.h"

#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

/* In bytes: the most that a call may touch of mirrored memory, and what listing one more stretch is worth. */
enum { SP_MOST_MIRRORED = 64 << 20, SP_BYTES_FOR_AN_AREA = 1024 };

/* For each resident byte, the length of the longest area that a rank has had around it. */
static sp_map sp_sweeps;

static void sp_forget_placement(sp_placement *own) {
    for (int k = 0; k < own->piece_room; k++)
        free(own->pieces[k].updates.at), free(own->pieces[k].handovers.at);
    free(own->pieces), free(own->areas.at), free(own->read.readings), sp_forget_recordings(&own->recordings);
    *own = (sp_placement){0};
}

void sp_forget_placements(sp_placements *all) {
    for (int k = 0; k < SP_PLACEMENTS; k++)
        sp_forget_placement(&all->of[k]);
    free(all->read.readings), free(all);
}

/* The areas of one piece are apart already. In mirrored memory only the changes count, so those may overlap. */
static int sp_writes_are_apart(const sp_areas *areas) {
    sp_extents writes = {0};
    long mirrored = 0;
    for (const sp_area *own = areas->at; own < areas->at + areas->count; own++)
        if (!own->is_resident)
            mirrored += sp_size(own->bytes);
        else if (own->is_write)
            SP_APPEND(writes, own->bytes);
    if (writes.count)
        qsort(writes.at, writes.count, sizeof *writes.at, sp_by_first_byte);
    size_t k = 1;
    while (k < writes.count && writes.at[k - 1].end <= writes.at[k].first)
        k++;
    return free(writes.at), k >= writes.count && mirrored <= SP_MOST_MIRRORED;
}

/* Finds their areas. A sum is owned by the first piece that may add to it, as in `loops/owners.h`. Zero if much of what the
 * pieces add to is owned by others, to whom each such term would travel. */
static int sp_trace_pieces(sp_tracing *tracing, sp_placement *placement, const sp_chunking *cut) {
    sp_map owners = {0}; /* one more than the piece */
    sp_areas sums = {0};
    sp_extents owned = {0};
    long bytes[2] = {0, 0}; /* that are owned, and that others own */
    for (int k = 0; k < placement->piece_room; k++) {
        sp_portion *piece = &placement->pieces[k];
        sp_chunking passes = sp_part_of(cut, piece->first_pass, piece->passes);
        sums.count = owned.count = piece->updates.count = 0;
        sp_trace_scatters(tracing, passes, &sums);
        for (size_t n = 0; n < sums.count; n++)
            SP_EACH_RUN(run, &owners, sums.at[n].bytes) {
                bytes[!!run.value] += sp_size(run.bytes);
                if (!run.value) {
                    SP_APPEND(owned, run.bytes), sp_assign(&owners, run.bytes, (unsigned long)k + 1);
                    continue;
                }
                sp_transfers *of_owner = &placement->pieces[run.value - 1].updates;
                SP_APPEND(piece->updates, ((sp_transfer){run.bytes, SP_SEND, (int)run.value - 1}));
                if (!of_owner->count || of_owner->at[of_owner->count - 1].peer != k)
                    SP_APPEND(*of_owner, ((sp_transfer){{0, 0}, SP_RECEIVE, k}));
            }
        piece->first_area = placement->areas.count;
        sp_trace_passes(tracing, passes, &owned, &placement->areas);
        piece->end_area = placement->areas.count;
    }
    free(owners.at), free(sums.at), free(owned.at);
    return 4 * bytes[1] <= bytes[0] || (sp_settings.force && bytes[1] <= SP_MOST_MIRRORED);
}

static void sp_make_placement(sp_placement *own, sp_inspector *inspector, const sp_verdict *verdict, const stayput_shared_loop *plan, long grain, int count) {
    const sp_chunking *cut = verdict->cuts;
    sp_forget_placement(own);
    sp_reset_inspector(inspector, plan, verdict->inputs);
    inspector->fuel = SP_FOOTPRINT_FUEL + (long)(4 * verdict->work / SP_OPERATION_CYCLES);
    sp_tracing tracing = {.walk = {.inspector = inspector, .meet = sp_trace_section}, .share = count > 1 ? labs(cut->step) * (cut->passes / count) : 0};
    own->pieces = sp_zeros((size_t)(own->piece_room = count), sizeof *own->pieces);
    tracing.strip = sp_whole_range(&cut[1]);
    sp_cut_pieces(&tracing, own, verdict, grain);
    for (; !own->count && tracing.precision <= SP_EXACT && inspector->fuel > 0; tracing.precision++) {
        own->areas.count = 0, tracing.is_vague = tracing.is_foreign = 0;
        int is_sharp = sp_trace_pieces(&tracing, own, cut) && !tracing.is_foreign && (!tracing.is_vague || tracing.precision > SP_COARSE);
        own->count = is_sharp && inspector->fuel > 0 && sp_writes_are_apart(&own->areas) ? count : 0;
    }
    if (plan->wavefront && !sp_plan_pipeline(&tracing, own, cut))
        own->count = 0;
    free(tracing.found.at);
    own->is_made = sp_recollect(&own->read, inspector) > 0;
    own->count *= own->is_made;
    for (const sp_area *area = own->areas.at; own->count && area < own->areas.at + own->areas.count; area++)
        if (area->is_resident)
            SP_APPEND(own->recordings.spans, area->bytes);
    sp_join_extents(&own->recordings.spans, SP_PAGE, 0.5);
}

/* The inspector has only proved chunks apart. And where a loop may round otherwise, each chunk must stay as it is. */
static long sp_find_grain(sp_inspector *own, const sp_verdict *verdict, const stayput_shared_loop *plan, int keeps_chunks) {
    sp_chunking cuts[2] = {verdict->cuts[0], verdict->cuts[1]};
    int level;
    if (keeps_chunks || cuts->size == 1 || cuts->passes > INT_MAX)
        return cuts->size;
    sp_reset_inspector(own, plan, verdict->inputs);
    own->fuel = SP_FOOTPRINT_FUEL + (plan->has_colours ? (long)(4 * verdict->work / SP_OPERATION_CYCLES) : 0), cuts->size = 1, cuts->pieces = cuts->passes;
    int are_apart = sp_are_independent(own, cuts, verdict->copies, &level) && own->fuel > 0;
    return are_apart && sp_recollect(&verdict->placements->read, own) ? 1 : verdict->cuts->size;
}

/* The ranks that its work pays for: twice as many cost the order a message more, and its answer too. */
static int sp_sharers_for(const sp_verdict *verdict) {
    double cycles = verdict->work / sp_mpi.most_threads;
    return sp_settings.force ? sp_mpi.size : (int)fmax(1, fmin(sp_mpi.size, cycles / sp_machine.latency / 4));
}

/* Its count is zero if the call cannot be placed so. */
static sp_placement *sp_placement_of(sp_inspector *own, const sp_verdict *verdict, const stayput_shared_loop *plan, int kind) {
    sp_placement *placement = &verdict->placements->of[kind];
    long grain = verdict->placements->grain, count = kind == SP_ON_ONE ? 1 : kind == SP_ON_SOME ? sp_sharers_for(verdict) : sp_mpi.size;
    if (!placement->is_made || !sp_still_holds(&placement->read))
        sp_make_placement(placement, own, verdict, plan, grain, (int)stayput_min(count, sp_ceiling(verdict->cuts->passes, grain)));
    return placement;
}

int sp_rank_in(const sp_verdict *verdict, int kind, int rank, int piece) {
    return kind == SP_ON_ONE ? rank : sp_rank_of_piece(verdict, verdict->placements->of[kind].count, piece);
}

/* In cycles. It counts what would move now, times `weight`, and the copies that would have to be sent again. A long area that is
 * only read, such as a matrix, is taken to move once for as many calls as there have been. */
static double sp_cost_of(const sp_verdict *verdict, int kind, int rank, double weight) {
    sp_placements *all_ways = verdict->placements;
    const sp_placement *own = &all_ways->of[kind];
    double bytes = 0;
    for (int k = 0; k < own->count; k++) {
        int runner = sp_rank_in(verdict, kind, rank, k);
        for (const sp_area *area = own->areas.at + own->pieces[k].first_area; area < own->areas.at + own->pieces[k].end_area; area++) {
            bytes += !area->is_resident && area->is_write && runner ? sp_size(area->bytes) * sp_mpi.size : 0;
            SP_EACH_RUN(run, &sp_directory, area->bytes) {
                sp_holders all = sp_holders_of(run);
                int copies = (int)(all.end_of_copies - all.first_copy + all.is_on_host) - (runner != (int)all.owner && sp_holds(all, runner));
                int lacks = area->is_resident && !sp_holds(all, runner), displaces = area->is_write && copies;
                int may_stay = lacks && kind != SP_ON_ONE && !area->is_write && sp_size(run.bytes) > 4 * SP_LONGEST_HALO;
                all_ways->reads_anew |= may_stay && own->calls;
                bytes += (double)((lacks + displaces) * (sp_size(run.bytes) + SP_BYTES_FOR_AN_AREA)) / (double)(may_stay && !all_ways->reads_anew ? all_ways->calls : 1);
            }
        }
    }
    double messages = (bytes > 0 || kind != SP_ON_ONE || rank ? 2 : 0) + log2(fmax(1, own->count)) / 2;
    return !own->count ? INFINITY : verdict->work / sp_mpi.most_threads / own->count + messages * sp_machine.latency + weight * bytes * sp_machine.byte;
}

long sp_bytes_of(const sp_placement *own) {
    long bytes = 0;
    for (const sp_area *area = own->areas.at; area < own->areas.at + own->areas.count; area++)
        bytes += sp_size(area->bytes);
    return bytes;
}

/* Whether the ranks hold nearly all of a placement that spans a lot, as a loop down a column does. */
static int sp_is_settled(const sp_verdict *verdict) {
    const sp_placement *own = &verdict->placements->of[SP_ON_ALL];
    long lacking = 0;
    for (int k = 0; k < own->count; k++)
        for (const sp_area *area = own->areas.at + own->pieces[k].first_area; area < own->areas.at + own->pieces[k].end_area; area++)
            SP_EACH_RUN(run, &sp_directory, area->bytes)
                lacking += sp_holds(sp_holders_of(run), sp_rank_in(verdict, SP_ON_ALL, 0, k)) ? 0 : sp_size(run.bytes);
    return own->count && sp_bytes_of(own) > 100 * lacking + 8L * SP_LONGEST_HALO * own->count;
}

/* A sweep lays its arrays out. A loop over a small part of what sweeps have covered, such as a boundary, follows them. */
static int sp_is_sweep(const sp_placement *own) {
    const sp_area *longest = sp_main_area(own->areas.at, own->areas.at + own->areas.count);
    for (const sp_area *area = own->areas.at; area < own->areas.at + own->areas.count; area++)
        if (area->is_resident)
            sp_raise(&sp_sweeps, area->bytes, (unsigned long)sp_size(area->bytes));
    return own->count && (!longest || (long)sp_run_around(&sp_sweeps, sp_middle(longest)).value < 2 * sp_size(longest->bytes));
}

static void sp_choose_placement(sp_inspector *own, const sp_verdict *verdict, const stayput_shared_loop *plan) {
    sp_placements *all = verdict->placements;
    int sharers = sp_sharers_for(verdict), is_sweep = sp_is_sweep(sp_placement_of(own, verdict, plan, SP_ON_ALL));
    all->chosen = SP_ON_ALL;
    if ((is_sweep && sharers == sp_mpi.size) || sp_is_settled(verdict))
        return;
    const sp_placement *alone = sp_placement_of(own, verdict, plan, SP_ON_ONE);
    /* One that leaves most of its areas alone, as a loop down a column does, is no sweep after all. */
    is_sweep &= 2 * sp_bytes_of(alone) > sp_bytes_of(&all->of[SP_ON_ALL]);
    int natural = sharers == 1 ? SP_ON_ONE : sharers < sp_mpi.size ? SP_ON_SOME : SP_ON_ALL;
    const sp_area *reads = alone->areas.at, *writes = reads, *end = reads + alone->areas.count;
    while (writes < end && !writes->is_write)
        writes++;
    const int ways[][2] = {{natural, 0}, {SP_ON_ONE, 0}, {SP_ON_ONE, sp_owner_of_area(sp_main_area(reads, writes))},
                           {SP_ON_ONE, sp_owner_of_area(sp_main_area(writes, end))}};
    double least = sp_cost_of(verdict, SP_ON_ALL, 0, 1);
    for (int k = 0; k < 4; k++) {
        sp_placement_of(own, verdict, plan, ways[k][0]);
        /* What a sweep moves then stays where it is needed. */
        double cost = sp_cost_of(verdict, ways[k][0], ways[k][1], !k && is_sweep ? 0.25 : 1);
        if (cost < least)
            least = cost, all->chosen = ways[k][0], all->rank = ways[k][1];
    }
}

sp_placement *sp_place_call(sp_inspector *own, sp_verdict *verdict, const stayput_shared_loop *plan, int keeps_chunks) {
    if (verdict->placements && (!sp_still_holds(&verdict->placements->read) || (keeps_chunks && verdict->placements->grain != verdict->cuts->size)))
        sp_forget_placements(verdict->placements), verdict->placements = NULL;
    if (!verdict->placements) {
        verdict->placements = sp_zeros(1, sizeof *verdict->placements);
        verdict->placements->grain = sp_find_grain(own, verdict, plan, keeps_chunks);
    }
    long calls = ++verdict->placements->calls;
    if (!(calls & (calls - 1)))
        sp_choose_placement(own, verdict, plan);
    sp_placement *chosen = sp_placement_of(own, verdict, plan, verdict->placements->chosen);
    return chosen->count ? chosen : NULL;
}
