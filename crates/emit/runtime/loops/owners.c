#include "loops/owners.h"

#include "core/support.h"
#include "include/shared_loops.h"
#include "loops/clusters.h"
#include "loops/steps.h"
#include "threads/team.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    sp_walk walk; /* first, so that its pointer leads back here */
    signed char *marks, mark;
    long met, of_others; /* marks, for each section anew */
    int is_lost;
} sp_marking;

static void sp_mark_lattice(sp_walk *walk, int number) {
    sp_marking *marking = (sp_marking *)walk;
    const stayput_section *section = &walk->inspector->plan->sections[number];
    sp_range base = sp_evaluate(walk->inspector, section->base);
    sp_lattice lattice;
    if (sp_is_false(base) || !sp_lattice_of(walk->inspector, section, &lattice))
        return;
    long span = lattice.is_bounded ? sp_span_of(&lattice, lattice.rank) : STAYPUT_FAR;
    if ((marking->is_lost |= !sp_is_point(base) || span >> STAYPUT_MARK_SHIFT >= STAYPUT_MARKS))
        return;
    long first = (base.lo + lattice.first) >> STAYPUT_MARK_SHIFT;
    long last = (base.lo + lattice.first + span - 1) >> STAYPUT_MARK_SHIFT;
    for (long k = first; k <= last; k++) {
        signed char *mark = &marking->marks[k & (STAYPUT_MARKS - 1)];
        marking->of_others += *mark > marking->mark, marking->met++;
        *mark = *mark ? *mark : marking->mark;
    }
    walk->inspector->fuel -= (last - first) / 4;
}

static void sp_mark_section(sp_walk *walk, int number) { sp_meet_in_clusters(walk, number, sp_mark_lattice); }

void sp_forget_owners(sp_owners *owners) {
    for (int k = 0; owners && k < owners->stretches; k++)
        free(owners->of[k].read.readings);
    free(owners ? owners->marks : NULL), free(owners);
}

sp_owners *sp_find_owners(sp_inspector *inspector, const sp_chunking *cut, int threads, int is_forced) {
    const stayput_shared_loop *plan = inspector->plan;
    long chunks = sp_ceiling(cut->pieces, threads), stretches = sp_ceiling(cut->pieces, chunks);
    size_t bytes = sizeof(sp_owners) + (size_t)stretches * sizeof *((sp_owners *)0)->of;
    sp_owners *owners = stretches > SP_FIRST_MARK ? NULL : aligned_alloc(64, bytes);
    if (!owners)
        return NULL;
    memset(owners, 0, bytes);
    owners->stretches = (int)stretches, owners->chunks_in_stretch = chunks;
    owners->marks = calloc(STAYPUT_MARKS, 1);
    sp_marking marking = {.walk = {.inspector = inspector, .meet = sp_mark_section}, .marks = owners->marks};
    marking.is_lost = !marking.marks;
    for (long k = 0, fuel; k < stretches && !marking.is_lost; k++) {
        long first = k * chunks * cut->size, passes = stayput_min(chunks * cut->size, cut->passes - first);
        fuel = inspector->fuel, sp_reset_inspector(inspector, plan, inspector->inputs), inspector->fuel = fuel;
        marking.mark = (signed char)(SP_FIRST_MARK - k);
        sp_walk_footprints(&marking.walk, sp_part_of(cut, first, passes), plan->trees + plan->tree_count,
                           plan->scatter_count, &marking.is_lost);
        long kept = k + 1 < stretches ? sp_recollect(&owners->of[k].read, inspector) : STAYPUT_MARKS;
        marking.is_lost |= inspector->fuel <= 0 || !kept, owners->bytes += kept;
    }
    if (!marking.is_lost && (is_forced || 5 * marking.of_others <= marking.met))
        return owners;
    return sp_forget_owners(owners), NULL;
}

void sp_doubt_owners(sp_owners *owners) {
    for (int k = 0; k < owners->stretches; k++)
        atomic_init(&owners->of[k].state, 0);
}

const signed char *sp_marks_for(sp_owners *owners, long stretch) {
    int error = errno, holds = 1;
    if (stretch)
        owners->of[stretch - 1].state = sp_still_holds(&owners->of[stretch - 1].read) ? 1 : 2;
    for (long k = 0; k < stretch; k++)
        sp_await(&owners->of[k].state, 1), holds &= owners->of[k].state == 1;
    if (!holds)
        owners->have_changed = 1;
    errno = error;
    return holds ? owners->marks : NULL;
}
