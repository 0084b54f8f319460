#include "resident/host.h"

#include "core/support.h"
#include "include/stayput.h"
#include "kernels/context.h"
#include "mpi/context.h"
#include "resident/directory.h"
#include "resident/guards.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/regions.h"

#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* Pages that the program may write while others have copies, each as it was before. */
static struct {
    struct {
        uintptr_t page;
        uint64_t words[SP_PAGE / 8];
    } at[SP_TWINS];
    int count;
} sp_twins;

void sp_publish_host_writes(void) {
    for (int k = 0; k < sp_twins.count; k++) {
        sp_extent page = {sp_twins.at[k].page, sp_twins.at[k].page + SP_PAGE};
        sp_lift_guards(page, 0);
        for (size_t word = 0, end; word < SP_PAGE / 8; word = end + 1) {
            end = word;
            while (end < SP_PAGE / 8 && memcmp(&sp_twins.at[k].words[end], (const char *)page.first + 8 * end, 8))
                end++;
            if (end > word)
                sp_publish(0, (sp_extent){page.first + 8 * word, page.first + 8 * end});
        }
        SP_APPEND(sp_unguarded, page);
    }
    sp_twins.count = 0;
}

/* Oldest first. `lender` is the worker that gets it back if it was written, or zero. */
static SP_LIST(struct sp_loan { sp_extent pages; int lender; }) sp_loans;
static long sp_borrowed_bytes;

static void sp_return_oldest_loan(void) {
    struct sp_loan loan = sp_loans.at[0];
    memmove(sp_loans.at, sp_loans.at + 1, --sp_loans.count * sizeof loan);
    sp_borrowed_bytes -= sp_size(loan.pages);
    sp_publish_host_writes();
    SP_EACH_RUN(run, &sp_directory, loan.pages) {
        sp_holders holders = sp_holders_of(run);
        if (holders.is_on_host) {
            holders.is_on_host = 0;
            sp_assign(&sp_directory, run.bytes, holders.value), sp_lose(0, run.bytes);
            SP_APPEND(sp_unguarded, run.bytes);
        } else if (!run.value && loan.lender) {
            sp_acquire(loan.lender, run.bytes, 0), sp_publish(loan.lender, run.bytes);
        }
    }
    sp_send_transfers();
    sp_renew_guards();
}

/* Its owner; or, if no worker has had it, the rank whose part of its object it is. */
static int sp_lender_of(uintptr_t at) {
    sp_extent object = sp_object_around(at);
    int owner = (int)sp_holders_of(sp_run_around(&sp_directory, at)).owner;
    return owner || !sp_is_in(object, at) ? owner
                                          : (int)((long)(at - object.first) / (sp_size(object) / sp_mpi.size + 1));
}

/* `pages` are resident. They stay within the program's reach until the next loop, or until many more have been
 * fetched. */
static void sp_fetch_pages(sp_extent pages, int writes) {
    while (sp_loans.count && sp_borrowed_bytes > SP_MOST_BORROWED)
        sp_return_oldest_loan();
    if (sp_size(pages) >= SP_LEAST_BORROWED) {
        uintptr_t middle = pages.first + (uintptr_t)sp_size(pages) / 2;
        SP_APPEND(sp_loans, ((struct sp_loan){pages, writes && sp_is_tight ? sp_lender_of(middle) : 0}));
        sp_borrowed_bytes += sp_size(pages);
    }
    sp_limit_guards();
    sp_set_guard(pages, SP_OPEN);
    if (writes)
        sp_end_epoch_if_watched(pages);
    sp_acquire(0, pages, 0);
    sp_send_transfers();
    if (!writes) {
        SP_APPEND(sp_unguarded, pages);
    } else if (sp_size(pages) == SP_PAGE && sp_twins.count < SP_TWINS) {
        sp_twins.at[sp_twins.count].page = pages.first;
        memcpy(sp_twins.at[sp_twins.count++].words, (const void *)pages.first, SP_PAGE);
    } else {
        sp_publish(0, pages);
    }
    sp_renew_guards();
}

/* The one that has got this page or its neighbour, or null. */
static sp_extent *sp_sweep_at(sp_extent page) {
    for (sp_extent *sweep = sp_host_sweeps; sweep < sp_host_sweeps + SP_SWEEPS; sweep++)
        if (sweep->end == page.first || sweep->first == page.end || sp_is_in(*sweep, page.first))
            return sweep;
    return NULL;
}

