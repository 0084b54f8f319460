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

#include <limits.h>
#include <math.h>
#include <stdlib.h>

/* In bytes: the most that a call may touch of mirrored memory, and what listing one more stretch is worth. */
enum { SP_MOST_MIRRORED = 64 << 20, SP_BYTES_FOR_AN_AREA = 1024 };

static void sp_forget_placement(sp_placement *placement) {
    for (int k = 0; k < placement->piece_room; k++)
        free(placement->pieces[k].updates.at), free(placement->pieces[k].handovers.at);
    for (int k = 0; placement->legs && k < placement->piece_room; k++)
        free(placement->legs[k].pieces), sp_forget_recordings(&placement->legs[k].recordings);
    free(placement->pieces), free(placement->legs);
    free(placement->areas.at);
    free(placement->read.readings);
    sp_forget_recordings(&placement->recordings);
    *placement = (sp_placement){0};
}

void sp_forget_placements(sp_placements *placements) {
    for (int k = 0; k < SP_PLACEMENTS; k++)
        sp_forget_placement(&placements->of[k]);
    free(placements->read.readings), free(placements);
}

/* The areas of one piece are apart already. In mirrored memory only the changes count, so those may overlap. */
static int sp_writes_are_apart(const sp_areas *areas, int take_turns) {
    sp_extents writes = {0};
    long mirrored = 0;
    for (const sp_area *area = areas->at; area < areas->at + areas->count; area++)
        if (!area->is_resident)
            mirrored += sp_size(area->bytes);
        else if (area->is_write && !take_turns)
            SP_APPEND(writes, area->bytes);
    if (writes.count)
        qsort(writes.at, writes.count, sizeof *writes.at, sp_by_first_byte);
    size_t k = 1;
    while (k < writes.count && writes.at[k - 1].end <= writes.at[k].first)
        k++;
    return free(writes.at), k >= writes.count && mirrored <= SP_MOST_MIRRORED;
}

/* Finds their areas. A sum is owned by the first piece that may add to it, as in `loops/owners.h`. Zero if much of what
 * the pieces add to is owned by others, to whom each such term would travel. */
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

static void sp_find_spans(sp_placement *placement) {
    for (const sp_area *area = placement->areas.at; area < placement->areas.at + placement->areas.count; area++)
        if (area->is_resident)
            SP_APPEND(placement->recordings.spans, area->bytes);
    sp_join_extents(&placement->recordings.spans, SP_PAGE, 0.5);
}

static void sp_make_legs(sp_placement *placement) {
    placement->legs = sp_zeros((size_t)placement->count, sizeof *placement->legs);
    for (int k = 0; k < placement->count; k++) {
        sp_portion piece = placement->pieces[k];
        sp_areas areas = {.at = placement->areas.at + piece.first_area, .count = piece.end_area - piece.first_area};
        piece.first_area = 0, piece.end_area = areas.count;
        placement->legs[k] = (sp_placement){.count = 1, .pieces = sp_duplicate(&piece, sizeof piece), .areas = areas};
        sp_find_spans(&placement->legs[k]);
    }
}

static void sp_make_placement(sp_placement *placement, sp_inspector *inspector, const sp_verdict *verdict,
                              const stayput_shared_loop *plan, long grain, int count) {
    const sp_chunking *cut = verdict->cuts;
    sp_forget_placement(placement);
    sp_reset_inspector(inspector, plan, verdict->inputs);
    inspector->fuel = SP_FOOTPRINT_FUEL + (long)(4 * verdict->work / SP_OPERATION_CYCLES);
    sp_tracing tracing = {.walk = {.inspector = inspector, .meet = sp_trace_section},
                          .share = count > 1 ? labs(cut->step) * (cut->passes / count) : 0};
    placement->pieces = sp_zeros((size_t)(placement->piece_room = count), sizeof *placement->pieces);
    tracing.strip = sp_whole_range(&cut[1]);
    sp_cut_pieces(&tracing, placement, verdict, grain);
    for (; !placement->count && tracing.precision <= SP_EXACT && inspector->fuel > 0; tracing.precision++) {
        placement->areas.count = 0, tracing.is_vague = tracing.is_foreign = 0;
        int is_sharp = sp_trace_pieces(&tracing, placement, cut) && !tracing.is_foreign &&
                       (!tracing.is_vague || tracing.precision > SP_COARSE);
        int is_valid = is_sharp && inspector->fuel > 0 && sp_writes_are_apart(&placement->areas, plan->migrates);
        placement->count = is_valid ? count : 0;
    }
    if (plan->wavefront && !sp_plan_pipeline(&tracing, placement, cut))
        placement->count = 0;
    free(tracing.found.at);
    placement->is_made = sp_recollect(&placement->read, inspector) > 0;
    placement->count *= placement->is_made;
    if (plan->migrates && placement->count > 1)
        sp_make_legs(placement);
    else if (placement->count)
        sp_find_spans(placement);
}

