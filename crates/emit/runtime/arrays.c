/* Boxes of elements: their layout, and the tests that they must pass on entry. */
#include "stayput.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int sp_is_empty(const stayput_array *array) {
    for (int d = 0; d < array->rank; d++)
        if (array->lo[d] > array->hi[d])
            return 1;
    return 0;
}

/* Sets the strides for a box in memory of its own, and gives its bytes. The base is as if that memory were at zero. */
static size_t sp_lay_out(stayput_array *array) {
    int empty = sp_is_empty(array), last = array->rank - 1;
    long elements = last >= 0 && array->stride[last] > 0 ? array->stride[last] : 1;
    uintptr_t origin = 0;
    for (int d = last; d >= 0 && !empty; d--) {
        /* Rows that are a multiple of 4 KiB apart would fight for one set of the cache. */
        if (d < last && elements * array->size % 4096 == 0)
            elements += 64 / array->size;
        array->stride[d] = elements;
        origin += (uintptr_t)array->lo[d] * (uintptr_t)elements;
        if (__builtin_mul_overflow(elements, array->hi[d] - array->lo[d] + 1, &elements) || elements > STAYPUT_FAR / 32)
            sp_fail("out of memory: `%s` is too large", array->name);
    }
    array->base = (char *)(0 - origin * (uintptr_t)array->size);
    return (size_t)(elements * array->size);
}

static void sp_copy(char *to, long to_step, const char *from, long from_step, long count, long size) {
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 8)
        for (long k = 0; k < count; k++)
            memcpy(to + k * to_step, from + k * from_step, 8);
    else
        for (long k = 0; k < count; k++)
            memcpy(to + k * to_step, from + k * from_step, (size_t)size);
}

/* The bytes from `first` up to `end`. */
typedef struct {
    uintptr_t first, end;
    int written, record;
} sp_interval;

static sp_interval sp_interval_of(const stayput_array *array) {
    uintptr_t first = 0, last = 0, size = (uintptr_t)array->size;
    for (int d = 0; d < array->rank; d++) {
        int rising = array->stride[d] >= 0;
        first += (uintptr_t)array->stride[d] * (uintptr_t)(rising ? array->lo[d] : array->hi[d]);
        last += (uintptr_t)array->stride[d] * (uintptr_t)(rising ? array->hi[d] : array->lo[d]);
    }
    uintptr_t base = (uintptr_t)array->base;
    return (sp_interval){base + first * size, base + (last + 1) * size, array->flags & STAYPUT_WRITTEN, array->record};
}

/* Whether different subscripts mean different elements: each stride must step over all the smaller ones. */
static int sp_is_one_to_one(const stayput_array *array) {
    for (int d = 0; d < array->rank; d++) {
        double smaller = 0;
        for (int e = 0; e < array->rank; e++)
            if (e != d && labs(array->stride[e]) <= labs(array->stride[d]))
                smaller += (double)labs(array->stride[e]) * (double)(array->hi[e] - array->lo[e]);
        if (array->hi[d] > array->lo[d] && (double)labs(array->stride[d]) <= smaller)
            return 0;
    }
    return 1;
}

/* If set, it knows the pages whose values are fetched from other ranks when they are touched. */
static int (*sp_is_guarded)(uintptr_t page);

/* Linux reads the new mask of signals before it rejects the request, and touches nothing else. */
static int sp_is_page_readable(uintptr_t page) {
#ifndef __USE_MISC
    extern long syscall(long, ...);
#endif
    return (sp_is_guarded && sp_is_guarded(page)) || (page && syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) == -1 && errno == EINVAL);
}

/* A page that is mapped may still forbid reading, or lie past the end of its file. */
STAYPUT_API int stayput_is_readable(const volatile void *first, long bytes) {
    int error_number = errno;
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)first & -size, end = (uintptr_t)first + (uintptr_t)bytes;
    int readable = (uintptr_t)first < end && sp_is_page_readable((end - 1) & -size);
#ifdef MADV_POPULATE_READ /* one call for all pages, where the system knows it */
    if (readable && end - page > 4 * size && !madvise((void *)page, end - page, MADV_POPULATE_READ))
        page = end;
#endif
    for (; readable && page + size < end; page += size)
        readable = sp_is_page_readable(page);
    errno = error_number;
    return readable;
}

/* Whether the whole box can be read, also where the program would only have used it under a condition. */
static int sp_is_readable(const stayput_array *array) {
    if (!(array->flags & (STAYPUT_UNCERTAIN | STAYPUT_DOUBTFUL)) || sp_is_empty(array))
        return 1;
    sp_interval bytes = sp_interval_of(array);
    return stayput_is_readable((void *)bytes.first, (long)(bytes.end - bytes.first));
}

static int sp_are_readable(const stayput_kernel *kernel, const stayput_array *arrays) {
    for (const stayput_array *array = arrays; array < arrays + kernel->arrays; array++)
        if (!(array->flags & (STAYPUT_TABLE | STAYPUT_GUESSED)) && !sp_is_readable(array))
            return 0;
    return 1;
}

/* `count` elements of the program's, `step` bytes apart. The first has the subscripts `at`. */
typedef struct {
    const stayput_array *array;
    char *first;
    long step, count;
    const long *at;
} sp_row;

/* A job with more to keep has this as its first member. */
struct stayput_rows {
    void (*each)(stayput_rows *job, const sp_row *row);
};

STAYPUT_API void stayput_row(stayput_rows *job, const stayput_array *array, void *first, long stride, const long *at,
                             long count) {
    if (count > 0)
        job->each(job, &(sp_row){array, first, stride * array->size, count, at});
}

typedef struct {
    stayput_rows job;
    SP_LIST(sp_interval) intervals;
    int is_short; /* of memory */
} sp_row_list;

static void sp_list_interval(sp_row_list *list, sp_interval bytes) {
    sp_interval *grown = list->is_short ? NULL : sp_try_room(list->intervals.at, list->intervals.count, &list->intervals.room, sizeof bytes);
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

/* Whether no written element is also an element of another array, or of the same one under other subscripts. */
static int sp_are_apart(const stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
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
                                  same->end > bytes.end ? same->end : bytes.end, same->written | bytes.written, bytes.record};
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
