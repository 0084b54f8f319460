/* A sum whose terms lie on many ranks, each with one stretch of the source's order. No term leaves its rank.
 *
 * The ranks form a binomial tree in that order, so a subtree holds one stretch too. Estimates go up the tree, and come
 * down as a guess of the sum before each stretch. Digests for those guesses go up. Then the true sum sets out from the
 * root. It passes a subtree whose digest fits, and visits any other. It ends on the rank with the last stretch. */
#ifndef SP_MPI_SUMS_H
#define SP_MPI_SUMS_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"

/* `count` of the first `ranks` ranks, evenly spaced, in the source's order. This rank is at `place`. */
typedef struct {
    int place, count, ranks, is_backward;
} sp_lineup;

SP_INTERNAL int sp_rank_in_lineup(const sp_lineup *lineup, int place);

/* The messages are counted for `call`, unless that is null. */
SP_INTERNAL void sp_add_along(sp_lineup lineup, const stayput_terms *terms, sp_call *call);

SP_INTERNAL void sp_add_on_ranks(stayput_ranks *ranks, const stayput_terms *terms, int backward);

#endif