/* The inspector has only proved chunks apart. And where a loop may round otherwise, each chunk must stay as it is. */
static long sp_find_grain(sp_inspector *inspector, const sp_verdict *verdict, const stayput_shared_loop *plan,
                          int keeps_chunks) {
    sp_chunking cuts[2] = {verdict->cuts[0], verdict->cuts[1]};
    int level;
    if (plan->migrates)
        return 1;
    if (keeps_chunks || cuts->size == 1 || cuts->passes > INT_MAX)
        return cuts->size;
    sp_reset_inspector(inspector, plan, verdict->inputs);
    inspector->fuel = SP_FOOTPRINT_FUEL + (plan->has_colours ? (long)(4 * verdict->work / SP_OPERATION_CYCLES) : 0);
    cuts->size = 1;
    cuts->pieces = cuts->passes;
    int are_apart = sp_are_independent(inspector, cuts, 0, verdict->copies, &level) && inspector->fuel > 0;
    return are_apart && sp_recollect(&verdict->placements->read, inspector) ? 1 : verdict->cuts->size;
}

/* The ranks that its work pays for: twice as many cost the order a message more, and its answer too. */
static int sp_sharers_for(const sp_verdict *verdict) {
    double cycles = verdict->work / sp_mpi.most_threads;
    return sp_settings.force ? sp_mpi.size : (int)fmax(1, fmin(sp_mpi.size, cycles / sp_machine.latency / 4));
}

/* Its count is zero if the call cannot be placed so. */
static sp_placement *sp_placement_of(sp_inspector *inspector, const sp_verdict *verdict,
                                     const stayput_shared_loop *plan, int kind) {
    sp_placement *placement = &verdict->placements->of[kind];
    long grain = verdict->placements->grain;
    long count = kind == SP_ON_ONE ? 1 : kind == SP_ON_SOME ? sp_sharers_for(verdict) : sp_mpi.size;
    if (!placement->is_made || !sp_still_holds(&placement->read))
        sp_make_placement(placement, inspector, verdict, plan, grain,
                          (int)stayput_min(count, sp_ceiling(verdict->cuts->passes, grain)));
    return placement;
}

int sp_rank_in(const sp_verdict *verdict, int kind, int rank, int piece) {
    return kind == SP_ON_ONE ? rank : sp_rank_of_piece(verdict, verdict->placements->of[kind].count, piece);
}

/* In cycles. It counts what would move now, times `weight`, and the copies that would have to be sent again. A long
 * area that is only read, such as a matrix, is taken to move once for as many calls as there have been. */
static double sp_cost_of(const sp_verdict *verdict, int kind, int rank, double weight) {
    sp_placements *placements = verdict->placements;
    const sp_placement *placement = &placements->of[kind];
    double bytes = 0;
    for (int k = 0; k < placement->count; k++) {
        int runner = sp_rank_in(verdict, kind, rank, k);
        SP_EACH_AREA(area, placement, k) {
            bytes += !area->is_resident && area->is_write && runner ? sp_size(area->bytes) * sp_mpi.size : 0;
            SP_EACH_RUN(run, &sp_directory, area->bytes) {
                sp_holders holders = sp_holders_of(run);
                int copies = (int)(holders.end_of_copies - holders.first_copy + holders.is_on_host) -
                             (runner != (int)holders.owner && sp_holds(holders, runner));
                int lacks = area->is_resident && !sp_holds(holders, runner), displaces = area->is_write && copies;
                int may_stay = lacks && kind != SP_ON_ONE && !area->is_write &&
                               sp_size(run.bytes) > 4 * SP_LONGEST_HALO;
                placements->reads_anew |= may_stay && placement->calls;
                double calls = (double)(may_stay && !placements->reads_anew ? placements->calls : 1);
                bytes += (double)((lacks + displaces) * (sp_size(run.bytes) + SP_BYTES_FOR_AN_AREA)) / calls;
            }
        }
    }
    double messages = (bytes > 0 || kind != SP_ON_ONE || rank ? 2 : 0) + log2(fmax(1, placement->count)) / 2;
    if (!placement->count)
        return INFINITY;
    double work = verdict->work / sp_mpi.most_threads / (placement->legs ? 1 : placement->count);
    messages *= placement->legs ? placement->count : 1;
    return work + messages * sp_machine.latency + weight * bytes * sp_machine.byte;
}

long sp_bytes_of(const sp_placement *placement) {
    long bytes = 0;
    for (const sp_area *area = placement->areas.at; area < placement->areas.at + placement->areas.count; area++)
        bytes += sp_size(area->bytes);
    return bytes;
}

