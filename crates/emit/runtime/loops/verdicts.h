/* Decides whether a call of a shared loop may be shared, and remembers that for the next call with the same inputs.
 *
 * Inspection is paid for by a tenth of the work seen so far, or a quarter until the first has ended. All of this counts
 * operations and never reads the clock, since the copy and the original may round differently under flags that leave
 * that open. */
#ifndef SP_LOOPS_VERDICTS_H
#define SP_LOOPS_VERDICTS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/coverage.h"
#include "loops/lanes.h"
#include "loops/owners.h"
#include "loops/ranges.h"
#include "loops/writes.h"
#include "policy/autotuning.h"

#define SP_OPERATION_CYCLES 12.0
/* With less, it is not worth asking which passes have more. */
#define SP_LEAST_UNEVEN_WORK 1e6

enum {
    SP_FEW_CHUNKS = 8, SP_MOST_CHUNKS = 256, SP_MOST_STRIPS = 32, SP_MOST_PRINTING_PASSES = 1 << 18,
    /* In bytes, in a split loop. */
    SP_ROWS_OF_CHUNK = 16 << 10, SP_NOTES_OF_CHUNK = 512 << 10, SP_MOST_NOTES_OF_PASS = 16 << 20,
    SP_VECTOR_PASSES = 16, /* long chunks are multiples of this */
    SP_FIRST_FUEL = 50000, SP_NEEDED_FUEL = 1 << 20, SP_FORCED_FUEL = 1 << 28,
    SP_BUCKETS = 256, SP_MOST_VERDICTS = 2048, SP_MOST_REMEMBERED_BYTES = 64 << 20,
    /* Times the least of a shared call: the last batch of a log is added when all else is done. */
    SP_WORK_FOR_A_LOG = 16,
    SP_PATIENCE = 256, /* the short calls in a row after which some calls are not looked at */
    SP_LONGEST_REST = 255
};

typedef struct sp_verdict {
    struct sp_verdict *next;
    int is_shared, level;
    int is_short;   /* too short for threads */
    int is_starved; /* the inspector ran out of fuel, or had too little to begin */
    double work;
    long calls; /* that were checked */
    long stack_bytes;
    sp_chunking cuts[2];
    int axis; /* the cut that threads divide: the second, if the strips of a wavefront are independent */
    sp_timings *pace;
    sp_privacy *copies;
    sp_appending *appending;
    long *inputs;
    long *growths; /* for each reduction that is an induction variable */
    sp_recollection read;
    struct sp_placements *placements; /* on ranks */
} sp_verdict;

SP_STATE void (*sp_forget_placements_of)(struct sp_placements *);

/* What one thread knows of one loop. */
typedef struct {
    sp_inspector inspector;
    sp_verdict *buckets[SP_BUCKETS];
    sp_timings paces[SP_SIZES];
    long count, bytes;
    long fuel, needs; /* an inspection begins only with twice the fuel that the last one ran out of */
    int has_decided;  /* some inspection has come to its end */
    long failures, rest; /* the calls in a row that were not shared, and those that are yet to go unseen */
} sp_site;

typedef struct {
    sp_site **at;
    int count;
} sp_sites;

SP_STATE _Thread_local sp_sites sp_thread_sites;

/* Null without memory. */
SP_INTERNAL sp_site *sp_make_site(const stayput_shared_loop *plan);

/* The chunks follow from the sizes alone, so the same instructions compute each element on any number of threads. */
SP_INTERNAL void sp_make_chunks(sp_verdict *verdict, long longest);

/* The most that a thread takes at a time. Zero if each keeps to its own stretch. */
SP_INTERNAL long sp_chunks_in_claim(const sp_verdict *verdict, int threads);

SP_INTERNAL void sp_note_declined(const stayput_shared_loop *plan, int why);

/* Null if the original must run. A verdict `is_needed` however short the call, if the original would fetch arrays page
 * by page. */
SP_INTERNAL sp_verdict *sp_judge(sp_site *site, const stayput_shared_loop *plan, const long *inputs, int is_needed);

/* Of a scatter on so many threads. Null unless they have been worth finding, and paid for. */
SP_INTERNAL sp_owners *sp_owners_of(sp_site *site, sp_verdict *verdict, int threads);

#endif
