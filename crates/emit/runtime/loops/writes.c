#include "loops/writes.h"

#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/steps.h"

#include <stdlib.h>

static int sp_are_unordered(sp_owner a, sp_owner b) {
    return a.row < 0 || b.row < 0 || (long)(a.row - b.row) * (a.column - b.column) < 0;
}

static void sp_list_writes(sp_proof *proof, sp_group *group, const sp_lattice *lattice, int rank, long at) {
    sp_inspector *inspector = proof->walk.inspector;
    if (rank > 0 && rank > lattice->rank - proof->level + inspector->plan->has_coarse_loops) {
        for (long k = 0; k < lattice->count[rank - 1] && inspector->fuel > 0; k++)
            sp_list_writes(proof, group, lattice, rank - 1, at + k * lattice->stride[rank - 1]);
        return;
    }
    sp_written written = {at, at + sp_span_of(lattice, rank), 0, proof->owner};
    sp_written *last = group->count ? &group->at[group->count - 1] : NULL;
    proof->could_refine |= rank > 0;
    inspector->fuel -= 8;
    if (last && last->owner.row == written.owner.row && last->owner.column == written.owner.column &&
        last->first <= at && at <= last->end) {
        last->end = stayput_max(last->end, written.end);
        return;
    }
    group->is_unsorted |= last && last->first > at;
    if (group->count >= SP_MOST_INTERVALS)
        inspector->fuel = 0;
    else if (sp_can_append(inspector, &group->at, group->count, &group->room, sizeof written))
        group->at[group->count++] = written;
}

static int sp_meets_writes(sp_proof *proof, const sp_group *group, long first, long end) {
    size_t lo = 0, hi = group->count;
    if (!hi || end <= group->at[0].first || first >= group->at[hi - 1].reach)
        return 0;
    while (lo < hi)
        if (group->at[(lo + hi) / 2].first < end)
            lo = (lo + hi) / 2 + 1;
        else
            hi = (lo + hi) / 2;
    for (proof->walk.inspector->fuel -= 2; lo-- > 0 && group->at[lo].reach > first; proof->walk.inspector->fuel--)
        if (group->at[lo].end > first && sp_are_unordered(group->at[lo].owner, proof->owner))
            return 1;
    return 0;
}

static int sp_lattice_meets(sp_proof *proof, const sp_group *group, sp_lattice *lattice, int rank, long at) {
    if (!sp_meets_writes(proof, group, at, at + sp_span_of(lattice, rank)))
        return 0;
    while (rank && lattice->count[rank - 1] == 1)
        rank--;
    if (!rank || proof->phase == SP_SCREENING || proof->walk.inspector->fuel <= 0)
        return 1;
    long *count = &lattice->count[rank - 1], whole = *count, half = *count = whole / 2;
    int meets = sp_lattice_meets(proof, group, lattice, rank, at);
    *count = whole - half;
    meets = meets || sp_lattice_meets(proof, group, lattice, rank, at + half * lattice->stride[rank - 1]);
    *count = whole;
    return meets;
}

/* One interval that holds the lattice, modulo the group's modulus. Gives its first byte. */
static long sp_fold(const sp_group *group, const sp_lattice *lattice, long at, sp_lattice *folded) {
    *folded = (sp_lattice){.width = lattice->width};
    for (int k = 0; k < lattice->rank; k++)
        folded->width += lattice->stride[k] % group->modulus * (lattice->count[k] - 1);
    return (at % group->modulus + group->modulus) % group->modulus;
}

static void sp_list_lattice(sp_proof *proof, sp_group *group, const sp_lattice *lattice, long at) {
    sp_range hull = {at, at + sp_span_of(lattice, lattice->rank)};
    sp_lattice folded;
    if (!group->count) {
        group->hull = hull, group->strides = lattice->rank;
        group->modulus = group->fold && group->fold <= lattice->rank ? lattice->stride[lattice->rank - group->fold] : 0;
    }
    group->hull = sp_either(group->hull, hull);
    if (group->modulus)
        at = sp_fold(group, lattice, at, &folded), lattice = &folded;
    sp_list_writes(proof, group, lattice, lattice->rank, at);
}

/* Two folded intervals begin less than a modulus apart, so if their bytes meet at all, they do within one turn. */
static int sp_meets_group(sp_proof *proof, const sp_group *group, sp_lattice *lattice, long at) {
    sp_lattice folded;
    if (!group->count || at >= group->hull.hi || at + sp_span_of(lattice, lattice->rank) <= group->hull.lo)
        return 0;
    if (!group->modulus)
        return sp_lattice_meets(proof, group, lattice, lattice->rank, at);
    at = sp_fold(group, lattice, at, &folded);
    for (long turn = at - group->modulus; turn <= at + group->modulus; turn += group->modulus)
        if (sp_meets_writes(proof, group, turn, turn + folded.width))
            return 1;
    return 0;
}

