#include "kernels/check.h"

#include "arrays/layout.h"
#include "arrays/snapshots.h"
#include "core/support.h"
#include "include/stayput.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sp_swap_row(const sp_row *row, char *saved) {
    size_t size = (size_t)row->array->size;
    char held[32], *element = row->first;
    for (long k = 0; k < row->count; k++, element += row->step, saved += size)
        if (memcmp(element, saved, size)) { /* an element that stays the same may lie in memory that is only read */
            memcpy(held, element, size);
            memcpy(element, saved, size);
            memcpy(saved, held, size);
        }
}

static void sp_show(const stayput_array *array, const char *element) {
    long size = array->kind == 'c' ? array->size / 2 : array->size;
    for (const char *part = element; part < element + array->size; part += size) {
        union {
            float f;
            double d;
            long double l;
            signed char c;
            short s;
            int i;
            long n;
            unsigned long u;
        } v = {.l = 0};
        memcpy(&v, part, (size_t)size);
        if (array->kind == 'u')
            fprintf(stderr, " %lu", v.u);
        else if (array->kind == 'i')
            fprintf(stderr, " %ld", size == 1 ? v.c : size == 2 ? v.s : size == 4 ? v.i : v.n);
        else
            fprintf(stderr, " %.*Lg", size == 4 ? 9 : size == 8 ? 17 : 21, size == 4 ? v.f : size == 8 ? v.d : v.l);
    }
}

/* Of element `k` of the row. */
static void sp_show_subscripts(const sp_row *row, long k) {
    const stayput_array *array = row->array;
    int last = array->dimensions - 1;
    for (int d = 0; d <= last && !array->firsts; d++)
        fprintf(stderr, "[%ld]", row->at[d] + (d == last ? k : 0));
    for (int d = last; d >= 0 && array->firsts; d--) {
        int known = array->firsts[d] != STAYPUT_FAR;
        fprintf(stderr, "%s%s%ld%s", d == last ? "(" : "", known ? "" : "lbound+",
                row->at[d] + (d == last ? k : 0) + (known ? array->firsts[d] : 0), d ? "," : ")");
    }
}

static int sp_are_equal(const stayput_array *array, const char *a, const char *b) {
    long size = array->kind == 'c' ? array->size / 2 : array->size;
    size_t significant = (size_t)(size == 16 && array->kind != 'i' && array->kind != 'u' && LDBL_MANT_DIG == 64 ? 10
                                                                                                                : size);
    return !memcmp(a, b, significant) && !memcmp(a + array->size - size, b + array->size - size, significant);
}

static void sp_require_equal(const sp_row *row, char *saved) {
    const stayput_array *array = row->array;
    const char *element = row->first;
    for (long k = 0; k < row->count && array->flags & STAYPUT_RESULT; k++, element += row->step, saved += array->size) {
        if (sp_are_equal(array, element, saved))
            continue;
        fprintf(stderr, "%s:%d: the results differ, first at %s", sp_pending_check.kernel->file,
                sp_pending_check.kernel->line, array->name);
        sp_show_subscripts(row, k);
        fputs("\n  as written:", stderr);
        sp_show(array, element);
        fputs("\n  by Stayput:", stderr);
        sp_show(array, saved);
        fputc('\n', stderr);
        sp_pending_check.kernel->differs = 1;
        exit(EXIT_FAILURE);
    }
}

static void sp_end_check(void) {
    free(sp_pending_check.values), free(sp_pending_check.arrays), free(sp_pending_check.snapshot.memory);
    sp_pending_check.kernel = NULL;
}

int sp_begin_check(stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
    if (!sp_are_readable(kernel, arrays))
        return 0;
    size_t bytes = (size_t)kernel->arrays * sizeof *arrays;
    sp_pending_check.kernel = kernel;
    sp_pending_check.values = memcpy(sp_allocate((size_t)kernel->values_size), values, (size_t)kernel->values_size);
    sp_pending_check.arrays = memcpy(sp_allocate(bytes), arrays, bytes);
    if (!sp_take_snapshot(&sp_pending_check.snapshot, kernel, sp_pending_check.values, sp_pending_check.arrays, 0))
        sp_end_check();
    return sp_pending_check.kernel != NULL;
}

void sp_hold_results(int ran) {
    if (ran)
        sp_walk_snapshot(&sp_pending_check.snapshot, sp_swap_row);
    else
        sp_end_check();
}

STAYPUT_API void stayput_compare(stayput_kernel *kernel) {
    if (!kernel || sp_pending_check.kernel != kernel)
        return;
    sp_walk_snapshot(&sp_pending_check.snapshot, sp_require_equal);
    sp_end_check();
    kernel->checked++;
}
