#include "resident/footprints.h"

#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/clusters.h"
#include "loops/ranges.h"
#include "loops/steps.h"
#include "loops/writes.h"
#include "resident/heap.h"
#include "resident/maps.h"
#include "resident/regions.h"

#include <stdint.h>
#include <stdlib.h>

static void sp_note_area(sp_tracing *tracing, sp_area area) {
    enum { RECENT = 8 };
    sp_inspector *inspector = tracing->walk.inspector;
    uintptr_t gap = tracing->precision == SP_EXACT ? 0 : SP_LEAST_GAP;
    inspector->fuel -= 4;
    for (size_t k = tracing->found.count; k-- > 0 && k + RECENT >= tracing->found.count;) {
        sp_area *old = &tracing->found.at[k];
        if (old->is_write == area.is_write && old->bytes.first <= area.bytes.first &&
            area.bytes.first <= old->bytes.end + gap) {
            old->bytes.end = old->bytes.end > area.bytes.end ? old->bytes.end : area.bytes.end;
            old->is_filled &= area.is_filled;
            return;
        }
    }
    if (tracing->found.count >= SP_MOST_AREAS)
        inspector->fuel = 0;
    else if (sp_can_append(inspector, &tracing->found.at, tracing->found.count, &tracing->found.room, sizeof area))
        tracing->found.at[tracing->found.count++] = area;
}

/* A stride is spelled out if it leaves room for another rank's passes, which move the section by `shift` bytes. */
static void sp_note_lattice(sp_tracing *tracing, const sp_lattice *lattice, int rank, long at, long shift, long most,
                            sp_area like) {
    long stride = rank ? lattice->stride[rank - 1] : 0, count = rank ? lattice->count[rank - 1] : 0;
    if (rank && (tracing->precision == SP_EXACT ||
                 (stride > shift && stride >= sp_span_of(lattice, rank - 1) + SP_LEAST_GAP && count <= most))) {
        for (long k = 0; k < count && tracing->walk.inspector->fuel > 0; k++)
            sp_note_lattice(tracing, lattice, rank - 1, at + k * stride, shift, most / count, like);
        return;
    }
    like.bytes = (sp_extent){(uintptr_t)stayput_max(0, at), (uintptr_t)stayput_max(0, at + sp_span_of(lattice, rank))};
    like.is_filled &= !rank || stride <= 2 * (sp_span_of(lattice, rank - 1) + SP_PAGE);
    sp_note_area(tracing, like);
}

/* A subscript of which only its type is known reaches gigabytes past its object. */
static int sp_is_any_index(const sp_lattice *lattice, long base) {
    long span = sp_span_of(lattice, lattice->rank);
    return span >= INT32_MAX && span > 2 * sp_size(sp_find_object((uintptr_t)base)) && lattice->first < INT32_MIN / 2;
}

/* Whether the sums of a section lie at multiples of their length, as they do unless records are packed. */
static int sp_are_aligned(sp_inspector *inspector, const stayput_section *section, long base, long first) {
    unsigned long bytes = (unsigned long)sp_evaluate(inspector, section->bytes).hi;
    unsigned long bits = (unsigned long)(base | first) | sp_step_of(inspector, section->offset);
    const int *terms = inspector->plan->terms + 2 * section->terms;
    for (const int *term = terms; term < terms + 2 * section->term_count; term += 2) {
        sp_range stride = sp_evaluate(inspector, term[0]);
        bits |= sp_is_point(stride) ? (unsigned long)stride.lo * sp_step_of(inspector, term[1]) : 1;
    }
    unsigned long widest = (unsigned long)inspector->plan->widest_sum;
    while (widest > bytes)
        widest /= 2;
    return !(bits % widest);
}

static void sp_trace_lattice(sp_walk *walk, int number) {
    sp_tracing *tracing = (sp_tracing *)walk;
    sp_inspector *inspector = walk->inspector;
    const stayput_section *section = &inspector->plan->sections[number];
    sp_range base = sp_evaluate(inspector, section->base);
    sp_lattice lattice;
    /* A null pointer belongs to a path that is not taken. */
    if (sp_is_false(base) || !sp_lattice_of(inspector, section, &lattice))
        return;
    sp_area like = {.is_write = (char)section->is_write, .is_filled = !inspector->doubts && lattice.is_exact};
    sp_run_of_map region = sp_run_around(&sp_regions, (uintptr_t)base.lo);
    if (!sp_is_point(base) ||
        (tracing->is_at_sums && lattice.is_bounded && !sp_are_aligned(inspector, section, base.lo, lattice.first))) {
        tracing->is_foreign = 1;
    } else if (!lattice.is_bounded || sp_is_any_index(&lattice, base.lo)) {
        like.bytes = sp_find_object((uintptr_t)base.lo), tracing->is_vague = 1;
        /* A pointer of C's may lie past the end of its object, or before it, to count from one. The stack is mirrored
         * whole. */
        int is_sent = !like.is_write && (region.value == SP_CONSTANT || sp_is_in(sp_stack, (uintptr_t)base.lo));
        tracing->is_foreign |= !section->start || !(is_sent || sp_is_in(like.bytes, (uintptr_t)base.lo));
        sp_note_area(tracing, like);
    } else {
        long first = base.lo + lattice.first, last = first + sp_span_of(&lattice, lattice.rank) - 1;
        unsigned long least = like.is_write ? SP_MIRRORED : SP_CONSTANT;
        /* What lies outside the object of its base is never touched. */
        tracing->is_foreign |= (!section->start || region.value < least) &&
                               (sp_run_around(&sp_regions, (uintptr_t)first).value < least ||
                                sp_run_around(&sp_regions, (uintptr_t)last).value < least);
        sp_range moves = section->moves[0] < 0 ? sp_anything : sp_evaluate_in_doubt(inspector, section->moves[0]);
        long shift = 0;
        if (tracing->share)
            shift = sp_is_point(moves) ? sp_product(moves, (sp_range){tracing->share, tracing->share}).hi : STAYPUT_FAR;
        long most = tracing->share ? SP_MOST_SPELLED : SP_MOST_SPELLED_ALONE;
        sp_note_lattice(tracing, &lattice, lattice.rank, first, labs(shift), most, like);
    }
}

