#include "resident/directory.h"

#include "core/support.h"
#include "kernels/context.h"
#include "loops/ranges.h"
#include "resident/guards.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/regions.h"

#include <stdint.h>
#include <sys/mman.h>

/* The index arrays and tables of rows that inspectors rely on. They need not be compared again until one is written. */
static sp_map sp_watched;

/* Whether any of them is. */
static int sp_is_watched(sp_extent bytes) {
    sp_run_of_map run = sp_first_run(&sp_watched, bytes);
    return sp_watched.count && (run.value || run.bytes.end < bytes.end);
}

void sp_end_epoch_if_watched(sp_extent bytes) {
    if (sp_is_watched(bytes))
        sp_watched.count = 0, sp_epoch++;
}

int sp_holds(sp_holders holders, int rank) {
    if (rank == (int)holders.owner)
        return 1;
    return rank ? (int)holders.first_copy <= rank && rank < (int)holders.end_of_copies : (int)holders.is_on_host;
}

static sp_holders sp_with_copy(sp_holders holders, int rank) {
    int above = (int)holders.end_of_copies, below = (int)holders.first_copy - 1;
    if (!rank)
        holders.is_on_host = 1;
    else if (above && rank == above + (above == (int)holders.owner))
        holders.end_of_copies = (unsigned long)rank + 1;
    else if (above && rank == below - (below == (int)holders.owner))
        holders.first_copy = (unsigned long)rank;
    else
        holders.first_copy = (unsigned long)rank, holders.end_of_copies = (unsigned long)rank + 1;
    return holders;
}

sp_holders sp_holders_of(sp_run_of_map run) { return (sp_holders){.value = run.value}; }

static sp_holders sp_only(int rank) {
    sp_holders holders = {.value = 0};
    return holders.owner = (unsigned long)rank, holders;
}

void sp_order_copy(int from, int to, sp_extent bytes) {
    sp_order_transfer(from, SP_SEND, to, bytes), sp_order_transfer(to, SP_RECEIVE, from, bytes);
    sp_count_volume(sp_size(bytes));
    sp_volume.bulk += (!from || !to) && sp_size(bytes) > SP_LONGEST_HALO ? sp_size(bytes) : 0;
}

/* Pages that were never touched need not travel. `will_fill` if the rank is certain to write most of them. */
static void sp_hand_out(int rank, sp_extent bytes, int will_fill) {
    for (sp_run_of_map run; sp_size(bytes); bytes.first = run.bytes.end) {
        if ((run = sp_first_blank_run(bytes)).value)
            sp_order_transfer(rank, SP_CLEAR, 0, run.bytes), sp_volume.blank += sp_size(run.bytes);
        else
            sp_order_copy(0, rank, run.bytes);
        if (will_fill || !run.value)
            sp_order_transfer(rank, SP_MAP_AHEAD, 0, run.bytes);
    }
}

void sp_acquire(int rank, sp_extent bytes, int will_fill) {
    SP_EACH_RUN(run, &sp_directory, bytes) {
        sp_holders holders = sp_holders_of(run);
        if (sp_holds(holders, rank))
            continue;
        if (!holders.owner && sp_size(run.bytes) > SP_LONGEST_PACKED)
            sp_hand_out(rank, run.bytes, will_fill);
        else
            sp_order_copy((int)holders.owner, rank, run.bytes);
        sp_assign(&sp_directory, run.bytes, sp_with_copy(holders, rank).value);
        if (!run.value)
            SP_APPEND(sp_unguarded, run.bytes);
    }
}

void sp_lose(int rank, sp_extent bytes) {
    enum { LEAST = 16 * SP_PAGE };
    if (sp_size(bytes) >= LEAST)
        SP_APPEND(sp_losses, ((sp_transfer){sp_pages_within(bytes), SP_CLEAR, rank}));
}

void sp_publish(int rank, sp_extent bytes) {
    sp_end_epoch_if_watched(bytes);
    SP_EACH_RUN(run, &sp_directory, bytes) {
        sp_holders holders = sp_holders_of(run);
        if (rank && sp_holds(holders, 0))
            SP_APPEND(sp_unguarded, run.bytes);
        if (sp_is_tight && rank != (int)holders.owner)
            sp_lose((int)holders.owner, run.bytes);
    }
    sp_assign(&sp_directory, bytes, sp_only(rank).value);
}

void sp_renew_guards(void) {
    for (const sp_transfer *loss = sp_losses.at; loss < sp_losses.at + sp_losses.count; loss++)
        if (loss->peer)
            sp_order_transfer(loss->peer, SP_CLEAR, 0, loss->bytes);
        else
            madvise((void *)loss->bytes.first, (size_t)sp_size(loss->bytes), MADV_DONTNEED);
    for (const sp_extent *bytes = sp_unguarded.at; bytes < sp_unguarded.at + sp_unguarded.count; bytes++) {
        sp_extent pages = sp_pages_around(*bytes);
        SP_EACH_RUN(run, &sp_directory, pages)
            if (run.value)
                sp_tighten(run.bytes, sp_holds(sp_holders_of(run), 0) ? SP_READABLE : SP_CLOSED);
        SP_EACH_RUN(run, &sp_watched, pages)
            if (run.value)
                sp_tighten(run.bytes, SP_READABLE);
    }
    sp_losses.count = sp_unguarded.count = 0;
}

static sp_extent sp_extent_of_reading(const sp_reading *reading) {
    return (sp_extent){(uintptr_t)reading->first, (uintptr_t)reading->first + (uintptr_t)reading->bytes};
}

/* A short reading may share its page with a counter, and is cheap to compare. It is watched only if its page is
 * anyway. */
void sp_watch_readings(sp_recollection *recollection) {
    enum { LEAST = SP_PAGE / 4 };
    sp_extent pages = {0, 0};
    if (!sp_kernels.loops_are_away)
        return;
    for (size_t k = 0; k < recollection->count; k++) {
        sp_extent bytes = sp_extent_of_reading(&recollection->readings[k]);
        if (sp_size(bytes) < LEAST || !sp_is_resident(bytes.first))
            continue;
        sp_assign(&sp_watched, bytes, 1);
        if (sp_pages_around(bytes).first != pages.end)
            sp_tighten(pages, SP_READABLE), pages.first = sp_pages_around(bytes).first;
        pages.end = sp_pages_around(bytes).end;
    }
    sp_tighten(pages, SP_READABLE);
    for (size_t k = recollection->count, exposed = k; k-- > 0; recollection->readings[k].next_exposed = exposed) {
        sp_extent bytes = sp_extent_of_reading(&recollection->readings[k]);
        pages = sp_pages_around(bytes);
        if (sp_size(pages) == SP_PAGE && sp_is_watched(pages))
            sp_assign(&sp_watched, bytes, 1), sp_tighten(pages, SP_READABLE);
        else
            exposed = k;
    }
    recollection->epoch = sp_epoch, sp_watches++;
}

long sp_bytes_away(void) {
    long bytes = 0;
    for (size_t k = 1; k < sp_directory.count; k++)
        if (!sp_holds((sp_holders){.value = sp_directory.at[k - 1].value}, 0))
            bytes += (long)(sp_directory.at[k].first - sp_directory.at[k - 1].first);
    return bytes;
}
