#include "kernel_residency/aliasing.h"

#include "arrays/aliasing.h"
#include "arrays/layout.h"
#include "arrays/sections.h"
#include "core/support.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "kernel_residency/arrays.h"
#include "kernel_residency/directory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* With more events than this for one array, calls do not repeat each other, and every call would take longer. */
enum { SP_LONGEST_HISTORY = 48 };

static long sp_common_divisor(long a, long b) { return b ? sp_common_divisor(b, a % b) : a; }

static sp_claim sp_claim_of(const stayput_array *array, long kept) {
    sp_claim claim = {.bytes = sp_interval_of(array), .kept = kept, .size = array->size};
    for (int d = 0; d < array->rank; d++)
        if (array->lo[d] < array->hi[d])
            claim.period = sp_common_divisor(claim.period, labs(array->stride[d]) * array->size);
    return claim;
}

/* The fields of an array of structs lie among each other, and yet share no byte. */
static int sp_clash(const sp_claim *a, const sp_claim *b) {
    if (a->bytes.first >= b->bytes.end || b->bytes.first >= a->bytes.end || !(a->bytes.written || b->bytes.written))
        return 0;
    if (a->kept == b->kept)
        return a->origin != b->origin;
    long period = sp_common_divisor(a->period, b->period), ahead = (long)(b->bytes.first - a->bytes.first);
    if (!period)
        return 1;
    ahead -= stayput_floor(ahead, period) * period;
    return ahead < a->size || period - ahead < b->size;
}

static int sp_is_claimed(const sp_claims *claims, const stayput_array *loose) {
    sp_claim own = sp_claim_of(loose, -1);
    for (size_t k = 0; k < claims->count && claims->at[k].bytes.first < own.bytes.end; k++)
        if (sp_clash(&claims->at[k], &own))
            return 1;
    return 0;
}

int sp_hides_scalar(const sp_claims *claims, const stayput_array *arrays, int count, const stayput_visit *visit) {
    int hides = 0;
    for (const stayput_array *array = arrays; array < arrays + count; array++)
        hides = hides || (!array->rank && sp_is_claimed(claims, array));
    for (int k = 0; k < visit->watch_count; k++) {
        stayput_watch watch = visit->watches[k];
        stayput_array scalar = {.flags = watch.written ? STAYPUT_WRITTEN : 0, .size = watch.size, .base = (char *)watch.address};
        hides = hides || sp_is_claimed(claims, &scalar);
    }
    return hides;
}

static int sp_is_same_array(const stayput_array *a, const stayput_array *b) {
    return a->base == b->base && a->table == b->table && a->size == b->size && a->rank == b->rank &&
           !memcmp(a->stride, b->stride, sizeof a->stride);
}

void sp_identify(sp_use *uses, int count) {
    long next = (long)sp_kept_arrays.count;
    for (sp_use *use = uses; use < uses + count; use++) {
        use->kept = -1;
        if (sp_is_empty(&use->array))
            continue;
        for (size_t k = 0; k < sp_kept_arrays.count; k++)
            if (sp_is_same_array(&sp_kept_arrays.at[k].program, &use->array) && sp_kept_arrays.at[k].step == use->step)
                use->kept = (long)k;
        for (const sp_use *other = uses; other < use; other++)
            if (other->kept >= 0 && sp_is_same_array(&other->array, &use->array) && other->step == use->step)
                use->kept = other->kept;
        use->kept = use->kept < 0 ? next++ : use->kept;
    }
}

/* An array as it will be after a call: the one at `kept`, with the events of its history and of the call. */
typedef struct {
    stayput_array array;
    SP_LIST(const sp_event *) events;
    int is_loose, is_new;
} sp_prospect;

static sp_prospect sp_prospect_of(long kept, const sp_use *uses, int count) {
    sp_prospect prospect = {0};
    sp_kept known = kept < (long)sp_kept_arrays.count ? sp_kept_arrays.at[kept] : (sp_kept){0};
    for (const sp_event *event = known.history; event; event = event->earlier)
        SP_APPEND(prospect.events, event);
    for (const sp_use *use = uses; use < uses + count; use++) {
        if (use->kept != kept)
            continue;
        if (!known.program.size)
            known.program = use->array, known.whole = use->box;
        sp_piece before = known.whole;
        sp_enclose(&known.whole, &use->box);
        prospect.is_new |= memcmp(&before, &known.whole, sizeof before) != 0;
        for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
            if (use->events[kind] && !*sp_find_event(&known.history, use->events[kind]))
                SP_APPEND(prospect.events, use->events[kind]), prospect.is_new = 1;
    }
    prospect.array = sp_with_box(known.program, &known.whole);
    prospect.array.flags &= STAYPUT_TABLE;
    for (size_t k = 0; k < prospect.events.count; k++)
        prospect.array.flags |= prospect.events.at[k]->kind == SP_WROTE ? STAYPUT_WRITTEN : 0;
    prospect.is_loose = sp_is_loose(&known.program, &known.whole);
    return prospect;
}

