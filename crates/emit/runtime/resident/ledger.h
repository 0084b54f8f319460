/* Decides by the clock whether arrays live on the ranks, for all loops at once.
 *
 * While they are on rank 0, each loop that ranks could share earns a part of what they would have saved. The arrays go
 * out when that covers the trip there and back. From then on all gains and costs are measured, and the arrays come back
 * when the debt exceeds what coming back costs. Each such failure makes the next trip harder to earn. */
#ifndef SP_RESIDENT_LEDGER_H
#define SP_RESIDENT_LEDGER_H

#include "core/linkage.h"
#include "resident/orders.h"

/* In seconds: going out without any data; the debt that is always borne; and the most credit that old gains leave. */
#define SP_LEAST_FARE 3e-4

/* Of the heap and the static variables. */
SP_STATE size_t sp_bytes_in_use;

SP_INTERNAL double sp_seconds_of(double cycles);
SP_INTERNAL void sp_open_ledger(void);

/* For what has happened since the volume was as `before`. One trip of all arrays there and back has been paid for, and
 * says nothing of the steps to come. */
SP_INTERNAL void sp_book(long nanoseconds, struct sp_volume before);

/* For a loop that would take so many cycles on rank 0. */
SP_INTERNAL int sp_earns_trip(double cycles);

SP_INTERNAL void sp_note_failed_trip(void);

/* The arrays had to come back for a kernel or a system call, which took so long. They go out again at once if the trip
 * paid even so, or if this is the first time: programs do odd things as they set themselves up. */
SP_INTERNAL void sp_note_interruption(long nanoseconds);

SP_INTERNAL int sp_is_losing(void);

#endif
