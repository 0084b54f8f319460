#include "kernel_residency/aliasing.h"

#include "arrays/aliasing.h"
#include "arrays/layout.h"
#include "arrays/sections.h"
#include "core/support.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "kernel_residency/arrays.h"
#include "kernel_residency/context.h"
#include "kernel_residency/directory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* With more events than this for one array, calls do not repeat each other, and every call would take longer. */
enum { SP_MOST_EVENTS = 48 };

static long sp_common_divisor(long a, long b) { return b ? sp_common_divisor(b, a % b) : a; }

static sp_address_range sp_address_range_of(const stayput_array *array, long resident) {
    sp_address_range range = {.bytes = sp_interval_of(array), .resident = resident, .size = array->size};
    for (int d = 0; d < array->dimensions; d++)
        if (array->lo[d] < array->hi[d])
            range.period = sp_common_divisor(range.period, labs(array->stride[d]) * array->size);
    return range;
}

/* The fields of an array of structs lie among each other, and yet share no byte. */
static int sp_may_alias(const sp_address_range *a, const sp_address_range *b) {
    if (a->bytes.first >= b->bytes.end || b->bytes.first >= a->bytes.end || !(a->bytes.written || b->bytes.written))
        return 0;
    if (a->resident == b->resident)
        return a->origin != b->origin;
    long period = sp_common_divisor(a->period, b->period), ahead = (long)(b->bytes.first - a->bytes.first);
    if (!period)
        return 1;
    ahead -= stayput_floor(ahead, period) * period;
    return ahead < a->size || period - ahead < b->size;
}

static int sp_aliases_any(const sp_address_ranges *ranges, const stayput_array *transient) {
    sp_address_range range = sp_address_range_of(transient, -1);
    for (size_t k = 0; k < ranges->count && ranges->at[k].bytes.first < range.bytes.end; k++)
        if (sp_may_alias(&ranges->at[k], &range))
            return 1;
    return 0;
}

int sp_hides_scalar(const sp_address_ranges *ranges, const stayput_array *arrays, int count,
                    const stayput_resident_call *resident_call) {
    int hides = 0;
    for (const stayput_array *array = arrays; array < arrays + count; array++)
        hides = hides || (!array->dimensions && sp_aliases_any(ranges, array));
    for (int k = 0; k < resident_call->watch_count; k++) {
        stayput_watch watch = resident_call->watches[k];
        stayput_array scalar = {
            .flags = watch.written ? STAYPUT_WRITTEN : 0, .size = watch.size, .base = (char *)watch.address};
        hides = hides || sp_aliases_any(ranges, &scalar);
    }
    return hides;
}

static int sp_is_same_array(const stayput_array *a, const stayput_array *b) {
    return a->base == b->base && a->table == b->table && a->size == b->size && a->dimensions == b->dimensions &&
           !memcmp(a->stride, b->stride, sizeof a->stride);
}

void sp_identify(sp_use *uses, int count) {
    long next = (long)sp_residency.arrays.count;
    for (sp_use *use = uses; use < uses + count; use++) {
        use->resident = -1;
        if (sp_is_empty(&use->array))
            continue;
        for (size_t k = 0; k < sp_residency.arrays.count; k++)
            if (sp_is_same_array(&sp_residency.arrays.at[k].program, &use->array) &&
                sp_residency.arrays.at[k].step == use->step)
                use->resident = (long)k;
        for (const sp_use *other = uses; other < use; other++)
            if (other->resident >= 0 && sp_is_same_array(&other->array, &use->array) && other->step == use->step)
                use->resident = other->resident;
        use->resident = use->resident < 0 ? next++ : use->resident;
    }
}

/* An array as it will be after a call: the one at `resident`, with the events of its directory and of the call. */
typedef struct {
    stayput_array array;
    SP_LIST(const sp_event *) events;
    int is_transient, is_new;
} sp_prospect;

static sp_prospect sp_prospect_of(long resident, const sp_use *uses, int count) {
    sp_prospect prospect = {0};
    sp_resident_array known = resident < (long)sp_residency.arrays.count ? sp_residency.arrays.at[resident]
                                                                         : (sp_resident_array){0};
    for (const sp_event *event = known.directory; event; event = event->earlier)
        SP_APPEND(prospect.events, event);
    for (const sp_use *use = uses; use < uses + count; use++) {
        if (use->resident != resident)
            continue;
        if (!known.program.size)
            known.program = use->array, known.whole = use->box;
        sp_section before = known.whole;
        sp_enclose(&known.whole, &use->box);
        prospect.is_new |= memcmp(&before, &known.whole, sizeof before) != 0;
        for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
            if (use->events[kind] && !*sp_find_event(&known.directory, use->events[kind]))
                SP_APPEND(prospect.events, use->events[kind]), prospect.is_new = 1;
    }
    prospect.array = sp_with_box(known.program, &known.whole);
    prospect.array.flags &= STAYPUT_TABLE;
    for (size_t k = 0; k < prospect.events.count; k++)
        prospect.array.flags |= prospect.events.at[k]->kind == SP_WROTE ? STAYPUT_WRITTEN : 0;
    prospect.is_transient = sp_is_transient(&known.program, &known.whole);
    return prospect;
}