/* The object that a section lies in, if its base is the start of that; otherwise zero. A base that varies would leave a
 * reading for each of its values. */
static long sp_start_of(sp_inspector *inspector, const stayput_section *section, sp_range base) {
    int is_fixed = inspector->plan->nodes[section->base].nest < 0;
    if (!sp_is_point(base))
        return 0;
    return section->start || (is_fixed && sp_is_block(inspector, section->base, base.lo)) ? base.lo : 0;
}

unsigned long sp_groups_in_reach(sp_proof *proof, const stayput_section *section) {
    sp_inspector *inspector = proof->walk.inspector;
    unsigned long meets = section->meets;
    if (inspector->plan->nodes[section->base].nest >= 0)
        return meets;
    long start = sp_start_of(inspector, section, sp_evaluate_in_doubt(inspector, section->base));
    for (int k = 0; k < SP_GROUPS; k++)
        if (!proof->groups[k].count || (start && proof->groups[k].start && proof->groups[k].start != start))
            meets &= ~(1UL << k);
    return meets;
}

unsigned long sp_place_lattice(sp_proof *proof, const stayput_section *section, sp_lattice *lattice, sp_range base,
                               unsigned long meets) {
    long start = sp_start_of(proof->walk.inspector, section, base), at = base.lo + lattice->first;
    unsigned long met = 0;
    if (!sp_is_point(base))
        *lattice = (sp_lattice){.width = sp_span_of(lattice, lattice->rank) + base.hi - base.lo};
    if (proof->phase == SP_LISTING) {
        sp_group *group = &proof->groups[section->group];
        group->start = !group->count || group->start == start ? start : 0;
        sp_list_lattice(proof, group, lattice, at);
        return 0;
    }
    for (; meets; meets &= meets - 1) {
        const sp_group *group = &proof->groups[__builtin_ctzl(meets)];
        if ((!start || !group->start || start == group->start) && sp_meets_group(proof, group, lattice, at))
            met |= meets & -meets;
    }
    proof->met |= proof->phase == SP_HOLDING ? met : 0;
    return met;
}

int sp_is_due(const sp_proof *proof, int number) {
    const stayput_section *section = &proof->walk.inspector->plan->sections[number];
    return proof->phase == SP_LISTING ? section->is_write : proof->phase == SP_SCREENING || proof->suspects[number];
}

static void sp_meet_section(sp_walk *walk, int number) {
    sp_proof *proof = (sp_proof *)walk;
    const stayput_section *section = &walk->inspector->plan->sections[number];
    sp_lattice lattice;
    if (!sp_is_due(proof, number) || proof->has_failed || !sp_lattice_of(walk->inspector, section, &lattice))
        return;
    sp_owner owner = proof->owner;
    proof->owner = section->is_stable ? sp_everyone : owner;
    unsigned long meets = proof->phase == SP_HOLDING ? proof->suspects[number] : section->meets;
    meets = sp_place_lattice(proof, section, &lattice, sp_evaluate(walk->inspector, section->base), meets);
    proof->suspects[number] |= meets;
    proof->has_failed = meets && proof->phase == SP_HOLDING;
    proof->owner = owner;
}

static int sp_by_first(const void *a, const void *b) {
    long left = ((const sp_written *)a)->first, right = ((const sp_written *)b)->first;
    return (left > right) - (left < right);
}

void sp_put_in_order(sp_group *group) {
    if (group->is_unsorted)
        qsort(group->at, group->count, sizeof *group->at, sp_by_first);
    for (size_t k = 0; k < group->count; k++)
        group->at[k].reach = stayput_max(group->at[k].end, k ? group->at[k - 1].reach : -STAYPUT_FAR);
}

int sp_begin_proof(sp_proof *proof, sp_inspector *inspector, const sp_chunking *cuts) {
    *proof = (sp_proof){.walk = {.inspector = inspector, .meet = sp_meet_section}, .cuts = cuts};
    return !!(proof->suspects = calloc((size_t)inspector->plan->section_count + 1, sizeof *proof->suspects));
}

void sp_end_proof(sp_proof *proof) {
    for (int k = 0; k < SP_GROUPS; k++)
        free(proof->groups[k].at);
    free(proof->suspects);
}

sp_chunking sp_part_of(const sp_chunking *cut, long first_pass, long passes) {
    return (sp_chunking){cut->first + first_pass * cut->step, cut->step, passes, cut->size,
                         sp_ceiling(passes, cut->size)};
}
