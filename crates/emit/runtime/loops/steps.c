#include "loops/steps.h"

#include "include/shared_loops.h"
#include "loops/ranges.h"

#include <stdlib.h>
#include <string.h>

/* The passes that a loop is taken to make if its bounds are not known. */
enum { SP_GUESSED_PASSES = 8 };

long sp_span_of(const sp_lattice *lattice, int rank) {
    long span = lattice->width;
    for (int k = 0; k < rank; k++)
        span += lattice->stride[k] * (lattice->count[k] - 1);
    return span;
}

static void sp_add_stride(sp_lattice *lattice, long stride, long count) {
    int k = lattice->rank++;
    for (; k && lattice->stride[k - 1] > stride; k--)
        lattice->stride[k] = lattice->stride[k - 1], lattice->count[k] = lattice->count[k - 1];
    lattice->stride[k] = stride, lattice->count[k] = count;
}

int sp_lattice_of(sp_inspector *inspector, const stayput_section *section, sp_lattice *lattice) {
    sp_range fixed = sp_evaluate(inspector, section->offset);
    sp_range bytes = sp_evaluate(inspector, section->bytes);
    sp_range strided = {0, 0};
    if (bytes.hi <= 0)
        return 0;
    lattice->rank = 0;
    const int *terms = inspector->plan->terms + 2 * section->terms, *end = terms + 2 * section->term_count;
    for (const int *term = terms; term < end; term += 2) {
        sp_range stride = sp_evaluate(inspector, term[0]);
        sp_range range = sp_evaluate(inspector, term[1]);
        sp_range offsets = sp_product(stride, range);
        if (sp_is_point(offsets) || !sp_is_point(stride) || !sp_is_bounded(offsets) ||
            lattice->rank == SP_MOST_STRIDES) {
            fixed = sp_sum(fixed, offsets);
        } else {
            strided = sp_sum(strided, offsets);
            const stayput_node *node = &inspector->plan->nodes[term[1]];
            long step = node->op == STAYPUT_COUNTER ? inspector->steps[node->nest] : 1;
            sp_add_stride(lattice, labs(stride.lo) * step, (range.hi - range.lo) / step + 1);
        }
    }
    sp_range whole = sp_sum(sp_sum(fixed, strided), (sp_range){0, bytes.hi});
    lattice->first = whole.lo;
    lattice->is_exact = sp_is_point(fixed) && sp_is_point(bytes);
    if (!(lattice->is_bounded = sp_is_bounded(whole))) {
        lattice->width = whole.hi - whole.lo, lattice->rank = lattice->is_exact = 0;
        return 1;
    }
    lattice->width = fixed.hi - fixed.lo + bytes.hi;
    int dense = 0;
    while (dense < lattice->rank && lattice->stride[dense] <= lattice->width)
        lattice->width += lattice->stride[dense] * (lattice->count[dense] - 1), dense++;
    lattice->rank -= dense;
    for (int k = 0; k < lattice->rank; k++)
        lattice->stride[k] = lattice->stride[k + dense], lattice->count[k] = lattice->count[k + dense];
    return 1;
}

long sp_passes(sp_inspector *inspector, const stayput_nest *nest, long *step, sp_range *range) {
    *range = sp_anything, *step = 0;
    if (nest->first < 0)
        return -1;
    sp_range first = sp_evaluate(inspector, nest->first);
    sp_range last = sp_evaluate(inspector, nest->last);
    sp_range by = sp_evaluate(inspector, nest->step);
    if (!sp_is_true(by))
        return -1;
    *range = by.lo > 0 ? (sp_range){first.lo, last.hi} : (sp_range){last.lo, first.hi};
    if (range->lo > range->hi)
        return 0;
    if (!sp_is_point(first) || !sp_is_point(last) || !sp_is_point(by))
        return -1;
    long passes = (last.lo - first.lo) / (*step = by.lo) + 1;
    *range = sp_either(first, sp_sum(first, (sp_range){(passes - 1) * *step, (passes - 1) * *step}));
    return passes;
}

static void sp_walk_steps(sp_walk *walk, const stayput_step *first, int count);

static size_t sp_begin_doubt(sp_walk *walk) {
    walk->inspector->doubts++;
    return walk->doubt ? walk->doubt(walk) : 0;
}

static void sp_end_doubt(sp_walk *walk, size_t mark) {
    walk->inspector->doubts--;
    if (walk->undo)
        walk->undo(walk, mark);
}

static void sp_walk_within(sp_walk *walk, const stayput_step *step, int is_certain) {
    size_t mark = is_certain ? 0 : sp_begin_doubt(walk);
    sp_walk_steps(walk, step + 1, step->length);
    if (!is_certain)
        sp_end_doubt(walk, mark);
}

/* Sets what a loop carries to its first values (0) or its next ones (1). */
static void sp_carry(sp_inspector *inspector, const stayput_nest *nest, int which) {
    sp_range *now = inspector->carried + nest->carried, *next = now + inspector->plan->carried_count;
    for (int k = 0; k < nest->carried_count; k++)
        next[k] = sp_evaluate_in_doubt(inspector, inspector->plan->carried[2 * (nest->carried + k) + which]);
    memcpy(now, next, (size_t)nest->carried_count * sizeof *now);
}

