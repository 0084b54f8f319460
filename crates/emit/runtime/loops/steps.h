/* Walks an inspector's tree of steps, and gives the sections that it meets as numbers. */
#ifndef SP_LOOPS_STEPS_H
#define SP_LOOPS_STEPS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"

enum { SP_MOST_STRIDES = 6 };

/* `width` bytes at each first + the sum of stride[k] * (0 to count[k] - 1). The strides ascend, and leave gaps. */
typedef struct {
    long first, width;
    int rank;
    int is_exact, is_bounded; /* it holds no other bytes; it has both ends */
    long stride[SP_MOST_STRIDES], count[SP_MOST_STRIDES];
} sp_lattice;

typedef struct sp_walk {
    sp_inspector *inspector;
    void (*meet)(struct sp_walk *walk, int section);
    /* If set, these bracket the steps that may or may not run. */
    size_t (*doubt)(struct sp_walk *walk);
    void (*undo)(struct sp_walk *walk, size_t mark);
    /* Without `meet`, it adds up cycles, with each counter at its middle. */
    double cycles, weight;
    int has_guessed;   /* the passes of some loop */
    double off_middle; /* the shared counter is at this part of its range beyond that */
} sp_walk;

SP_INTERNAL long sp_span_of(const sp_lattice *lattice, int rank);

/* Without the base. Zero if it is empty. */
SP_INTERNAL int sp_lattice_of(sp_inspector *inspector, const stayput_section *section, sp_lattice *lattice);

/* The number of passes, if the bounds are numbers; otherwise -1. `range` holds the counter in any case. */
SP_INTERNAL long sp_passes(sp_inspector *inspector, const stayput_nest *nest, long *step, sp_range *range);

/* The cycles of the whole loop, if each pass were like the one at this part of its range. */
SP_INTERNAL double sp_work_at(sp_inspector *inspector, double part);

SP_INTERNAL int sp_is_pass_by_pass(const sp_inspector *inspector, int kind);
SP_INTERNAL void sp_walk_tree(sp_walk *walk, stayput_tree tree);

#endif
