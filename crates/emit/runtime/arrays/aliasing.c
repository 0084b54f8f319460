#include "arrays/aliasing.h"

#include "arrays/layout.h"
#include "core/support.h"
#include "include/stayput.h"

#include <stdint.h>
#include <stdlib.h>

/* Whether different subscripts mean different elements: each stride must step over all the smaller ones. */
static int sp_is_one_to_one(const stayput_array *array) {
    for (int d = 0; d < array->dimensions; d++) {
        double smaller = 0;
        for (int e = 0; e < array->dimensions; e++)
            if (e != d && labs(array->stride[e]) <= labs(array->stride[d]))
                smaller += (double)labs(array->stride[e]) * (double)(array->hi[e] - array->lo[e]);
        if (array->hi[d] > array->lo[d] && (double)labs(array->stride[d]) <= smaller)
            return 0;
    }
    return 1;
}

typedef struct {
    stayput_rows job;
    SP_LIST(sp_interval) intervals;
    int is_short; /* of memory */
} sp_row_list;

static void sp_list_interval(sp_row_list *list, sp_interval bytes) {
    sp_interval *grown = list->is_short ? NULL
                                        : sp_try_room(list->intervals.at, list->intervals.count, &list->intervals.room,
                                                      sizeof bytes);
    if (!(list->is_short = !grown))
        (list->intervals.at = grown)[list->intervals.count++] = bytes;
}

static void sp_list_row(stayput_rows *job, const sp_row *row) {
    uintptr_t ends[2] = {(uintptr_t)row->first, (uintptr_t)row->first + (uintptr_t)((row->count - 1) * row->step)};
    sp_interval bytes = {ends[row->step < 0], ends[row->step >= 0] + (uintptr_t)row->array->size,
                         row->array->flags & STAYPUT_WRITTEN, 0};
    sp_list_interval((sp_row_list *)job, bytes);
}

static int sp_by_start(const void *a, const void *b) {
    uintptr_t left = ((const sp_interval *)a)->first, right = ((const sp_interval *)b)->first;
    return (left > right) - (left < right);
}

int sp_passes_alias_check(const stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
    sp_row_list list = {.job = {sp_list_row}};
    int apart = 1;
    for (const stayput_array *array = arrays; array < arrays + kernel->arrays; array++) {
        if (sp_is_empty(array) || array->flags & STAYPUT_TABLE)
            continue;
        sp_interval bytes = sp_interval_of(array), *same = NULL;
        apart &= bytes.first < bytes.end && (!bytes.written || sp_is_one_to_one(array));
        for (size_t k = 0; k < list.intervals.count && bytes.record; k++)
            if (list.intervals.at[k].record == bytes.record)
                same = &list.intervals.at[k];
        if (same)
            *same = (sp_interval){same->first < bytes.first ? same->first : bytes.first,
                                  same->end > bytes.end ? same->end : bytes.end, same->written | bytes.written,
                                  bytes.record};
        else
            sp_list_interval(&list, bytes);
    }
    if (kernel->rows)
        kernel->rows(values, arrays, &list.job, STAYPUT_ROWS_TOUCHED);
    if (list.intervals.count)
        qsort(list.intervals.at, list.intervals.count, sizeof *list.intervals.at, sp_by_start);
    uintptr_t end_of_any = 0, end_of_written = 0;
    for (size_t k = 0; k < list.intervals.count; k++) {
        sp_interval bytes = list.intervals.at[k];
        apart &= bytes.first >= (bytes.written ? end_of_any : end_of_written);
        end_of_any = bytes.end > end_of_any ? bytes.end : end_of_any;
        end_of_written = bytes.written ? bytes.end : end_of_written;
    }
    free(list.intervals.at);
    return apart && !list.is_short;
}
