/* The tests on entry, and memory for boxes. */
#include "arrays/aliasing.h"
#include "arrays/buffers.c"
#include "arrays/layout.h"

#include <assert.h>
#include <stdint.h>

static int are_apart(stayput_array a, stayput_array b) {
    return sp_passes_alias_check(&(stayput_kernel){.arrays = 2}, NULL, (stayput_array[]){a, b});
}

static void test_arrays(void) {
    static double memory[100];
    stayput_array read = {.dimensions = 1, .size = 8, .base = (char *)memory, .stride = {1}, .lo = {10}, .hi = {19}};
    for (long first = 0; first < 30; first++) {
        stayput_array other = read;
        other.lo[0] = first, other.hi[0] = first + 4;
        assert(are_apart(read, other));
        other.flags = STAYPUT_WRITTEN;
        assert(are_apart(read, other) == (first + 4 < 10 || first > 19));
    }
    /* Rows of five that are only four apart share elements. */
    stayput_array rows = {.flags = STAYPUT_WRITTEN,
                          .dimensions = 2,
                          .size = 8,
                          .base = (char *)(memory + 30),
                          .stride = {5, 1},
                          .hi = {3, 4}};
    assert(are_apart(read, rows));
    rows.stride[0] = 4;
    assert(!are_apart(read, rows));

    /* A box far from the origin takes only its own room, with rows that are not a multiple of 4 KiB apart. */
    stayput_array box = {.dimensions = 2, .size = 8, .lo = {1L << 30, -7}, .hi = {(1L << 30) + 2, 504}};
    stayput_take(&box);
    sp_interval bytes = sp_interval_of(&box);
    assert(box.stride[0] == 520 && bytes.first == (uintptr_t)sp_buffers.top->memory &&
           bytes.end <= bytes.first + sp_buffers.top->bytes);
    assert(sp_buffers.top->bytes == 3 * 520 * 8);
    stayput_give();
}
