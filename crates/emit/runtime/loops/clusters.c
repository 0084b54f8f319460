#include "loops/clusters.h"

#include "include/shared_loops.h"
#include "loops/dependences.h"
#include "loops/ranges.h"

#include <stdlib.h>
#include <string.h>

/* The range of an index is cut into at most so many cells. A range of fewer bytes than the last is left whole. */
enum { SP_CELLS = 1 << 15, SP_MOST_CLUSTERS = 128, SP_LEAST_PARTED = 1024 };

void sp_walk_footprints(sp_walk *walk, sp_chunking cut, const stayput_tree *trees, int count, const int *is_lost) {
    sp_inspector *inspector = walk->inspector;
    inspector->is_tracing = 1;
    for (const stayput_tree *tree = trees; tree < trees + count; tree++) {
        cut.size = sp_is_pass_by_pass(inspector, tree->around) ? 1 : cut.passes;
        inspector->scans = tree->around == STAYPUT_EACH_IF_FINE;
        for (long piece = 0; piece * cut.size < cut.passes && inspector->fuel > 0 && !*is_lost; piece++) {
            sp_set_counter(inspector, 0, sp_range_of(&cut, piece, piece));
            sp_walk_tree(walk, *tree);
        }
    }
    inspector->scans = inspector->is_tracing = 0;
}

/* A stack of lists of clusters. Each function below pushes one list, which holds all values of a node. */
typedef struct {
    sp_inspector *inspector;
    int count, visits;
    sp_range at[4 * SP_MOST_CLUSTERS];
} sp_clustering;

/* A visit begins below half of the stack and pushes at most a quarter and one; each later one pushes a single range. */
enum { SP_MOST_VISITS = 60 };

/* Gaps are bridged until few enough clusters are left. Among many elements of few bytes each, so are the shortest. */
static void sp_cluster_elements(sp_clustering *all, const sp_memo *load, long bytes, long unit) {
    enum { LEAST_ROW = 256 };
    unsigned char is_taken[SP_CELLS];
    unsigned long width = (unsigned long)(load->value.hi - load->value.lo);
    long elements = (load->scanned.hi - load->scanned.lo) / bytes + 1;
    if (elements == 1 || (unit < LEAST_ROW && elements < LEAST_ROW))
        return;
    int shift = unit < LEAST_ROW ? 2 : 0;
    while (width >> shift >= (unsigned long)(unit < LEAST_ROW ? stayput_min(SP_CELLS, elements) : SP_CELLS))
        shift++;
    long cells = (long)(width >> shift) + 1;
    all->inspector->fuel -= cells / 16;
    memset(is_taken, 0, (size_t)cells);
    for (long at = load->scanned.lo; at <= load->scanned.hi; at += bytes) {
        unsigned long above = (unsigned long)sp_integer_at((const char *)at, bytes) - (unsigned long)load->value.lo;
        if (above > width) /* it has no sign */
            return;
        is_taken[above >> shift] = 1;
    }
    sp_range *clusters = all->at + all->count;
    int count = SP_MOST_CLUSTERS + 1;
    for (long bridged = 1; count > SP_MOST_CLUSTERS; bridged *= 2) {
        count = 0;
        for (long cell = 0, last = 0; cell < cells && count <= SP_MOST_CLUSTERS; cell++) {
            if (!is_taken[cell])
                continue;
            if (!count || cell - last > bridged)
                clusters[count++].lo = load->value.lo + (cell << shift);
            clusters[count - 1].hi = stayput_min(load->value.hi, load->value.lo + ((cell + 1) << shift) - 1);
            last = cell;
        }
    }
    all->count += count;
}

/* The last value before the result jumps back, if the operation takes a remainder; otherwise the range's end. */
static long sp_last_before_jump(int op, sp_range a, sp_range b) {
    long period = op == STAYPUT_REMAINDER ? b.lo : op == STAYPUT_AND ? b.lo + 1 : 0;
    if (period <= 0 || !sp_is_point(b) || !sp_is_bounded(a))
        return a.hi;
    long last = op == STAYPUT_AND ? a.lo | b.lo : a.lo / period * period + (a.lo <= -period ? 0 : period - 1);
    return stayput_min(last, a.hi);
}

static void sp_cluster_node(sp_clustering *all, int number, long unit);

static void sp_cluster_operation(sp_clustering *all, const stayput_node *node, long unit) {
    sp_inspector *inspector = all->inspector;
    int is_unary = node->op == STAYPUT_WRAP, first = all->count;
    int is_swapped = (node->op == STAYPUT_MULTIPLY || node->op == STAYPUT_AND) &&
                     sp_is_point(sp_evaluate(inspector, node->a));
    int left = is_swapped ? node->b : node->a, right = is_swapped ? node->a : node->b;
    if (node->op == STAYPUT_MULTIPLY)
        unit = labs(sp_product((sp_range){unit, unit}, sp_evaluate(inspector, right)).hi);
    sp_cluster_node(all, left, unit);
    int middle = all->count;
    if (is_unary)
        all->at[all->count++] = sp_anything;
    else
        sp_cluster_node(all, right, unit);
    int end = all->count, pairs = (middle - first) * (end - middle);
    int results = node->op == STAYPUT_REMAINDER || node->op == STAYPUT_AND ? 2 * pairs : pairs;
    for (int k = 0; k < pairs && results <= SP_MOST_CLUSTERS && end + results <= 3 * SP_MOST_CLUSTERS; k++) {
        sp_range a = all->at[first + k / (end - middle)], b = all->at[middle + k % (end - middle)];
        long last = sp_last_before_jump(node->op, a, b);
        all->at[all->count++] = sp_operate(node, (sp_range){a.lo, last}, b);
        if (last < a.hi)
            all->at[all->count++] = sp_operate(node, (sp_range){last + 1, a.hi}, b);
    }
    memmove(all->at + first, all->at + end, (size_t)(all->count - end) * sizeof *all->at);
    all->count -= end - first;
}