/* Whether the ranks hold nearly all of a placement that spans a lot, as a loop down a column does. */
static int sp_is_settled(const sp_verdict *verdict) {
    const sp_placement *placement = &verdict->placements->of[SP_ON_ALL];
    long lacking = 0;
    for (int k = 0; k < placement->count; k++)
        SP_EACH_AREA(area, placement, k)
            SP_EACH_RUN(run, &sp_directory, area->bytes)
                lacking += sp_holds(sp_holders_of(run), sp_rank_in(verdict, SP_ON_ALL, 0, k)) ? 0 : sp_size(run.bytes);
    return placement->count && sp_bytes_of(placement) > 100 * lacking + 8L * SP_LONGEST_HALO * placement->count;
}

/* A sweep lays its arrays out. A loop over a small part of what sweeps have covered, such as a boundary, follows
 * them. */
static int sp_is_sweep(const sp_placement *placement) {
    const sp_area *longest = sp_main_area(placement->areas.at, placement->areas.at + placement->areas.count);
    for (const sp_area *area = placement->areas.at; area < placement->areas.at + placement->areas.count; area++)
        if (area->is_resident)
            sp_raise(&sp_sweeps, area->bytes, (unsigned long)sp_size(area->bytes));
    return placement->count &&
           (!longest || (long)sp_run_around(&sp_sweeps, sp_middle(longest)).value < 2 * sp_size(longest->bytes));
}

static void sp_choose_placement(sp_inspector *inspector, const sp_verdict *verdict, const stayput_shared_loop *plan) {
    sp_placements *placements = verdict->placements;
    const sp_placement *on_all = sp_placement_of(inspector, verdict, plan, SP_ON_ALL);
    int sharers = plan->migrates ? 1 : sp_sharers_for(verdict), is_sweep = !plan->migrates && sp_is_sweep(on_all);
    placements->chosen = SP_ON_ALL;
    if ((is_sweep && sharers == sp_mpi.size) || sp_is_settled(verdict))
        return;
    const sp_placement *alone = sp_placement_of(inspector, verdict, plan, SP_ON_ONE);
    /* One that leaves most of its areas alone, as a loop down a column does, is no sweep after all. */
    is_sweep &= 2 * sp_bytes_of(alone) > sp_bytes_of(on_all);
    int natural = sharers == 1 ? SP_ON_ONE : sharers < sp_mpi.size ? SP_ON_SOME : SP_ON_ALL;
    const sp_area *reads = alone->areas.at, *writes = reads, *end = reads + alone->areas.count;
    while (writes < end && !writes->is_write)
        writes++;
    const int ways[][2] = {{natural, 0}, {SP_ON_ONE, 0}, {SP_ON_ONE, sp_owner_of_area(sp_main_area(reads, writes))},
                           {SP_ON_ONE, sp_owner_of_area(sp_main_area(writes, end))}};
    double least = sp_cost_of(verdict, SP_ON_ALL, 0, 1);
    for (int k = 0; k < 4; k++) {
        sp_placement_of(inspector, verdict, plan, ways[k][0]);
        /* What a sweep moves then stays where it is needed. */
        double cost = sp_cost_of(verdict, ways[k][0], ways[k][1], !k && is_sweep ? 0.25 : 1);
        if (cost < least)
            least = cost, placements->chosen = ways[k][0], placements->rank = ways[k][1];
    }
}

static void sp_renew_placements(sp_inspector *inspector, sp_verdict *verdict, const stayput_shared_loop *plan,
                                int keeps_chunks) {
    if (verdict->placements && (!sp_still_holds(&verdict->placements->read) ||
                                (keeps_chunks && verdict->placements->grain != verdict->cuts->size)))
        sp_forget_placements(verdict->placements), verdict->placements = NULL;
    if (!verdict->placements) {
        verdict->placements = sp_zeros(1, sizeof *verdict->placements);
        verdict->placements->grain = sp_find_grain(inspector, verdict, plan, keeps_chunks);
    }
}

int sp_is_lone_sweep(sp_inspector *inspector, sp_verdict *verdict, const stayput_shared_loop *plan) {
    if (verdict->cuts->passes > 1 || verdict->is_short)
        return 0;
    sp_renew_placements(inspector, verdict, plan, 0);
    const sp_areas *areas = &sp_placement_of(inspector, verdict, plan, SP_ON_ONE)->areas;
    const sp_area *longest = sp_main_area(areas->at, areas->at + areas->count);
    return longest && sp_size(longest->bytes) > SP_LONGEST_HALO &&
           2 * sp_size(longest->bytes) > sp_size(sp_find_object(sp_middle(longest)));
}

sp_placement *sp_place_call(sp_inspector *inspector, sp_verdict *verdict, const stayput_shared_loop *plan,
                            int keeps_chunks) {
    sp_renew_placements(inspector, verdict, plan, keeps_chunks);
    long calls = ++verdict->placements->calls;
    if (!(calls & (calls - 1)))
        sp_choose_placement(inspector, verdict, plan);
    sp_placement *chosen = sp_placement_of(inspector, verdict, plan, verdict->placements->chosen);
    return chosen->count ? chosen : NULL;
}
