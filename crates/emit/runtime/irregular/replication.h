/* How many copies of each global array to keep. It needs no MPI.
 *
 * Ranks form groups of equal size, and each group holds one copy in blocks. Ranks that are left over hold nothing,
 * and get from the last group. Rank 0 reads an array that nobody writes where the program has it. */
#ifndef SP_IRREGULAR_REPLICATION_H
#define SP_IRREGULAR_REPLICATION_H

#include "core/linkage.h"
#include "include/stayput.h"

/* The offsets of a global array that lie in blocks, which all ranks are told. */
typedef struct {
    long first, last, size, written, group;
    long spare;                            /* the bytes that a rank may spend on elements beyond them */
    long stride[STAYPUT_DIMENSIONS], step; /* the step is the last stride */
} sp_blocks;

enum { SP_MOST_GROUPS = 128 };

/* An array's accesses, and for each size of group the elements that they would move. */
typedef struct {
    double reads, writes, got[SP_MOST_GROUPS], put[SP_MOST_GROUPS];
    double get_weight; /* what getting a byte costs, against sending one in bulk */
    int chosen;
} sp_access_counts;

typedef struct {
    int arrays, ranks, groups, group[SP_MOST_GROUPS]; /* the sizes fall from all ranks to one */
    sp_blocks *blocks;
    sp_access_counts *counts;
} sp_copies;

SP_INTERNAL void sp_list_groups(sp_copies *copies);
SP_INTERNAL long sp_length(const sp_blocks *blocks);
SP_INTERNAL long sp_block_length(const sp_blocks *blocks, long group);

/* The number of elements that a rank holds, and the first of them. */
SP_INTERNAL long sp_held(const sp_blocks *blocks, long group, int ranks, int rank, long *first);

/* Counts `count` accesses by a rank, spread evenly over the offsets from `low` to `high`. */
SP_INTERNAL void sp_count_accesses(const sp_copies *copies, int array, int rank, int put, long low, long high,
                                   double count);

/* The bytes that fill the copies and that gets and puts move, with those of gets weighted. */
SP_INTERNAL double sp_traffic(const sp_copies *copies, int array, int choice, double get_weight);

SP_INTERNAL double sp_price(const sp_copies *copies, int array, int choice);
SP_INTERNAL long sp_block_bytes(const sp_copies *copies, int array, int choice);

/* What each rank may use: STAYPUT_MEMORY, or an equal share of half of what is free on rank 0's machine. */
SP_INTERNAL long sp_memory_limit(void);

/* `room` is what is left beside one copy of each array. */
SP_INTERNAL void sp_choose_copies(const sp_copies *copies, long room);

#endif