static void sp_add_row_ranges(sp_address_ranges *ranges, const sp_prospect *table, long resident) {
    const stayput_array *array = &table->array;
    for (size_t e = 0; e < table->events.count; e++)
        for (size_t k = 0; table->events.at[e]->kind != SP_STORED && k < table->events.at[e]->sections.count; k++) {
            const sp_section *section = &table->events.at[e]->sections.at[k];
            sp_section row = *section;
            do {
                uintptr_t first = (uintptr_t)sp_locate(array, row.lo), number = 0;
                for (int d = 0; d < array->dimensions; d++)
                    number = number * (uintptr_t)(array->hi[d] - array->lo[d] + 1) +
                             (uintptr_t)(row.lo[d] - array->lo[d]);
                uintptr_t end = first + (uintptr_t)(sp_row_length(section, array->dimensions) * array->size);
                sp_address_range range = {{first, end, array->flags & STAYPUT_WRITTEN, 0}, resident,
                                  first - number * (uintptr_t)array->size, array->size, array->size};
                SP_APPEND(*ranges, range);
            } while (sp_next_row(section, array->dimensions, row.lo));
        }
}

/* Sorts ranges, joins those that repeat each other, and says whether none may alias another. */
static int sp_sort_ranges(sp_address_ranges *ranges) {
    if (ranges->count)
        qsort(ranges->at, ranges->count, sizeof *ranges->at, sp_by_start);
    size_t count = 0;
    for (size_t k = 0; k < ranges->count; k++) {
        sp_address_range *last = count ? &ranges->at[count - 1] : NULL, range = ranges->at[k];
        if (last && last->resident == range.resident && last->origin == range.origin &&
            range.bytes.first <= last->bytes.end)
            last->bytes.end = range.bytes.end > last->bytes.end ? range.bytes.end : last->bytes.end;
        else
            ranges->at[count++] = range;
    }
    ranges->count = count;
    for (size_t k = 0; k < count; k++)
        for (size_t later = k + 1; later < count && ranges->at[later].bytes.first < ranges->at[k].bytes.end; later++)
            if (sp_may_alias(&ranges->at[k], &ranges->at[later]))
                return 0;
    return 1;
}

static int sp_fit_memory(const sp_prospect *all, long count, int ranks) {
    for (int rank = 1; sp_worker_bytes() < STAYPUT_FAR && rank < ranks; rank++) {
        double bytes = 0;
        for (const sp_prospect *prospect = all; prospect < all + count; prospect++) {
            sp_section hull;
            int holds_any = 0;
            for (size_t e = 0; e < prospect->events.count; e++)
                holds_any = sp_room_for(prospect->events.at[e], rank, &hull, holds_any);
            stayput_array box = holds_any ? sp_with_box(prospect->array, &hull) : (stayput_array){0};
            bytes += sp_box_bytes(&box, -1);
        }
        if (bytes > (double)sp_worker_bytes())
            return 0;
    }
    return 1;
}

int sp_admit(const sp_use *uses, int count, const stayput_array *arrays, const stayput_resident_call *resident_call,
             int ranks) {
    long total = (long)sp_residency.arrays.count;
    for (int k = 0; k < count; k++)
        total = stayput_max(total, uses[k].resident + 1);
    sp_prospect *all = sp_allocate((size_t)total * sizeof *all);
    int fine = 1, is_new = 0;
    for (long k = 0; k < total; k++) {
        all[k] = sp_prospect_of(k, uses, count);
        is_new |= all[k].is_new && !all[k].is_transient;
        fine &= all[k].events.count <= SP_MOST_EVENTS;
    }
    /* Ranks are given the gaps between strided rows too, and a shadow copies all of the box around the calls' own. */
    for (int k = 0; k < count && is_new; k++)
        if (uses[k].resident >= 0 && !(uses[k].array.flags & STAYPUT_TABLE)) {
            stayput_array whole = all[uses[k].resident].array;
            whole.flags |= STAYPUT_MAY_NOT_EXIST;
            fine = fine && sp_is_readable(&whole);
        }
    sp_address_ranges ranges = is_new ? (sp_address_ranges){0} : sp_residency.ranges;
    for (long k = 0; k < total && is_new; k++) {
        if (all[k].array.flags & STAYPUT_TABLE) {
            sp_add_row_ranges(&ranges, &all[k], k);
        } else if (!all[k].is_transient) {
            SP_APPEND(ranges, sp_address_range_of(&all[k].array, k));
            fine &= !(all[k].array.flags & STAYPUT_WRITTEN) || sp_is_one_to_one(&all[k].array);
        }
    }
    fine = fine && (!is_new || (sp_sort_ranges(&ranges) && sp_fit_memory(all, total, ranks)));
    fine = fine && !sp_hides_scalar(&ranges, arrays, count, resident_call);
    for (long k = 0; k < total; k++) {
        fine = fine && !(all[k].is_transient && sp_aliases_any(&ranges, &all[k].array));
        free(all[k].events.at);
    }
    if (is_new) {
        free(fine ? sp_residency.ranges.at : ranges.at);
        sp_residency.ranges = fine ? ranges : sp_residency.ranges;
    }
    free(all);
    return !fine ? SP_REFUSED : is_new ? SP_WITH_NEW_BOXES : SP_REPEATED;
}
