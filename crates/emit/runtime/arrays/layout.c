#include "arrays/layout.h"

#include "arrays/context.h"
#include "core/support.h"
#include "include/stayput.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int sp_is_empty(const stayput_array *array) {
    for (int d = 0; d < array->dimensions; d++)
        if (array->lo[d] > array->hi[d])
            return 1;
    return 0;
}

double sp_box_bytes(const stayput_array *array, int dimension) {
    double bytes = (double)array->size;
    for (int d = 0; d < array->dimensions; d++)
        bytes *= d == dimension ? 1 : stayput_span(array->lo[d], array->hi[d]);
    return bytes;
}

size_t sp_lay_out(stayput_array *array) {
    int empty = sp_is_empty(array), last = array->dimensions - 1;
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

void sp_copy(char *to, long to_step, const char *from, long from_step, long count, long size) {
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 8)
        for (long k = 0; k < count; k++)
            memcpy(to + k * to_step, from + k * from_step, 8);
    else
        for (long k = 0; k < count; k++)
            memcpy(to + k * to_step, from + k * from_step, (size_t)size);
}

sp_interval sp_interval_of(const stayput_array *array) {
    uintptr_t first = 0, last = 0, size = (uintptr_t)array->size;
    for (int d = 0; d < array->dimensions; d++) {
        int rising = array->stride[d] >= 0;
        first += (uintptr_t)array->stride[d] * (uintptr_t)(rising ? array->lo[d] : array->hi[d]);
        last += (uintptr_t)array->stride[d] * (uintptr_t)(rising ? array->hi[d] : array->lo[d]);
    }
    uintptr_t base = (uintptr_t)array->base;
    return (sp_interval){base + first * size, base + (last + 1) * size, array->flags & STAYPUT_WRITTEN, array->record};
}

/* Linux reads the new mask of signals before it rejects the request, and touches nothing else. */
static int sp_is_page_readable(uintptr_t page) {
#ifndef __USE_MISC
    extern long syscall(long, ...);
#endif
    return (sp_arrays.is_guarded && sp_arrays.is_guarded(page)) ||
           (page && syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) == -1 && errno == EINVAL);
}

/* A page that is mapped may still forbid reading, or lie past the end of its file. */
STAYPUT_API int stayput_is_readable(const volatile void *first, long bytes) {
    int error_number = errno;
    uintptr_t size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)first & -size,
              end = (uintptr_t)first + (uintptr_t)bytes;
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

int sp_is_readable(const stayput_array *array) {
    if (!(array->flags & (STAYPUT_MAY_NOT_EXIST | STAYPUT_MAY_WRITE)) || sp_is_empty(array))
        return 1;
    sp_interval bytes = sp_interval_of(array);
    return stayput_is_readable((void *)bytes.first, (long)(bytes.end - bytes.first));
}

int sp_are_readable(const stayput_kernel *kernel, const stayput_array *arrays) {
    for (const stayput_array *array = arrays; array < arrays + kernel->arrays; array++)
        if (!(array->flags & (STAYPUT_TABLE | STAYPUT_SPECULATED)) && !sp_is_readable(array))
            return 0;
    return 1;
}

STAYPUT_API void stayput_row(stayput_rows *job, const stayput_array *array, void *first, long stride, const long *at,
                             long count) {
    if (count > 0)
        job->each(job, &(sp_row){array, first, stride * array->size, count, at});
}
