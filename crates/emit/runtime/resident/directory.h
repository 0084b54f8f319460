/* Rank 0's directory of who holds the newest value of each resident byte. To *acquire* bytes is to get that value, and
 * to *publish* them is to become its only holder. A byte that the directory does not list is rank 0's alone. */
#ifndef SP_RESIDENT_DIRECTORY_H
#define SP_RESIDENT_DIRECTORY_H

#include "core/linkage.h"
#include "loops/ranges.h"
#include "resident/maps.h"
#include "resident/orders.h"

/* A worker's copy that does not fit the range is forgotten, and sent again if it is needed. */
typedef union {
    struct {
        unsigned long owner : 20, first_copy : 20, end_of_copies : 20, is_on_host : 1;
    };
    unsigned long value;
} sp_holders;
enum { SP_MOST_RANKS = 1 << 19 };

SP_STATE sp_map sp_directory;
/* For each byte, the length of the longest area that a rank has had around it since it was allocated. */
SP_STATE sp_map sp_sweeps;
/* Set when the arrays may not fit one rank, so that none keeps what it does not own. */
SP_STATE int sp_is_tight;

/* What ranks have lost, and give back to the system when the call is over. */
SP_STATE sp_transfers sp_losses;
/* Counts the times that more bytes were watched. */
SP_STATE long sp_watches;

SP_INTERNAL void sp_end_epoch_if_watched(sp_extent bytes);
SP_INTERNAL int sp_holds(sp_holders holders, int rank);
SP_INTERNAL sp_holders sp_holders_of(sp_run_of_map run);
SP_INTERNAL void sp_order_copy(int from, int to, sp_extent bytes);
SP_INTERNAL void sp_acquire(int rank, sp_extent bytes, int will_fill);
SP_INTERNAL void sp_lose(int rank, sp_extent bytes);
SP_INTERNAL void sp_publish(int rank, sp_extent bytes);

/* To be called when all transfers and pieces are done, before the program goes on. */
SP_INTERNAL void sp_renew_guards(void);

SP_INTERNAL void sp_watch_readings(sp_recollection *recollection);
SP_INTERNAL long sp_bytes_away(void);

#endif
