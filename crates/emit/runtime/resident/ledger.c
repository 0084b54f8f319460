#include "resident/ledger.h"

#include "core/machine.h"
#include "core/support.h"
#include "include/stayput.h"
#include "mpi/context.h"
#include "resident/directory.h"
#include "resident/orders.h"

#include <math.h>
#include <sys/resource.h>

#define SP_LEAST_DEBT 5e-3
#define SP_MOST_CREDIT 0.5
/* The part of the whole run's time that may be lost besides. */
#define SP_BEARABLE_LOSS 0.03

static struct {
    double balance, fare, share; /* the last is the part of a saving that is earned */
    long bulk;                   /* the bytes that have moved house on this trip */
    int interruptions, is_prepaid;
    long began, first_bytes;     /* the time and the memory of the process when `main` began */
} sp_ledger = {.fare = SP_LEAST_FARE, .share = 0.5};

double sp_seconds_of(double cycles) { return cycles * sp_machine.cycle_seconds; }

static long sp_touched_bytes(void) {
    struct rusage usage;
    return getrusage(RUSAGE_SELF, &usage) ? 0 : 1024 * usage.ru_maxrss;
}

void sp_open_ledger(void) { sp_ledger.began = sp_nanoseconds(), sp_ledger.first_bytes = sp_touched_bytes(); }

void sp_book(long nanoseconds, struct sp_volume before) {
    long bulk = sp_volume.bulk - before.bulk, paid = (long)sp_bytes_in_use / sp_mpi.size * (sp_mpi.size - 1) * 5 / 2;
    int is_paid = bulk ? (sp_ledger.bulk += bulk) <= paid : sp_volume.blank > before.blank;
    long booked = is_paid ? stayput_max(0, nanoseconds) : nanoseconds;
    sp_ledger.balance = fmin(sp_ledger.balance + (double)booked * 1e-9, SP_MOST_CREDIT);
}

int sp_earns_trip(double cycles) {
    double others = 1 - 1.0 / sp_mpi.size;
    double saved = sp_seconds_of(cycles * others - 4 * sp_machine.latency);
    sp_ledger.balance = fmax(0, sp_ledger.balance + sp_ledger.share * saved);
    if (sp_ledger.balance >= sp_ledger.fare) {
        double touched = (double)(sp_touched_bytes() - sp_ledger.first_bytes);
        sp_ledger.fare = SP_LEAST_FARE + sp_seconds_of(2 * touched * others * sp_machine.byte);
    }
    return sp_is_tight || sp_ledger.is_prepaid || sp_ledger.balance >= sp_ledger.fare;
}

void sp_note_failed_trip(void) {
    sp_ledger.balance = 0, sp_ledger.bulk = sp_ledger.is_prepaid = 0, sp_ledger.share /= 8;
}

void sp_note_interruption(long nanoseconds) {
    sp_ledger.is_prepaid = !sp_ledger.interruptions++ || sp_ledger.balance > 2e-9 * (double)nanoseconds + SP_LEAST_DEBT;
    if (sp_ledger.is_prepaid)
        sp_ledger.balance = 0, sp_ledger.bulk = 0;
    else
        sp_note_failed_trip();
}

int sp_is_losing(void) {
    if (sp_is_tight || sp_ledger.balance > -SP_LEAST_DEBT)
        return 0;
    double borne = SP_BEARABLE_LOSS * (double)(sp_nanoseconds() - sp_ledger.began) * 1e-9 +
                   sp_seconds_of((double)sp_bytes_away() * sp_machine.byte);
    return sp_ledger.balance < -SP_LEAST_DEBT - borne;
}