int sp_fetch_element(uintptr_t at, sp_extent bytes, int writes) {
    enum { MOST_IN_PAGE = 3 };
    sp_extent page = sp_pages_around((sp_extent){at, at + 1});
    struct sp_probed *probed = &sp_host_probes[page.first / SP_PAGE % SP_PROBED_PAGES];
    *probed = (struct sp_probed){page.first, probed->page == page.first ? probed->count + 1 : 1};
    if (probed->count > MOST_IN_PAGE || sp_sweep_at(page))
        return 0;
    SP_EACH_RUN(region, &sp_regions, bytes) {
        if (region.value == SP_RESIDENT)
            sp_acquire(0, region.bytes, 0);
        if (region.value == SP_RESIDENT && writes)
            sp_publish(0, region.bytes);
    }
    sp_send_transfers();
    sp_renew_guards();
    return 1;
}

void sp_fetch_around(uintptr_t at, int writes) {
    static unsigned oldest;
    sp_extent pages = sp_pages_around((sp_extent){at, at + 1}), *sweep = sp_sweep_at(pages);
    if (!sweep) {
        sweep = &sp_host_sweeps[oldest++ % SP_SWEEPS];
    } else if (sp_is_in(*sweep, at)) { /* a write after a read, or a probe in the next step */
        pages = writes && sp_size(*sweep) >= SP_LEAST_BORROWED ? *sweep : pages;
    } else {
        uintptr_t length = (uintptr_t)stayput_min(2 * sp_size(*sweep), SP_LONGEST_FETCH);
        if (sweep->end == pages.first)
            pages.end = pages.first + length;
        else
            pages.first = pages.end - length;
    }
    sp_fetch_pages(*sweep = sp_common(pages, sp_run_around(&sp_regions, at).bytes), writes);
}

void sp_fetch_if_guarded(sp_extent bytes, int writes) {
    sp_extent pages = sp_pages_around(bytes);
    for (int has_fetched = 1; has_fetched--;)
        SP_EACH_RUN(run, &sp_guards, pages)
            if (sp_stops(run.value, writes))
                sp_fetch_around(run.bytes.first, writes), has_fetched = 1, run.bytes.end = run.bytes.first + SP_PAGE;
}

void sp_fetch_everything(void) {
    const sp_extent everywhere = {0, UINTPTR_MAX};
    sp_guard_all(SP_OPEN);
    SP_EACH_RUN(run, &sp_directory, everywhere)
        if (!sp_holds(sp_holders_of(run), 0))
            sp_order_transfer(0, SP_MAP_AHEAD, 0, run.bytes), sp_acquire(0, run.bytes, 0);
    sp_end_epoch_if_watched(everywhere);
    sp_send_transfers();
    SP_EACH_RUN(run, &sp_directory, everywhere)
        sp_lose((int)sp_holders_of(run).owner, sp_holders_of(run).owner && sp_is_tight ? run.bytes : (sp_extent){0, 0});
    sp_directory.count = sp_unguarded.count = sp_loans.count = 0;
    sp_twins.count = sp_borrowed_bytes = 0;
    sp_renew_guards();
}

long sp_fork_with_everything(long (*fork)(void)) {
    const sp_extent everywhere = {0, UINTPTR_MAX};
    sp_guard_all(SP_OPEN);
    sp_publish_host_writes();
    SP_EACH_RUN(run, &sp_directory, everywhere)
        if (!sp_holds(sp_holders_of(run), 0))
            sp_order_copy((int)sp_holders_of(run).owner, 0, run.bytes);
    sp_send_transfers();
    long child = fork();
    if (!child)
        return sp_kernels.loops_are_away = 0;
    SP_EACH_RUN(run, &sp_directory, everywhere)
        if (!sp_holds(sp_holders_of(run), 0))
            memset((void *)run.bytes.first, 0xff, (size_t)sp_size(run.bytes));
    sp_guard_all(SP_CLOSED);
    return child;
}

void sp_forget_pages(sp_extent pages) {
    sp_publish_host_writes();
    SP_EACH_RUN(run, &sp_directory, pages)
        sp_lose((int)sp_holders_of(run).owner, sp_holders_of(run).owner ? run.bytes : (sp_extent){0, 0});
    sp_assign(&sp_directory, pages, 0);
    sp_end_epoch_if_watched(pages);
    sp_set_guard(pages, SP_OPEN);
    sp_clear(pages);
    sp_renew_guards();
}