static void sp_claim_rows(sp_claims *claims, const sp_prospect *table, long kept) {
    const stayput_array *array = &table->array;
    for (size_t e = 0; e < table->events.count; e++)
        for (size_t k = 0; table->events.at[e]->kind != SP_STORED && k < table->events.at[e]->pieces.count; k++) {
            const sp_piece *piece = &table->events.at[e]->pieces.at[k];
            sp_piece row = *piece;
            do {
                uintptr_t first = (uintptr_t)sp_locate(array, row.lo), number = 0;
                for (int d = 0; d < array->rank; d++)
                    number = number * (uintptr_t)(array->hi[d] - array->lo[d] + 1) + (uintptr_t)(row.lo[d] - array->lo[d]);
                uintptr_t end = first + (uintptr_t)(sp_row_length(piece, array->rank) * array->size);
                sp_claim claim = {{first, end, array->flags & STAYPUT_WRITTEN, 0}, kept,
                                  first - number * (uintptr_t)array->size, array->size, array->size};
                SP_APPEND(*claims, claim);
            } while (sp_next_row(piece, array->rank, row.lo));
        }
}

/* Sorts claims, joins those that repeat each other, and says whether all are apart. */
static int sp_sort_claims(sp_claims *claims) {
    if (claims->count)
        qsort(claims->at, claims->count, sizeof *claims->at, sp_by_start);
    size_t count = 0;
    for (size_t k = 0; k < claims->count; k++) {
        sp_claim *last = count ? &claims->at[count - 1] : NULL, own = claims->at[k];
        if (last && last->kept == own.kept && last->origin == own.origin && own.bytes.first <= last->bytes.end)
            last->bytes.end = own.bytes.end > last->bytes.end ? own.bytes.end : last->bytes.end;
        else
            claims->at[count++] = own;
    }
    claims->count = count;
    for (size_t k = 0; k < count; k++)
        for (size_t later = k + 1; later < count && claims->at[later].bytes.first < claims->at[k].bytes.end; later++)
            if (sp_clash(&claims->at[k], &claims->at[later]))
                return 0;
    return 1;
}

static int sp_fit_memory(const sp_prospect *all, long count, int ranks) {
    for (int rank = 1; sp_worker_bytes() < STAYPUT_FAR && rank < ranks; rank++) {
        double bytes = 0;
        for (const sp_prospect *own = all; own < all + count; own++) {
            sp_piece hull;
            int holds_any = 0;
            for (size_t e = 0; e < own->events.count; e++)
                holds_any = sp_room_for(own->events.at[e], rank, &hull, holds_any);
            stayput_array box = holds_any ? sp_with_box(own->array, &hull) : (stayput_array){0};
            bytes += sp_box_bytes(&box, -1);
        }
        if (bytes > (double)sp_worker_bytes())
            return 0;
    }
    return 1;
}

int sp_admit(const sp_use *uses, int count, const stayput_array *arrays, const stayput_visit *visit, int ranks) {
    long total = (long)sp_kept_arrays.count;
    for (int k = 0; k < count; k++)
        total = stayput_max(total, uses[k].kept + 1);
    sp_prospect *all = sp_allocate((size_t)total * sizeof *all);
    int fine = 1, is_new = 0;
    for (long k = 0; k < total; k++) {
        all[k] = sp_prospect_of(k, uses, count);
        is_new |= all[k].is_new && !all[k].is_loose;
        fine &= all[k].events.count <= SP_LONGEST_HISTORY;
    }
    /* Ranks are given the gaps between strided rows too, and a shadow copies all of the box around the calls' own. */
    for (int k = 0; k < count && is_new; k++)
        if (uses[k].kept >= 0 && !(uses[k].array.flags & STAYPUT_TABLE)) {
            stayput_array whole = all[uses[k].kept].array;
            whole.flags |= STAYPUT_UNCERTAIN;
            fine = fine && sp_is_readable(&whole);
        }
    sp_claims claims = is_new ? (sp_claims){0} : sp_claimed;
    for (long k = 0; k < total && is_new; k++) {
        if (all[k].array.flags & STAYPUT_TABLE) {
            sp_claim_rows(&claims, &all[k], k);
        } else if (!all[k].is_loose) {
            SP_APPEND(claims, sp_claim_of(&all[k].array, k));
            fine &= !(all[k].array.flags & STAYPUT_WRITTEN) || sp_is_one_to_one(&all[k].array);
        }
    }
    fine = fine && (!is_new || (sp_sort_claims(&claims) && sp_fit_memory(all, total, ranks)));
    fine = fine && !sp_hides_scalar(&claims, arrays, count, visit);
    for (long k = 0; k < total; k++) {
        fine = fine && !(all[k].is_loose && sp_is_claimed(&claims, &all[k].array));
        free(all[k].events.at);
    }
    if (is_new) {
        free(fine ? sp_claimed.at : claims.at);
        sp_claimed = fine ? claims : sp_claimed;
    }
    free(all);
    return !fine ? SP_REFUSED : is_new ? SP_WITH_NEW_BOXES : SP_REPEATED;
}