/* One pass stands for all. The counter takes every `by`th value of `range`. */
static void sp_walk_whole(sp_walk *walk, const stayput_step *step, sp_range range, long by, int is_certain) {
    sp_inspector *inspector = walk->inspector;
    const stayput_nest *nest = &inspector->plan->nests[step->subject];
    for (int k = 0; k < nest->carried_count; k++)
        inspector->carried[nest->carried + k] = sp_anything;
    sp_set_counter(inspector, step->subject, range);
    inspector->steps[step->subject] = by;
    sp_walk_within(walk, step, is_certain);
}

static void sp_walk_each(sp_walk *walk, const stayput_step *step, long passes, long by, sp_range range) {
    sp_inspector *inspector = walk->inspector;
    const stayput_nest *nest = &inspector->plan->nests[step->subject];
    int is_certain = 1;
    size_t mark = 0;
    sp_carry(inspector, nest, 0);
    for (long k = 0, at = by > 0 ? range.lo : range.hi; k != passes && inspector->fuel-- > 0; k++, at += by) {
        sp_set_counter(inspector, step->subject, passes < 0 ? sp_anything : (sp_range){at, at});
        sp_walk_steps(walk, step + 1, step->length);
        sp_range exit = nest->exit < 0 ? (sp_range){0, 0} : sp_evaluate_in_doubt(inspector, nest->exit);
        if (sp_is_true(exit))
            break;
        if (!sp_is_false(exit) && passes < 0) {
            sp_walk_whole(walk, step, sp_anything, 1, 0);
            break;
        }
        if (!sp_is_false(exit) && is_certain)
            is_certain = 0, mark = sp_begin_doubt(walk);
        sp_carry(inspector, nest, 1);
    }
    if (!is_certain)
        sp_end_doubt(walk, mark);
}

int sp_is_pass_by_pass(const sp_inspector *inspector, int kind) {
    return kind == STAYPUT_EACH || (kind == STAYPUT_EACH_IF_FINE && inspector->is_fine);
}

static void sp_walk_loop(sp_walk *walk, const stayput_step *step) {
    const stayput_nest *nest = &walk->inspector->plan->nests[step->subject];
    sp_range range;
    long by, passes = sp_passes(walk->inspector, nest, &by, &range);
    if (!passes)
        return;
    if (!walk->meet) {
        double weight = walk->weight;
        long middle = 0;
        if (passes >= 0) {
            long shift = step->subject ? 0 : (long)(walk->off_middle * (double)(passes - 1));
            middle = range.lo + (passes / 2 + shift) * labs(by);
        }
        walk->has_guessed |= passes < 0;
        walk->weight *= passes < 0 ? SP_GUESSED_PASSES : (double)passes / (nest->exit < 0 ? 1 : 2);
        sp_walk_whole(walk, step, passes < 0 ? range : (sp_range){middle, middle}, 1, passes > 0 && nest->exit < 0);
        walk->weight = weight;
    } else if (sp_is_pass_by_pass(walk->inspector, step->kind) &&
               (passes > 0 || (nest->first < 0 && nest->exit >= 0))) {
        sp_walk_each(walk, step, passes, by, range);
    } else {
        int scans = walk->inspector->scans;
        walk->inspector->scans |= step->kind == STAYPUT_EACH_IF_FINE;
        long stride = passes > 0 && walk->inspector->plan->has_colours ? labs(by) : 1;
        sp_walk_whole(walk, step, range, stride, passes > 0 && nest->exit < 0);
        walk->inspector->scans = scans;
    }
}

static void sp_walk_steps(sp_walk *walk, const stayput_step *first, int count) {
    sp_inspector *inspector = walk->inspector;
    for (const stayput_step *step = first; step < first + count && inspector->fuel-- > 0; step += 1 + step->length) {
        if (step->kind == STAYPUT_SECTION) {
            walk->meet(walk, step->subject);
        } else if (step->kind == STAYPUT_CYCLES) {
            walk->cycles += walk->weight * step->subject;
        } else if (step->kind >= STAYPUT_RANGE) {
            sp_walk_loop(walk, step);
        } else {
            sp_range condition = sp_evaluate(inspector, step->subject);
            int holds = sp_is_true(condition), fails = sp_is_false(condition);
            if (step->kind == STAYPUT_IF ? !fails : !holds)
                sp_walk_within(walk, step, holds || fails);
        }
    }
}

void sp_walk_tree(sp_walk *walk, stayput_tree tree) {
    sp_walk_steps(walk, walk->inspector->plan->steps + tree.first, tree.count);
}

double sp_work_at(sp_inspector *inspector, double part) {
    sp_walk walk = {.inspector = inspector, .weight = 1, .off_middle = part - 0.5};
    sp_walk_tree(&walk, inspector->plan->work);
    return walk.cycles;
}
