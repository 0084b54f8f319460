#include "arrays/shadow_copies.h"

#include "arrays/layout.h"
#include "arrays/sections.h"
#include "include/stayput.h"

#include <stdlib.h>
#include <string.h>

/* For the box of `real`. Zero if there is no memory. */
static int sp_make_shadow(sp_shadow *shadow, const stayput_array *real, int is_all_used) {
    sp_section box = sp_section_of(real);
    *shadow = (sp_shadow){*real, *real, *real, {NULL, NULL}};
    if (!(shadow->memory[0] = sp_try_memory(&shadow->now, stayput_max(1, sp_row_stride(real)))) ||
        (!is_all_used && !(shadow->memory[1] = sp_try_memory(&shadow->before, 1))))
        return 0;
    if (!is_all_used)
        sp_copy_section(&shadow->before, real, &box);
    if (!(real->flags & STAYPUT_TABLE))
        sp_copy_section(&shadow->now, &shadow->before, &box);
    return 1;
}

/* Elements that are `step` bytes apart. */
typedef struct {
    char *first;
    long step;
} sp_line;

static sp_line sp_line_of(const stayput_array *array, const long *at) {
    return (sp_line){sp_element(array, at), sp_row_stride(array) * array->size};
}

static inline void sp_store_sized(sp_line real, sp_line now, sp_line before, long count, size_t size) {
    for (long k = 0; k < count; k++)
        if (memcmp(now.first + k * now.step, before.first + k * before.step, size))
            memcpy(real.first + k * real.step, now.first + k * now.step, size);
}

/* Stores the elements of `now` that differ from `before` in `real`. */
static void sp_store_changed(sp_line real, sp_line now, sp_line before, long count, long size) {
    if (size == 8)
        sp_store_sized(real, now, before, count, 8);
    else if (size == 4)
        sp_store_sized(real, now, before, count, 4);
    else
        sp_store_sized(real, now, before, count, (size_t)size);
}

static void sp_store_changes(const sp_shadow *shadow) {
    const stayput_array *real = &shadow->real;
    sp_section box = sp_section_of(real), row = box;
    do
        sp_store_changed(sp_line_of(real, row.lo), sp_line_of(&shadow->now, row.lo),
                         sp_line_of(&shadow->before, row.lo), sp_row_length(&box, real->dimensions), real->size);
    while (sp_next_row(&box, real->dimensions, row.lo));
}

static void sp_end_shadow(sp_shadow *shadow, int stores) {
    if (shadow->memory[0] && stores && !(shadow->real.flags & STAYPUT_TABLE))
        sp_store_changes(shadow);
    free(shadow->memory[0]), free(shadow->memory[1]);
}

static void sp_pack_row(stayput_rows *job, const sp_row *row) {
    (void)job;
    sp_line packed = sp_line_of(row->array, row->at);
    sp_copy(packed.first, packed.step, row->first, row->step, row->count, row->array->size);
}

static void sp_unpack_row(stayput_rows *job, const sp_row *row) {
    const sp_shadows *all = (sp_shadows *)job;
    sp_line real = {row->first, row->step}, packed = sp_line_of(row->array, row->at);
    if (all->each[row->array - all->arrays].real.flags & STAYPUT_MAY_WRITE)
        sp_store_changed(real, packed, real, row->count, row->array->size);
    else
        sp_copy(real.first, real.step, packed.first, packed.step, row->count, row->array->size);
}

void sp_end_shadows(sp_shadows *all, int stores) {
    all->job.each = sp_unpack_row;
    if (all->has_tables && stores)
        all->kernel->rows(all->values, all->arrays, &all->job, STAYPUT_ROWS_OUT);
    for (int k = 0; all->each && k < all->kernel->arrays; k++) {
        all->arrays[k] = all->each[k].memory[0] ? all->each[k].real : all->arrays[k];
        sp_end_shadow(&all->each[k], stores);
    }
    free(all->each);
}

int sp_make_shadows(sp_shadows *all, const stayput_kernel *kernel, const void *values, stayput_array *arrays,
                    int flags) {
    *all = (sp_shadows){{sp_pack_row}, kernel, values, arrays, NULL, 0};
    for (int k = 0; k < kernel->arrays; k++) {
        if (!(arrays[k].flags & flags) || sp_is_empty(&arrays[k]))
            continue;
        all->has_tables |= arrays[k].flags & STAYPUT_TABLE;
        all->each = all->each ? all->each : calloc((size_t)kernel->arrays, sizeof *all->each);
        if (!all->each ||
            !sp_make_shadow(&all->each[k], &arrays[k], arrays[k].flags & (STAYPUT_TABLE | STAYPUT_REWRITTEN)))
            return sp_end_shadows(all, 0), 0;
        arrays[k] = all->each[k].now;
    }
    if (all->has_tables)
        kernel->rows(values, arrays, &all->job, STAYPUT_ROWS_IN);
    return 1;
}
