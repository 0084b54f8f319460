/* Decides by the clock whether arrays live on the ranks, for all loops at once.
 *
 * While they are on rank 0, each loop that ranks could share earns a part of what they would have saved. The arrays go out
 * when that covers the trip there and back. From then on all gains and costs are measured, and the arrays come back when
 * the debt exceeds what coming back costs. Each such failure makes the next trip harder to earn. */
#include "loops.h"

#include <sys/resource.h>

/* In seconds: going out without any data; the debt that is always borne; and the most credit that old gains leave. */
#define SP_LEAST_FARE 1e-3
#define SP_LEAST_DEBT 5e-3
#define SP_MOST_CREDIT 0.5
/* The part of the whole run's time that may be lost besides. */
#define SP_BEARABLE_LOSS 0.03

static struct {
    double balance, fare, share; /* the last is the part of a saving that is earned */
    long began, first_bytes;     /* the time and the memory of the process when `main` began */
} sp_ledger = {.fare = SP_LEAST_FARE, .share = 0.5};

static long sp_touched_bytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) ? 0 : 1024 * usage.ru_maxrss;
}

static void sp_open_ledger(void) { sp_ledger.began = sp_nanoseconds(), sp_ledger.first_bytes = sp_touched_bytes(); }

static void sp_book(long nanoseconds) { sp_ledger.balance = fmin(sp_ledger.balance + (double)nanoseconds * 1e-9, SP_MOST_CREDIT); }

/* For a loop that would take so many seconds on rank 0. */
static int sp_earns_trip(double seconds) {
    double others = 1 - 1.0 / sp_rank_count;
    sp_ledger.balance = fmax(0, sp_ledger.balance + sp_ledger.share * (seconds * others - 4 * sp_machine.latency));
    if (sp_ledger.balance >= sp_ledger.fare)
        sp_ledger.fare = SP_LEAST_FARE + 2 * (double)(sp_touched_bytes() - sp_ledger.first_bytes) * others * sp_machine.byte;
    return sp_is_tight || sp_ledger.balance >= sp_ledger.fare;
}

static void sp_note_failed_trip(void) { sp_ledger.balance = 0, sp_ledger.share /= 8; }

static int sp_is_losing(void) {
    if (sp_is_tight || sp_ledger.balance > -SP_LEAST_DEBT)
        return 0;
    double borne = SP_BEARABLE_LOSS * (double)(sp_nanoseconds() - sp_ledger.began) * 1e-9 + (double)sp_bytes_away() * sp_machine.byte;
    return sp_ledger.balance < -SP_LEAST_DEBT - borne;
}
