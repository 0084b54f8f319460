#include "loops/gathers.h"

#include "include/shared_loops.h"
#include "loops/dependences.h"
#include "loops/ranges.h"

#include <string.h>

/* The range of an index is cut into at most so many cells, and into no more than it has elements. A range of less than
 * the last is left whole, and so are fewer elements. */
enum { SP_CELLS = 1 << 15, SP_MOST_CLUSTERS = 128, SP_LEAST_PARTED = 256 };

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

/* Whether the load `*index` is under a node. If that is -1, it becomes the first whose value is a wide range from a
 * scan. The values of the nodes on the way there are forgotten. */
static int sp_find_index(sp_inspector *inspector, int number, int *index) {
    const stayput_node *node = &inspector->plan->nodes[number];
    int found = 0;
    if (node->op == STAYPUT_LOAD && *index < 0) {
        sp_range value = sp_evaluate(inspector, number);
        sp_range scanned = inspector->memos[number].scanned;
        int is_wide = scanned.hi - scanned.lo >= SP_LEAST_PARTED * node->c && sp_is_bounded(value) &&
                      value.hi - value.lo >= SP_LEAST_PARTED;
        *index = is_wide ? number : -1;
    }
    if (number == *index)
        return 1;
    if (node->op == STAYPUT_ADD || node->op == STAYPUT_MULTIPLY || node->op == STAYPUT_WRAP ||
        node->op == STAYPUT_WITHIN)
        found = sp_find_index(inspector, node->a, index);
    if (node->op == STAYPUT_ADD || node->op == STAYPUT_MULTIPLY)
        found |= sp_find_index(inspector, node->b, index);
    if (found)
        inspector->memos[number].stamp = 0;
    return found;
}

/* Gives the load that a section's subscript comes from, or -1, and has the next evaluation of the section heed its
 * value. */
static int sp_index_of(sp_inspector *inspector, const stayput_section *section, int index) {
    sp_find_index(inspector, section->offset, &index);
    for (int k = 0; k < section->term_count; k++)
        sp_find_index(inspector, inspector->plan->terms[2 * (section->terms + k) + 1], &index);
    return index;
}

/* Gives the number of clusters, or zero. Gaps are bridged until few enough are left. */
static int sp_find_clusters(const sp_memo *load, long bytes, sp_range *clusters) {
    unsigned char is_taken[SP_CELLS];
    unsigned long width = (unsigned long)(load->value.hi - load->value.lo);
    int shift = 2;
    while (width >> shift >= (unsigned long)stayput_min(SP_CELLS, (load->scanned.hi - load->scanned.lo) / bytes))
        shift++;
    long cells = (long)(width >> shift) + 1;
    memset(is_taken, 0, (size_t)cells);
    for (long at = load->scanned.lo; at <= load->scanned.hi; at += bytes) {
        unsigned long above = (unsigned long)sp_integer_at((const char *)at, bytes) - (unsigned long)load->value.lo;
        if (above > width) /* it has no sign */
            return 0;
        is_taken[above >> shift] = 1;
    }
    for (long bridged = 1;; bridged *= 2) {
        int count = 0;
        for (long cell = 0, last = 0; cell < cells && count <= SP_MOST_CLUSTERS; cell++) {
            if (!is_taken[cell])
                continue;
            if (!count || cell - last > bridged)
                clusters[count++].lo = load->value.lo + (cell << shift);
            clusters[count - 1].hi = stayput_min(load->value.hi, load->value.lo + ((cell + 1) << shift) - 1);
            last = cell;
        }
        if (count <= SP_MOST_CLUSTERS)
            return count;
    }
}

void sp_meet_in_clusters(sp_walk *walk, int number, void (*meet)(sp_walk *walk, int section)) {
    sp_inspector *inspector = walk->inspector;
    const stayput_section *section = &inspector->plan->sections[number];
    sp_range clusters[SP_MOST_CLUSTERS + 1];
    /* All that the section needs is evaluated first, or a node off the way to the index could take one cluster for the
     * whole. */
    int is_there = !inspector->is_fine && !sp_is_false(sp_evaluate(inspector, section->base)) &&
                   sp_lattice_of(inspector, section, &(sp_lattice){0});
    int index = is_there ? sp_index_of(inspector, section, -1) : -1;
    int count = index < 0 ? 0 : sp_find_clusters(&inspector->memos[index], inspector->plan->nodes[index].c, clusters);
    if (count < 2) {
        meet(walk, number);
        return;
    }
    sp_range whole = inspector->memos[index].value;
    for (int k = 0; k < count; k++) {
        inspector->memos[index].value = clusters[k];
        sp_index_of(inspector, section, index);
        meet(walk, number);
    }
    inspector->memos[index].value = whole;
    sp_index_of(inspector, section, index);
}
