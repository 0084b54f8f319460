#include "loops/dependences.h"

#include "include/shared_loops.h"
#include "loops/coverage.h"
#include "loops/ranges.h"
#include "loops/steps.h"
#include "loops/writes.h"

#include <stdlib.h>
#include <string.h>

void sp_ends_of_piece(const sp_chunking *cut, long piece, long *first, long *last) {
    *first = cut->first + piece * cut->size * cut->step;
    *last = cut->first + (stayput_min((piece + 1) * cut->size, cut->passes) - 1) * cut->step;
}

sp_range sp_range_of(const sp_chunking *cut, long first_piece, long last_piece) {
    long first, last, other;
    sp_ends_of_piece(cut, first_piece, &first, &other), sp_ends_of_piece(cut, last_piece, &other, &last);
    return (sp_range){stayput_min(first, last), stayput_max(first, last)};
}

void sp_set_counters(sp_inspector *inspector, sp_range outer, sp_range inner) {
    sp_set_counter(inspector, 0, outer);
    if (inspector->plan->wavefront)
        sp_set_counter(inspector, 1, inner);
}

/* A loop over records may count in their fields, and its passes then leave gaps for each other. */
static void sp_set_passes(sp_proof *proof, sp_range outer, sp_range inner) {
    sp_set_counters(proof->walk.inspector, outer, inner);
    proof->walk.inspector->steps[0] = labs(proof->cuts[0].step);
}

sp_range sp_whole_range(const sp_chunking *cut) { return sp_range_of(cut, 0, cut->pieces - 1); }

static void sp_walk_chunks(sp_proof *proof, stayput_tree tree) {
    sp_inspector *inspector = proof->walk.inspector;
    int is_wavefront = inspector->plan->wavefront && !proof->axis;
    sp_chunking rows = *proof->cuts;
    if (is_wavefront || sp_is_pass_by_pass(inspector, tree.around))
        rows.size = 1, rows.pieces = rows.passes;
    inspector->scans = tree.around == STAYPUT_EACH_IF_FINE;
    for (long row = 0; row < rows.pieces && !proof->has_failed && inspector->fuel > 0; row++)
        for (int strip = 0; strip < proof->cuts[1].pieces; strip++) {
            int chunk = proof->axis ? strip : (int)(row * rows.size / proof->cuts->size);
            proof->owner = is_wavefront ? (sp_owner){(int)row, strip} : (sp_owner){chunk, -chunk};
            sp_set_passes(proof, sp_range_of(&rows, row, row), sp_range_of(&proof->cuts[1], strip, strip));
            sp_walk_tree(&proof->walk, tree);
        }
    inspector->scans = 0;
}

static int sp_has_due_section(const sp_proof *proof, stayput_tree tree) {
    const stayput_step *steps = proof->walk.inspector->plan->steps + tree.first;
    for (int k = 0; k < tree.count; k++)
        if (steps[k].kind == STAYPUT_SECTION && sp_is_due(proof, steps[k].subject))
            return 1;
    return 0;
}

/* No other pointer may reach the original of a scratch array. */
static void sp_place_scratch(sp_proof *proof, const sp_privacy *copies) {
    const stayput_shared_loop *plan = proof->walk.inspector->plan;
    proof->owner = sp_everyone;
    for (int k = 0; k < plan->scratch_count; k++) {
        int number = plan->scratch[k].section;
        const stayput_section *section = number < 0 ? NULL : &plan->sections[number];
        sp_lattice touched = {.first = copies[k].touched.first,
                              .width = copies[k].touched.end - copies[k].touched.first};
        sp_range base = {(long)copies[k].original, (long)copies[k].original};
        if (section && touched.width > 0 && (section->is_write || proof->phase != SP_LISTING))
            proof->has_failed |= !!sp_place_lattice(proof, section, &touched, base, section->meets);
    }
}