void sp_trace_section(sp_walk *walk, int number) {
    if (!((sp_tracing *)walk)->wants_only_writes || walk->inspector->plan->sections[number].is_write)
        sp_meet_in_clusters(walk, number, sp_trace_lattice);
}

static int sp_by_kind_and_address(const void *left, const void *right) {
    const sp_area *a = left, *b = right;
    if (a->is_write != b->is_write)
        return a->is_write - b->is_write;
    return (a->bytes.first > b->bytes.first) - (a->bytes.first < b->bytes.first);
}

/* Joins the areas that lie close together, parts them by region, and appends them to `to`. The gaps between the sums
 * that a piece owns belong to others, so it may not bridge those. */
static void sp_tidy_areas(sp_tracing *tracing, int owns_sums, sp_areas *to) {
    sp_area *areas = tracing->found.at, *end = areas + tracing->found.count;
    if (areas)
        qsort(areas, tracing->found.count, sizeof *areas, sp_by_kind_and_address);
    for (sp_area *area = areas, *next = areas; area < end; area = next) {
        for (next++; next < end && next->is_write == area->is_write; next++) {
            long gap = 0;
            if (tracing->precision != SP_EXACT && !(owns_sums && area->is_write)) {
                long shorter = stayput_min(sp_size(area->bytes), sp_size(next->bytes));
                gap = stayput_max(SP_LEAST_GAP, stayput_min(shorter / 8, 4 * SP_PAGE));
            }
            if (next->bytes.first > area->bytes.end + (uintptr_t)gap)
                break;
            area->bytes.end = area->bytes.end > next->bytes.end ? area->bytes.end : next->bytes.end;
            area->is_filled &= next->is_filled;
        }
        SP_EACH_RUN(region, &sp_regions, area->bytes)
            if (region.value >= SP_MIRRORED)
                SP_APPEND(*to, ((sp_area){region.bytes, area->is_write, region.value == SP_RESIDENT, area->is_filled}));
    }
    tracing->found.count = 0;
}

static void sp_trace_trees(sp_tracing *tracing, sp_chunking cut, int first, int count) {
    sp_inspector *inspector = tracing->walk.inspector;
    inspector->is_fine = tracing->precision > SP_COARSE;
    if (inspector->plan->wavefront)
        sp_set_counter(inspector, 1, tracing->strip);
    sp_walk_footprints(&tracing->walk, cut, inspector->plan->trees + inspector->plan->tree_count + first, count,
                       &tracing->is_foreign);
}

void sp_trace_scatters(sp_tracing *tracing, sp_chunking cut, sp_areas *to) {
    tracing->is_at_sums = 1;
    sp_trace_trees(tracing, cut, 0, tracing->walk.inspector->plan->scatter_count);
    tracing->is_at_sums = 0;
    /* A section may reach into another array, but no sum may have two owners. */
    uintptr_t spare = (uintptr_t)tracing->walk.inspector->plan->widest_sum - 1;
    for (sp_area *area = tracing->found.at; area < tracing->found.at + tracing->found.count; area++)
        area->bytes = (sp_extent){area->bytes.first & ~spare, (area->bytes.end + spare) & ~spare};
    sp_tidy_areas(tracing, 0, to);
}

void sp_trace_passes(sp_tracing *tracing, sp_chunking cut, const sp_extents *owned, sp_areas *to) {
    const stayput_shared_loop *plan = tracing->walk.inspector->plan;
    sp_trace_trees(tracing, cut, plan->scatter_count, plan->footprint_count);
    for (size_t k = 0; owned && k < owned->count; k++)
        SP_APPEND(tracing->found, ((sp_area){.bytes = owned->at[k], .is_write = 1}));
    sp_tidy_areas(tracing, owned && owned->count, to);
}
