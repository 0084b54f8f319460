/* Proves that threads may each have a copy of a scratch array, by a dry run of one iteration that stands for all.
 *
 * No byte may be both written and *exposed*, that is read before this iteration has certainly written it. Exposed bytes
 * then never change, and are copied in. If the program reads the array afterwards, each iteration must write the same
 * bytes for certain, and those of the last are copied out. */
#ifndef SP_LOOPS_COVERAGE_H
#define SP_LOOPS_COVERAGE_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"

/* The largest scratch array. */
#define SP_MOST_SCRATCH (64L << 20)

/* The bytes from `first` up to `end`. */
typedef struct {
    long first, end;
} sp_stretch;

typedef struct {
    char *original;
    sp_stretch touched;
    sp_stretch *stretches; /* the exposed ones, and then those to copy out */
    size_t exposed, count;
} sp_privacy;

/* The counters of the shared loops must hold their whole ranges. */
SP_INTERNAL int sp_can_be_private(sp_inspector *inspector, const stayput_scratch *scratch, sp_privacy *copies);

#endif