void sp_run_phase(sp_proof *proof, int phase, const sp_privacy *copies) {
    sp_inspector *inspector = proof->walk.inspector;
    proof->phase = phase;
    for (int k = 0; k < SP_GROUPS && phase == SP_LISTING; k++)
        proof->groups[k].count = 0, proof->groups[k].is_unsorted = 0;
    sp_place_scratch(proof, copies);
    const stayput_shared_loop *plan = inspector->plan;
    for (const stayput_tree *tree = plan->trees; tree < plan->trees + plan->tree_count; tree++) {
        if (!sp_has_due_section(proof, *tree))
            continue;
        if (!proof->only) {
            sp_walk_chunks(proof, *tree);
        } else if (tree->around == STAYPUT_RANGE) {
            proof->owner = phase == SP_LISTING ? (sp_owner){0, 0} : sp_everyone;
            sp_set_passes(proof, proof->only[0], proof->only[1]);
            sp_walk_tree(&proof->walk, *tree);
        }
    }
    for (int k = 0; k < SP_GROUPS && phase == SP_LISTING && inspector->fuel > 0; k++)
        sp_put_in_order(&proof->groups[k]);
}

/* Finds the suspects among the sections, once the writes are listed. */
static void sp_screen(sp_proof *proof, const sp_privacy *copies) {
    const stayput_shared_loop *plan = proof->walk.inspector->plan;
    const sp_range *only = proof->only, whole[] = {sp_whole_range(&proof->cuts[0]), sp_whole_range(&proof->cuts[1])};
    memset(proof->suspects, 0, (size_t)plan->section_count * sizeof *proof->suspects);
    for (const stayput_tree *tree = plan->trees; tree < plan->trees + plan->tree_count; tree++)
        for (const stayput_step *step = plan->steps + tree->first;
             step < plan->steps + tree->first + tree->count; step++)
            if (step->kind == STAYPUT_SECTION && tree->around != STAYPUT_RANGE)
                proof->suspects[step->subject] = sp_groups_in_reach(proof, &plan->sections[step->subject]);
    proof->only = whole;
    sp_run_phase(proof, SP_SCREENING, copies);
    proof->only = only;
}

static int sp_move_alike(sp_inspector *inspector, const stayput_section *a, const stayput_section *b) {
    for (int k = 0; k < 2; k++) {
        if (a->moves[k] < 0 || b->moves[k] < 0)
            return 0;
        sp_range ours = sp_evaluate_in_doubt(inspector, a->moves[k]);
        sp_range theirs = sp_evaluate_in_doubt(inspector, b->moves[k]);
        if (!sp_is_point(ours) || !sp_is_point(theirs) || ours.lo != theirs.lo)
            return 0;
    }
    return 1;
}

/* Whether each suspect moves as the writes that it may meet do. Every write that happens is its own group's suspect. */
static int sp_all_move_alike(sp_proof *proof) {
    sp_inspector *inspector = proof->walk.inspector;
    const stayput_section *sections = inspector->plan->sections, *writes[SP_GROUPS] = {NULL};
    for (int k = 0; k < inspector->plan->section_count; k++)
        if (sections[k].is_write && proof->suspects[k] >> sections[k].group & 1)
            writes[sections[k].group] = &sections[k];
    for (int k = 0; k < inspector->plan->section_count; k++)
        for (unsigned long meets = proof->suspects[k]; meets; meets &= meets - 1) {
            const stayput_section *write = writes[__builtin_ctzl(meets)];
            if (!write || sections[k].is_stable || !sp_move_alike(inspector, &sections[k], write))
                return 0;
        }
    return 1;
}

/* Holds the writes of one corner against all passes that need not come after it, and likewise for the opposite one.
 * For free strips, those of each corner are held against all other columns. */
static void sp_hold_corners(sp_proof *proof, const sp_privacy *copies) {
    for (int corner = !proof->axis; corner < 3 + proof->axis && !proof->has_failed; corner++) {
        sp_range at_corner[2], others[2];
        for (int k = 0; k < 2; k++) {
            const sp_chunking *cut = &proof->cuts[k];
            int is_first = corner >> k & 1;
            long last = cut->first + (cut->passes - 1) * cut->step, from = is_first ? cut->first : last;
            long next = from + (k < proof->axis ? 0 : is_first ? cut->step : -cut->step);
            long to = is_first ? last : cut->first;
            at_corner[k] = (sp_range){from, from}, others[k] = (sp_range){stayput_min(next, to), stayput_max(next, to)};
        }
        proof->only = at_corner;
        sp_run_phase(proof, SP_LISTING, copies);
        proof->only = others;
        sp_run_phase(proof, SP_HOLDING, copies);
    }
    proof->only = NULL;
}

/* Likewise for the first two passes and the last two. The nearest others are taken one by one, which tells their
 * colour. */
