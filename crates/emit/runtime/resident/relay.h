/* Floating sums pass from piece to piece in the source's order. Until its turn, a rank keeps its terms and digests them
 * for the sum that it got last time. If it has no more room for them, it waits.
 *
 * That takes a message for each piece. So many pieces keep all their terms, and add them along the tree of
 * `mpi/sums.h`. */
#ifndef SP_RESIDENT_RELAY_H
#define SP_RESIDENT_RELAY_H

#include "core/linkage.h"
#include "loops/gathering.h"
#include "loops/lanes.h"
#include "mpi/sums.h"
#include "resident/orders.h"

#include <mpi.h>
#include <stdint.h>

typedef struct {
    uint64_t bits, has_terms;
} sp_running_sum;

SP_STATE struct {
    sp_running_sum sums[SP_LANES], handed[SP_LANES];
    MPI_Request request;
    sp_lineup lineup;
    int takes_tree;
    long room, waited; /* in bytes, and in nanoseconds */
    struct {
        sp_parcel terms, digests;
        uint64_t guess;
    } lanes[SP_LANES];
} sp_relay;

/* `first` has the sums themselves for the first piece, and otherwise guesses. A `room` of zero stands for the tree. */
SP_INTERNAL void sp_begin_relay(sp_gathering *gathering, const uint64_t *first, sp_lineup lineup, long room);

/* In the program's environment. */
SP_INTERNAL void sp_end_relay(sp_gathering *gathering);

#endif
