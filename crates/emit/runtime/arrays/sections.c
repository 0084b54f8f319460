#include "arrays/sections.h"

#include "arrays/layout.h"
#include "core/support.h"
#include "include/stayput.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

sp_piece sp_piece_of(const stayput_array *array) {
    sp_piece piece = {0};
    for (int d = 0; d < array->rank; d++)
        piece.lo[d] = array->lo[d], piece.hi[d] = array->hi[d];
    return piece;
}

char *sp_element(const stayput_array *array, const long *subscripts) {
    long offset = 0;
    for (int d = 0; d < array->rank; d++)
        offset += subscripts[d] * array->stride[d];
    return array->base + offset * array->size;
}

int sp_next_row(const sp_piece *piece, int dimensions, long *at) {
    for (int d = dimensions - 2; d >= 0; at[d] = piece->lo[d], d--)
        if (++at[d] <= piece->hi[d])
            return 1;
    return 0;
}

char *sp_locate(const stayput_array *array, const long *at) {
    if (!(array->flags & STAYPUT_TABLE))
        return sp_element(array, at);
    const void *row = array->table;
    for (int d = 0; d < array->rank - 1; d++)
        row = ((void *const *)row)[at[d]];
    return (char *)row + at[array->rank - 1] * array->size;
}

long sp_row_stride(const stayput_array *array) {
    return !array->rank || array->flags & STAYPUT_TABLE ? 1 : array->stride[array->rank - 1];
}

long sp_row_length(const sp_piece *piece, int dimensions) {
    return dimensions ? piece->hi[dimensions - 1] - piece->lo[dimensions - 1] + 1 : 1;
}

void sp_copy_piece(const stayput_array *to, const stayput_array *from, const sp_piece *piece) {
    sp_piece row = *piece;
    do
        sp_copy(sp_locate(to, row.lo), sp_row_stride(to) * to->size, sp_locate(from, row.lo), sp_row_stride(from) * to->size,
                sp_row_length(piece, to->rank), to->size);
    while (sp_next_row(piece, to->rank, row.lo));
}

void *sp_try_memory(stayput_array *array, long step) {
    double bytes = (double)step * (double)array->size;
    for (int d = 0; d < array->rank; d++)
        bytes *= stayput_span(array->lo[d], array->hi[d]);
    if (bytes > (double)(STAYPUT_FAR >> 10))
        return NULL;
    array->flags &= ~(STAYPUT_TABLE | STAYPUT_UNCERTAIN | STAYPUT_DOUBTFUL | STAYPUT_REWRITTEN);
    array->stride[array->rank ? array->rank - 1 : 0] = step;
    void *memory = aligned_alloc(64, (sp_lay_out(array) + 64) / 64 * 64);
    array->base = (char *)((uintptr_t)memory + (uintptr_t)array->base);
    return memory;
}

void *sp_give_memory(stayput_array *array, long step) {
    void *memory = sp_try_memory(array, step);
    if (!memory)
        sp_fail("out of memory: there is no room for a copy of `%s`", array->name);
    return memory;
}