static void sp_hold_colours(sp_proof *proof, const sp_privacy *copies) {
    enum { NEAR = 2 };
    const sp_chunking *cut = proof->cuts;
    for (long corner = 0; corner < 4; corner++) {
        long step = corner % 2 ? -cut->step : cut->step;
        long from = cut->first + (corner % 2 ? cut->passes - 1 : 0) * cut->step;
        for (long pass = corner / 2; pass < cut->passes && pass <= corner / 2 + NEAR + 1 && !proof->has_failed;
             pass++) {
            long first = from + pass * step, last = pass > corner / 2 + NEAR ? from + (cut->passes - 1) * step : first;
            const sp_range only[2] = {{stayput_min(first, last), stayput_max(first, last)}, {0, 0}};
            proof->only = only;
            sp_run_phase(proof, pass == corner / 2 ? SP_LISTING : SP_HOLDING, copies);
        }
    }
    proof->only = NULL;
}

static void sp_hold_chunks(sp_proof *proof, const sp_privacy *copies) {
    sp_run_phase(proof, SP_LISTING, copies);
    if (proof->walk.inspector->fuel <= 0)
        return;
    sp_screen(proof, copies);
    proof->has_failed = 0;
    sp_run_phase(proof, SP_HOLDING, copies);
}

void sp_set_level(sp_proof *proof, int level) {
    proof->level = level, proof->walk.inspector->is_fine = level > 0;
    proof->has_failed = 0, proof->could_refine = !level && proof->walk.inspector->plan->has_coarse_loops;
}

/* Gives each group that the proof has failed on its next modulus, and after the last none. Zero if none has changed. */
static int sp_fold_anew(sp_proof *proof, unsigned long *spent) {
    int has_changed = 0;
    for (unsigned long met = proof->met & ~*spent; met; met &= met - 1) {
        sp_group *group = &proof->groups[__builtin_ctzl(met)];
        has_changed |= group->fold || group->strides;
        group->fold = group->fold < group->strides ? group->fold + 1 : 0;
        *spent |= group->fold ? 0 : met & -met;
    }
    return has_changed;
}

/* Tries `hold` with folded addresses, and then ever more finely. */
static int sp_refine(sp_proof *proof, void (*hold)(sp_proof *, const sp_privacy *), const sp_privacy *copies) {
    unsigned long spent = 0;
    for (int k = 0; k < SP_GROUPS; k++)
        proof->groups[k].fold = 0;
    for (int level = 0;;) {
        sp_set_level(proof, level);
        proof->met = 0;
        hold(proof, copies);
        if (proof->walk.inspector->fuel <= 0 || !proof->has_failed)
            return proof->walk.inspector->fuel > 0;
        if (sp_fold_anew(proof, &spent))
            continue;
        if (!proof->could_refine)
            return 0;
        level++;
    }
}

static int sp_holds_by_corners(sp_proof *proof, const sp_privacy *copies) {
    const stayput_shared_loop *plan = proof->walk.inspector->plan;
    const sp_range whole[] = {sp_whole_range(&proof->cuts[0]), sp_whole_range(&proof->cuts[1])};
    for (int k = 0; k < plan->tree_count; k++)
        if (plan->trees[k].around != STAYPUT_RANGE)
            return 0;
    sp_set_level(proof, 0);
    proof->only = whole;
    proof->walk.inspector->has_negative_remainder = 0;
    sp_run_phase(proof, SP_LISTING, copies);
    sp_screen(proof, copies);
    proof->only = NULL;
    if (proof->walk.inspector->fuel <= 0 || proof->has_failed ||
        (plan->has_colours && proof->walk.inspector->has_negative_remainder))
        return 0;
    return sp_all_move_alike(proof) && sp_refine(proof, plan->has_colours ? sp_hold_colours : sp_hold_corners, copies);
}

int sp_are_independent(sp_inspector *inspector, const sp_chunking *cuts, int axis, const sp_privacy *copies,
                       int *level) {
    sp_proof proof;
    if (!sp_begin_proof(&proof, inspector, cuts))
        return 0;
    proof.axis = axis;
    int holds = sp_holds_by_corners(&proof, copies) || sp_refine(&proof, sp_hold_chunks, copies);
    *level = proof.level;
    sp_end_proof(&proof);
    return holds;
}