static int sp_by_least_value(const void *left, const void *right) {
    const sp_range *a = left, *b = right;
    return (a->lo > b->lo) - (a->lo < b->lo);
}

/* Keeps what lies within `whole` of the list that begins at `first`, and joins neighbours. It is `whole` if that leaves
 * nothing. */
static void sp_tidy_clusters(sp_clustering *all, int first, sp_range whole) {
    int end = all->count;
    if (end - first > 1)
        qsort(all->at + first, (size_t)(end - first), sizeof *all->at, sp_by_least_value);
    all->count = first;
    for (int k = first; k < end; k++) {
        sp_range next = {stayput_max(all->at[k].lo, whole.lo), stayput_min(all->at[k].hi, whole.hi)};
        if (next.lo <= next.hi && all->count > first && next.lo <= all->at[all->count - 1].hi + 1)
            all->at[all->count - 1] = sp_either(all->at[all->count - 1], next);
        else if (next.lo <= next.hi)
            all->at[all->count++] = next;
    }
    if (all->count == first)
        all->at[all->count++] = whole;
}

/* A step of one in the node's value is worth `unit` bytes. Its range must have been evaluated. */
static void sp_cluster_node(sp_clustering *all, int number, long unit) {
    sp_inspector *inspector = all->inspector;
    const stayput_node *node = &inspector->plan->nodes[number];
    sp_range whole = sp_evaluate(inspector, number);
    int first = all->count;
    if (node->op < STAYPUT_LOAD || sp_is_point(whole) || !sp_is_bounded(whole) || first > 2 * SP_MOST_CLUSTERS ||
        all->visits++ >= SP_MOST_VISITS) {
        all->at[all->count++] = whole;
        return;
    }
    if (node->op == STAYPUT_LOAD) {
        sp_cluster_elements(all, &inspector->memos[number], node->c, unit);
    } else if (node->op == STAYPUT_SELECT) {
        sp_range condition = sp_evaluate(inspector, node->a);
        if (!sp_is_false(condition))
            sp_cluster_node(all, node->b, unit);
        if (!sp_is_true(condition))
            sp_cluster_node(all, (int)node->c, unit);
    } else if (node->op == STAYPUT_WITHIN) {
        sp_cluster_node(all, node->a, unit);
    } else {
        sp_cluster_operation(all, node, unit);
    }
    sp_tidy_clusters(all, first, whole);
}

/* Of the nodes that a section's subscript adds up, gives the one whose clusters leave out the most bytes, or -1. Its
 * clusters go to `best`. */
static int sp_node_with_widest_gaps(sp_inspector *inspector, const stayput_section *section, sp_clustering *best) {
    const int *terms = inspector->plan->terms + 2 * section->terms;
    double most = 0;
    int found = -1;
    for (int k = -1; k < section->term_count; k++) {
        int number = k < 0 ? section->offset : terms[2 * k + 1];
        long unit = k < 0 ? 1 : labs(sp_evaluate(inspector, terms[2 * k]).hi);
        sp_range whole = sp_evaluate(inspector, number);
        double left_out = (double)(whole.hi - whole.lo + 1);
        if (left_out * (double)unit < SP_LEAST_PARTED || inspector->plan->nodes[number].op < STAYPUT_LOAD)
            continue;
        sp_clustering all;
        all.inspector = inspector, all.count = all.visits = 0;
        sp_cluster_node(&all, number, unit);
        inspector->fuel -= all.visits;
        for (int n = 0; n < all.count; n++)
            left_out -= (double)(all.at[n].hi - all.at[n].lo + 1);
        if (left_out * (double)unit > most) {
            most = left_out * (double)unit, found = number;
            memcpy(best->at, all.at, (size_t)(best->count = all.count) * sizeof *all.at);
        }
    }
    return found;
}

void sp_meet_in_clusters(sp_walk *walk, int number, void (*meet)(sp_walk *walk, int section)) {
    sp_inspector *inspector = walk->inspector;
    const stayput_section *section = &inspector->plan->sections[number];
    sp_clustering all;
    /* All that the section needs is evaluated first, or some node could take one cluster for the whole. */
    int is_there = !sp_is_false(sp_evaluate(inspector, section->base)) &&
                   sp_lattice_of(inspector, section, &(sp_lattice){0});
    int parted = is_there ? sp_node_with_widest_gaps(inspector, section, &all) : -1;
    if (parted < 0) {
        meet(walk, number);
        return;
    }
    sp_range whole = inspector->memos[parted].value;
    for (int k = 0; k < all.count; k++) {
        inspector->memos[parted].value = all.at[k];
        meet(walk, number);
    }
    inspector->memos[parted].value = whole;
}
