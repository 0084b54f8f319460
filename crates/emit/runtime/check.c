/* `stayput check`: keeps a kernel's results aside, lets the original code run, and compares the two. */
#include "stayput.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The call that waits for the original code to finish. `results` holds packed copies. */
static _Thread_local struct {
    stayput_kernel *kernel;
    void *values;
    stayput_array *arrays, *results;
} sp_pending;

static void sp_each_element(const stayput_array *a, const stayput_array *b,
                            void (*each)(const stayput_array *, char *, char *)) {
    long at[STAYPUT_DIMENSIONS];
    memcpy(at, a->lo, sizeof at);
    for (int d = sp_is_empty(a) ? -1 : 0; d >= 0;) {
        each(b, sp_element(a, at), sp_element(b, at));
        for (d = a->rank - 1; d >= 0 && ++at[d] > a->hi[d]; d--)
            at[d] = a->lo[d];
    }
}

static void sp_save(const stayput_array *copy, char *own, char *copied) { memcpy(copied, own, (size_t)copy->size); }

static void sp_swap(const stayput_array *copy, char *own, char *copied) {
    char held[32];
    memcpy(held, own, (size_t)copy->size);
    if (memcmp(own, copied, (size_t)copy->size)) /* an element that is only read may lie in memory that is only read */
        memcpy(own, copied, (size_t)copy->size);
    memcpy(copied, held, (size_t)copy->size);
}

static void sp_show(const stayput_array *array, const char *element) {
    long size = array->kind == 'c' ? array->size / 2 : array->size;
    for (const char *part = element; part < element + array->size; part += size) {
        union { float f; double d; long double l; signed char c; short s; int i; long n; unsigned long u; } v = {.l = 0};
        memcpy(&v, part, (size_t)size);
        if (array->kind == 'u')
            fprintf(stderr, " %lu", v.u);
        else if (array->kind == 'i')
            fprintf(stderr, " %ld", size == 1 ? v.c : size == 2 ? v.s : size == 4 ? v.i : v.n);
        else
            fprintf(stderr, " %.*Lg", size == 4 ? 9 : size == 8 ? 17 : 21, size == 4 ? v.f : size == 8 ? v.d : v.l);
    }
}

static void sp_show_subscripts(const stayput_array *packed, long offset) {
    long subscripts[STAYPUT_DIMENSIONS];
    for (int d = 0; d < packed->rank; offset %= packed->stride[d++])
        subscripts[d] = packed->lo[d] + offset / packed->stride[d];
    for (int d = 0; d < packed->rank && !packed->firsts; d++)
        fprintf(stderr, "[%ld]", subscripts[d]);
    for (int d = packed->rank - 1; d >= 0 && packed->firsts; d--) {
        int known = packed->firsts[d] != STAYPUT_FAR;
        fprintf(stderr, "%s%s%ld%s", d == packed->rank - 1 ? "(" : "", known ? "" : "lbound+",
                subscripts[d] + (known ? packed->firsts[d] : 0), d ? "," : ")");
    }
}

/* `copied` lies in the packed array `copy`, which tells its subscripts. */
static void sp_require_equal(const stayput_array *copy, char *own, char *copied) {
    long size = copy->kind == 'c' ? copy->size / 2 : copy->size;
    size_t significant = (size_t)(size == 16 && LDBL_MANT_DIG == 64 ? 10 : size); /* the rest is padding */
    if (!memcmp(own, copied, significant) && !memcmp(own + copy->size - size, copied + copy->size - size, significant))
        return;
    fprintf(stderr, "%s:%d: the results differ, first at %s", sp_pending.kernel->file, sp_pending.kernel->line, copy->name);
    sp_show_subscripts(copy, (copied - sp_element(copy, copy->lo)) / copy->size);
    fputs("\n  as written:", stderr);
    sp_show(copy, own);
    fputs("\n  by Stayput:", stderr);
    sp_show(copy, copied);
    fputc('\n', stderr);
    sp_pending.kernel->differs = 1;
    exit(EXIT_FAILURE);
}

static void sp_compare_row(stayput_rows *job, const stayput_array *array, char *first, long step, char *packed, long count) {
    (void)job;
    for (long k = 0; k < count; k++)
        sp_require_equal(array, first + k * step, packed + k * sp_packed_step(array));
}

static int sp_needs_copy(const stayput_array *array) {
    return (array->flags & (STAYPUT_WRITTEN | STAYPUT_TABLE)) == STAYPUT_WRITTEN;
}

/* Before the kernel runs: copies all that it will write. */
static void sp_begin_check(stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
    size_t bytes = (size_t)kernel->arrays * sizeof *arrays;
    sp_pending.kernel = kernel;
    sp_pending.values = memcpy(sp_allocate((size_t)kernel->values_size), values, (size_t)kernel->values_size);
    sp_pending.arrays = memcpy(sp_allocate(bytes), arrays, bytes);
    sp_pending.results = memcpy(sp_allocate(bytes), arrays, bytes);
    for (int k = 0; k < kernel->arrays; k++)
        if (sp_needs_copy(&arrays[k])) {
            memset(sp_pending.results[k].stride, 0, sizeof arrays->stride);
            stayput_take(&sp_pending.results[k]);
            sp_each_element(&arrays[k], &sp_pending.results[k], sp_save);
        }
}

/* After it has run on `arrays`: keeps the new values, and puts the old ones back where it had no shadow. */
static void sp_undo(const stayput_array *arrays) {
    for (int k = 0; k < sp_pending.kernel->arrays; k++)
        if (sp_needs_copy(&sp_pending.arrays[k]))
            sp_each_element(&arrays[k], &sp_pending.results[k], sp_swap);
}

STAYPUT_API void stayput_compare(stayput_kernel *kernel) {
    if (sp_pending.kernel != kernel)
        return;
    for (int k = 0; k < kernel->arrays; k++)
        if (sp_needs_copy(&sp_pending.arrays[k]) && sp_pending.arrays[k].flags & STAYPUT_RESULT)
            sp_each_element(&sp_pending.arrays[k], &sp_pending.results[k], sp_require_equal);
    if (kernel->rows)
        kernel->rows(sp_pending.values, sp_pending.arrays, &(stayput_rows){.each = sp_compare_row}, STAYPUT_ROWS_OUT);
    for (int k = 0; k < kernel->arrays; k++)
        if (sp_pending.arrays[k].flags & (STAYPUT_WRITTEN | STAYPUT_TABLE))
            stayput_give();
    free(sp_pending.values);
    free(sp_pending.arrays);
    free(sp_pending.results);
    sp_pending.kernel = NULL;
    kernel->checked++;
}
