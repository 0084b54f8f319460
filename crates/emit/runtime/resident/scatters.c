#include "resident/scatters.h"

#include "core/environment.h"
#include "core/support.h"
#include "loops/owners.h"
#include "mpi/messages.h"
#include "resident/orders.h"

#include <errno.h>

static struct {
    sp_transfers others; /* the sums that other ranks own, each with the number of that owner */
    SP_LIST(struct sp_owner { int rank; sp_parcel entries; }) owners;
    size_t owner_count;
    SP_LIST(int) senders;
    signed char *marks;
} sp_scatter;

static void sp_set_marks(int mark) {
    for (const sp_transfer *sums = sp_scatter.others.at; sums < sp_scatter.others.at + sp_scatter.others.count; sums++)
        for (uintptr_t k = sums->bytes.first >> STAYPUT_MARK_SHIFT;
             k <= (sums->bytes.end - 1) >> STAYPUT_MARK_SHIFT; k++)
            sp_scatter.marks[k % STAYPUT_MARKS] = (signed char)mark;
}

/* Null if this rank owns it. */
static const sp_transfer *sp_others_around(uintptr_t at) {
    const sp_transfer *first = sp_scatter.others.at;
    for (size_t count = sp_scatter.others.count; count > 1; count -= count / 2)
        first += first[count / 2].bytes.first <= at ? count / 2 : 0;
    return first->bytes.first <= at && at < first->bytes.end ? first : NULL;
}

static void sp_divert_entries(stayput_buffer *log) {
    stayput_addition *kept = log->at;
    int error = errno;
    for (const stayput_addition *entry = kept, *end = entry + log->count; entry < end; entry++) {
        int is_marked = sp_scatter.marks[sp_mark_of(entry->to)];
        const sp_transfer *sums = is_marked ? sp_others_around(entry->to << 8 >> 8) : NULL;
        if (sums)
            SP_PUT(&sp_scatter.owners.at[sums->peer].entries, *entry);
        else
            *kept++ = *entry;
    }
    log->count = kept - (stayput_addition *)log->at, errno = error;
}

static int sp_number_of_owner(int rank) {
    size_t k = 0;
    while (k < sp_scatter.owner_count && sp_scatter.owners.at[k].rank != rank)
        k++;
    if (k == sp_scatter.owners.count)
        SP_APPEND(sp_scatter.owners, (struct sp_owner){.rank = rank});
    if (k == sp_scatter.owner_count)
        sp_scatter.owners.at[k].rank = rank, sp_scatter.owners.at[k].entries.count = 0, sp_scatter.owner_count++;
    return (int)k;
}

void sp_begin_scatter(sp_gathering *gathering, const char *listed, int count, int adds_in_place) {
    sp_scatter.others.count = sp_scatter.owner_count = sp_scatter.senders.count = 0;
    for (sp_transfer next; count--;) {
        SP_TAKE(&listed, next);
        if (next.kind == SP_SEND)
            next.peer = sp_number_of_owner(next.peer), SP_APPEND(sp_scatter.others, next);
        else
            SP_APPEND(sp_scatter.senders, next.peer);
    }
    if (!sp_scatter.marks)
        sp_scatter.marks = sp_zeros(STAYPUT_MARKS, 1);
    sp_set_marks(1);
    gathering->marks = adds_in_place ? sp_scatter.marks : NULL;
    gathering->diverts = sp_scatter.others.count ? sp_divert_entries : NULL;
}

long sp_end_scatter(void) {
    static sp_parcel entries;
    sp_environment program = sp_set_aside();
    long started = sp_nanoseconds();
    sp_set_marks(0);
    for (size_t k = 0; k < sp_scatter.owner_count; k++)
        sp_post_parcel(&sp_scatter.owners.at[k].entries, sp_scatter.owners.at[k].rank, SP_TAG_UPDATES);
    for (size_t k = 0; k < sp_scatter.senders.count; k++) {
        sp_receive_parcel(&entries, sp_scatter.senders.at[k], SP_TAG_UPDATES);
        sp_set_environment(&program);
        sp_replay((const stayput_addition *)entries.at, (long)(entries.count / sizeof(stayput_addition)));
        program = sp_set_aside();
    }
    sp_complete_posted();
    long waited = sp_nanoseconds() - started;
    return sp_set_environment(&program), waited;
}
