/* The writes of a shared loop as sorted intervals of addresses, which may hold more than is written, and the test of a
 * section against them. A section is halved for as long as it meets one. */
#ifndef SP_LOOPS_WRITES_H
#define SP_LOOPS_WRITES_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/ranges.h"
#include "loops/steps.h"

enum { SP_GROUPS = 64, SP_MOST_INTERVALS = 1 << 22 };

/* How one loop is cut. */
typedef struct {
    long first, step, passes;
    long size, pieces; /* the passes of each piece but the last */
} sp_chunking;

SP_INTERNAL sp_chunking sp_part_of(const sp_chunking *cut, long first_pass, long passes);

/* Two may touch the same byte unless one has the higher row and the other the higher column. A wavefront's rows are
 * its outer passes. Any other chunk, and a free strip, has its number as its row and the negative as its column. */
typedef struct {
    int row, column;
} sp_owner;

SP_STATE const sp_owner sp_everyone = {-1, 1 << 30};

typedef struct {
    long first, end, reach; /* the last is the highest end so far, once they are in order */
    sp_owner owner;
} sp_written;

typedef struct {
    sp_written *at;
    size_t count, room;
    long start; /* of the one object that all are in, or zero */
    int is_unsorted;
    sp_range hull;
    /* If `fold` is set, addresses count modulo that largest stride of the first write, or the second largest and so on.
     * The writes of a chunk of columns are then one interval, and not one for each row. */
    int fold, strides;
    long modulus;
} sp_group;

typedef struct {
    sp_walk walk; /* first, so that its pointer leads back here */
    const sp_chunking *cuts;
    int axis;             /* 1 if no dependence may cross the strips of a wavefront */
    const sp_range *only; /* if set, the two counters have just these ranges, and not those of each chunk in turn */
    sp_group groups[SP_GROUPS];
    sp_owner owner;
    enum { SP_LISTING, SP_SCREENING, SP_HOLDING } phase;
    int level, could_refine, has_failed; /* the first counts the refinements */
    unsigned long met;                   /* the groups that it has failed on */
    unsigned long *suspects;             /* for each section, the groups that it may meet after all */
} sp_proof;

/* Lists it or holds it against the writes, as the phase says. Gives the groups among `meets` that it meets. */
SP_INTERNAL unsigned long sp_place_lattice(sp_proof *proof, const stayput_section *section, sp_lattice *lattice,
                                           sp_range base, unsigned long meets);

/* Those that a section may meet for all that its base shows, once the writes are listed. */
SP_INTERNAL unsigned long sp_groups_in_reach(sp_proof *proof, const stayput_section *section);

SP_INTERNAL int sp_is_due(const sp_proof *proof, int number);
SP_INTERNAL void sp_put_in_order(sp_group *group);

/* Zero without memory. */
SP_INTERNAL int sp_begin_proof(sp_proof *proof, sp_inspector *inspector, const sp_chunking *cuts);

SP_INTERNAL void sp_end_proof(sp_proof *proof);

#endif
