#include "loops/coverage.h"

#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/steps.h"

#include <stdlib.h>

enum { SP_DEFINED = 1, SP_EVER_WRITTEN = 2, SP_EXPOSED = 4 };

typedef struct {
    sp_walk walk; /* first, so that its pointer leads back here */
    long unit;
    sp_stretch extent;
    unsigned char *marks; /* one for each unit of the extent; null while that is being found */
    sp_stretch *defined;  /* the marks that were set under a doubt, in order */
    size_t defined_count, defined_room;
    int open_doubts;
} sp_dry_run;

static size_t sp_doubt_marks(sp_walk *walk) {
    sp_dry_run *run = (sp_dry_run *)walk;
    run->open_doubts++;
    return run->defined_count;
}

static void sp_undo_marks(sp_walk *walk, size_t mark) {
    sp_dry_run *run = (sp_dry_run *)walk;
    for (run->open_doubts--; run->defined_count > mark; run->defined_count--)
        for (long k = run->defined[run->defined_count - 1].first; k < run->defined[run->defined_count - 1].end; k++)
            run->marks[k] &= (unsigned char)~SP_DEFINED;
}

static void sp_define_in_doubt(sp_dry_run *run, long first, long end) {
    for (long k = first; k < end; k++) {
        long start = k;
        for (; k < end && !(run->marks[k] & SP_DEFINED); k++)
            run->marks[k] |= SP_DEFINED | SP_EVER_WRITTEN;
        if (k > start && sp_can_append(run->walk.inspector, &run->defined, run->defined_count,
                                       &run->defined_room, sizeof *run->defined))
            run->defined[run->defined_count++] = (sp_stretch){start, k};
    }
}

static void sp_mark(sp_dry_run *run, const sp_lattice *lattice, int rank, long at, int is_write) {
    sp_inspector *inspector = run->walk.inspector;
    for (long k = 0; rank && k < lattice->count[rank - 1] && inspector->fuel > 0; k++)
        sp_mark(run, lattice, rank - 1, at + k * lattice->stride[rank - 1], is_write);
    if (rank)
        return;
    long first = (stayput_max(at, run->extent.first) - run->extent.first) / run->unit;
    long end = (stayput_min(at + lattice->width, run->extent.end) - run->extent.first + run->unit - 1) / run->unit;
    unsigned char *marks = run->marks, written = lattice->is_exact ? SP_DEFINED | SP_EVER_WRITTEN : SP_EVER_WRITTEN;
    inspector->fuel -= 1 + stayput_max(0, end - first) / 8;
    if (!is_write)
        for (long k = first; k < end; k++)
            marks[k] |= (unsigned char)((~marks[k] & SP_DEFINED) * SP_EXPOSED);
    else if (lattice->is_exact && run->open_doubts)
        sp_define_in_doubt(run, first, end);
    else
        for (long k = first; k < end; k++)
            marks[k] |= written;
}

static void sp_meet_scratch(sp_walk *walk, int number) {
    sp_dry_run *run = (sp_dry_run *)walk;
    const stayput_section *section = &walk->inspector->plan->sections[number];
    sp_lattice lattice;
    if (!sp_lattice_of(walk->inspector, section, &lattice))
        return;
    long end = lattice.first + sp_span_of(&lattice, lattice.rank);
    if (!run->marks)
        run->extent = (sp_stretch){stayput_min(run->extent.first, lattice.first), stayput_max(run->extent.end, end)};
    else if (lattice.is_exact && (section->is_write || !run->open_doubts) &&
             (lattice.first < run->extent.first || end > run->extent.end))
        walk->inspector->fuel = 0; /* the program reaches past the array's end, where a copy has other neighbours */
    else
        sp_mark(run, &lattice, lattice.rank, lattice.first, section->is_write);
}

/* Lists the stretches whose marks have the bit `wanted`. */
static void sp_list_marked(sp_dry_run *run, sp_privacy *copies, size_t *room, long units, int wanted) {
    for (long k = 0; k < units; k++) {
        long start = k;
        while (k < units && run->marks[k] & wanted)
            k++;
        sp_stretch stretch = {run->extent.first + start * run->unit,
                              stayput_min(run->extent.first + k * run->unit, run->extent.end)};
        if (k > start && sp_can_append(run->walk.inspector, &copies->stretches, copies->count, room, sizeof stretch))
            copies->stretches[copies->count++] = stretch;
    }
}

static int sp_judge_marks(sp_dry_run *run, const stayput_scratch *scratch, sp_privacy *copies, long units) {
    int seen = 0;
    size_t room = 0;
    copies->touched = (sp_stretch){run->extent.end, run->extent.first};
    for (long k = 0; k < units; k++)
        if (run->marks[k]) {
            seen |= 1 << run->marks[k];
            copies->touched.first = stayput_min(copies->touched.first, run->extent.first + k * run->unit);
            copies->touched.end = run->extent.first + (k + 1) * run->unit;
        }
    int carries = 1 << (SP_EXPOSED | SP_EVER_WRITTEN) | 1 << (SP_EXPOSED | SP_EVER_WRITTEN | SP_DEFINED);
    if (seen & carries || (scratch->is_live && seen & 1 << SP_EVER_WRITTEN))
        return 0;
    if (seen & 1 << SP_EXPOSED)
        sp_list_marked(run, copies, &room, units, SP_EXPOSED);
    copies->exposed = copies->count;
    if (scratch->is_live)
        sp_list_marked(run, copies, &room, units, SP_DEFINED);
    /* What is only read under a condition may not exist. */
    for (size_t k = 0; k < copies->exposed && copies->original; k++)
        if (!stayput_is_readable(copies->original + copies->stretches[k].first,
                                 copies->stretches[k].end - copies->stretches[k].first))
            return 0;
    return copies->original || !copies->count;
}

int sp_can_be_private(sp_inspector *inspector, const stayput_scratch *scratch, sp_privacy *copies) {
    sp_dry_run run = {.walk = {.inspector = inspector, .meet = sp_meet_scratch}, .unit = scratch->unit,
                      .extent = {STAYPUT_FAR, -STAYPUT_FAR}};
    sp_range base = scratch->base < 0 ? (sp_range){0, 0} : sp_evaluate_in_doubt(inspector, scratch->base);
    if (scratch->bytes < 0)
        sp_walk_tree(&run.walk, scratch->tree);
    else
        run.extent = (sp_stretch){0, sp_evaluate_in_doubt(inspector, scratch->bytes).hi};
    if (!sp_is_point(base) || (scratch->is_buffered && scratch->bytes >= 0 && run.extent.end > SP_MOST_SCRATCH))
        return 0;
    *copies = (sp_privacy){.original = (char *)base.lo, .touched = run.extent};
    if (!scratch->tree.count || (scratch->bytes < 0 && run.extent.first >= run.extent.end))
        return inspector->fuel > 0;
    long units = (run.extent.end - run.extent.first + run.unit - 1) / run.unit;
    if (run.extent.end - run.extent.first > SP_MOST_SCRATCH || units < 0 || !(run.marks = calloc((size_t)units + 1, 1)))
        return 0;
    run.walk.doubt = sp_doubt_marks, run.walk.undo = sp_undo_marks;
    sp_walk_tree(&run.walk, scratch->tree);
    inspector->fuel -= units / 8;
    int holds = inspector->fuel > 0 && sp_judge_marks(&run, scratch, copies, units) && inspector->fuel > 0;
    free(run.marks), free(run.defined);
    return holds;
}
