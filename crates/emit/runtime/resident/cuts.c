#include "resident/cuts.h"

#include "core/machine.h"
#include "core/support.h"
#include "loops/steps.h"
#include "mpi/context.h"
#include "mpi/sums.h"
#include "resident/directory.h"
#include "resident/heap.h"
#include "resident/regions.h"

#include <math.h>
#include <stdlib.h>

int sp_rank_of_piece(const sp_verdict *verdict, int count, int piece) {
    return sp_rank_in_lineup(&(sp_lineup){piece, count, sp_mpi.size, verdict->cuts[0].step < 0}, piece);
}

const sp_area *sp_main_area(const sp_area *first, const sp_area *end) {
    const sp_area *best = NULL;
    for (const sp_area *area = first; area < end; area++)
        if (area->is_resident &&
            (!best || area->is_write > best->is_write || sp_size(area->bytes) > sp_size(best->bytes)))
            best = area;
    return best;
}

uintptr_t sp_middle(const sp_area *area) { return area->bytes.first + (uintptr_t)sp_size(area->bytes) / 2; }

int sp_owner_of_area(const sp_area *area) {
    return area ? (int)sp_holders_of(sp_run_around(&sp_directory, sp_middle(area))).owner : 0;
}

/* Empty if it touches nothing that is resident. */
static sp_area sp_main_area_of_pass(sp_tracing *tracing, const sp_chunking *cut, long pass) {
    sp_areas areas = {0};
    sp_trace_passes(tracing, sp_part_of(cut, pass, 1), NULL, &areas);
    const sp_area *longest = sp_main_area(areas.at, areas.at + areas.count);
    sp_area found = longest ? *longest : (sp_area){.is_write = 0};
    return free(areas.at), found;
}

/* The ghost cells at the start of a row or a plane go with its middle. */
static int sp_owner_of_pass(sp_tracing *tracing, const sp_chunking *cut, long pass) {
    sp_area area = sp_main_area_of_pass(tracing, cut, pass);
    sp_area next = sp_main_area_of_pass(tracing, cut, pass ? pass - 1 : 1);
    long stride = labs((long)(next.bytes.first - area.bytes.first));
    if (stride > 4 * sp_size(area.bytes) && sp_is_in(sp_find_object(area.bytes.first), next.bytes.first))
        area.bytes.end = area.bytes.first + (uintptr_t)stride;
    return sp_owner_of_area(&area);
}

/* The first pass of a piece. It is where the data changes its owner, if that is near an even cut. */
static long sp_find_cut(sp_tracing *tracing, const sp_verdict *verdict, long grain, int count, int piece) {
    const sp_chunking *cut = verdict->cuts;
    long grains = sp_ceiling(cut->passes, grain), even = (grains * piece + count / 2) / count, share = grains / count;
    long reach = stayput_min(stayput_max(2, share / 16), (share - 1) / 2);
    long before = even - reach - 1;
    long after = even + reach;
    int earlier = sp_rank_of_piece(verdict, count, piece - 1), later = sp_rank_of_piece(verdict, count, piece);
    if (!reach || sp_owner_of_pass(tracing, cut, before * grain) != earlier ||
        sp_owner_of_pass(tracing, cut, after * grain) != later)
        return even * grain;
    while (after - before > 1) {
        long middle = (before + after) / 2;
        if (sp_owner_of_pass(tracing, cut, middle * grain) == later)
            after = middle;
        else
            before = middle;
    }
    return after * grain;
}

/* Moves the cuts so that the pieces have equal work, if that saves more than it costs to move the rows that change
 * hands. */
static void sp_balance_cuts(sp_tracing *tracing, sp_placement *placement, const sp_verdict *verdict, long grain) {
    enum { FOR_A_PIECE = 64, LEAST_SAMPLES = 2048, TRIPS = 2 };
    sp_inspector *inspector = tracing->walk.inspector;
    const sp_chunking *cut = verdict->cuts;
    long count = placement->piece_room, grains = sp_ceiling(cut->passes, grain);
    if (count < 2 || verdict->work < SP_LEAST_UNEVEN_WORK || grains < 4 * count ||
        (sp_work_at(inspector, 0.2) == verdict->work && sp_work_at(inspector, 0.8) == verdict->work))
        return;
    long samples = stayput_min(cut->passes, stayput_max(LEAST_SAMPLES, FOR_A_PIECE * count));
    long *firsts = sp_zeros((size_t)count + 1, sizeof *firsts);
    double *before = sp_zeros((size_t)samples + 1, sizeof *before), longest = 0, moved = 0;
    for (long k = 0; k < samples; k++) {
        double part = ((double)k + 0.5) / (double)samples;
        before[k + 1] = before[k] + sp_work_at(inspector, cut->step > 0 ? part : 1 - part) / (double)samples;
    }
    for (long piece = 0, k = 0; piece < count; piece++) {
        const sp_portion *even = &placement->pieces[piece];
        while (before[k] < before[samples] * (double)piece / (double)count)
            k++;
        long balanced = (long)((double)k / (double)samples * (double)grains);
        firsts[piece] = piece ? stayput_min(stayput_max(firsts[piece - 1] + 1, balanced), grains - count + piece) : 0;
        double per_pass = (double)samples / (double)cut->passes;
        long first_sample = (long)((double)even->first_pass * per_pass);
        long last_sample = (long)((double)(even->first_pass + even->passes - 1) * per_pass);
        longest = fmax(longest, before[last_sample] - before[first_sample]);
        moved = fmax(moved, (double)stayput_min(labs(firsts[piece] * grain - even->first_pass), even->passes));
    }
    double saved = (longest - before[samples] / (double)count) / sp_mpi.most_threads;
    sp_area row = sp_main_area_of_pass(tracing, cut, cut->passes / 2);
    int pays = saved > longest / sp_mpi.most_threads / 8 &&
               saved > TRIPS * moved * (double)sp_size(row.bytes) * sp_machine.byte;
    for (long k = 0; pays && k < count; k++) {
        placement->pieces[k].first_pass = firsts[k] * grain;
        placement->pieces[k].passes = (k + 1 < count ? firsts[k + 1] * grain : cut->passes) - firsts[k] * grain;
    }
    free(firsts), free(before);
}

void sp_cut_pieces(sp_tracing *tracing, sp_placement *placement, const sp_verdict *verdict, long grain) {
    for (int count = placement->piece_room, k = count - 1; k >= 0; k--) {
        sp_portion *piece = &placement->pieces[k];
        piece->first_pass = k ? sp_find_cut(tracing, verdict, grain, count, k) : 0;
        piece->passes = (k + 1 < count ? piece[1].first_pass : verdict->cuts->passes) - piece->first_pass;
    }
    sp_balance_cuts(tracing, placement, verdict, grain);
}
