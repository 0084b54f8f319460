#include "arrays/sections.h"

#include "arrays/layout.h"
#include "include/stayput.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

sp_section sp_section_of(const stayput_array *array) {
    sp_section section = {0};
    for (int d = 0; d < array->dimensions; d++)
        section.lo[d] = array->lo[d], section.hi[d] = array->hi[d];
    return section;
}

char *sp_element(const stayput_array *array, const long *subscripts) {
    long offset = 0;
    for (int d = 0; d < array->dimensions; d++)
        offset += subscripts[d] * array->stride[d];
    return array->base + offset * array->size;
}

int sp_next_row(const sp_section *section, int dimensions, long *at) {
    for (int d = dimensions - 2; d >= 0; at[d] = section->lo[d], d--)
        if (++at[d] <= section->hi[d])
            return 1;
    return 0;
}

/* A table has pointers in all dimensions but the last, and dense rows. */
static char *sp_locate(const stayput_array *array, const long *at) {
    if (!(array->flags & STAYPUT_TABLE))
        return sp_element(array, at);
    const void *row = array->table;
    for (int d = 0; d < array->dimensions - 1; d++)
        row = ((void *const *)row)[at[d]];
    return (char *)row + at[array->dimensions - 1] * array->size;
}

long sp_row_stride(const stayput_array *array) {
    return !array->dimensions || array->flags & STAYPUT_TABLE ? 1 : array->stride[array->dimensions - 1];
}

long sp_row_length(const sp_section *section, int dimensions) {
    return dimensions ? section->hi[dimensions - 1] - section->lo[dimensions - 1] + 1 : 1;
}

void sp_copy_section(const stayput_array *to, const stayput_array *from, const sp_section *section) {
    sp_section row = *section;
    do
        sp_copy(sp_locate(to, row.lo), sp_row_stride(to) * to->size, sp_locate(from, row.lo),
                sp_row_stride(from) * to->size, sp_row_length(section, to->dimensions), to->size);
    while (sp_next_row(section, to->dimensions, row.lo));
}

void *sp_try_memory(stayput_array *array, long step) {
    double bytes = (double)step * (double)array->size;
    for (int d = 0; d < array->dimensions; d++)
        bytes *= stayput_span(array->lo[d], array->hi[d]);
    if (bytes > (double)(STAYPUT_FAR >> 10))
        return NULL;
    array->flags &= ~(STAYPUT_TABLE | STAYPUT_MAY_NOT_EXIST | STAYPUT_MAY_WRITE | STAYPUT_REWRITTEN);
    array->stride[array->dimensions ? array->dimensions - 1 : 0] = step;
    void *memory = aligned_alloc(64, (sp_lay_out(array) + 64) / 64 * 64);
    array->base = (char *)((uintptr_t)memory + (uintptr_t)array->base);
    return memory;
}
