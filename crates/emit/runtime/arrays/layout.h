/* Boxes of elements: where they lie in memory, and whether they can be read. */
#ifndef SP_ARRAYS_LAYOUT_H
#define SP_ARRAYS_LAYOUT_H

#include "core/linkage.h"
#include "include/stayput.h"

#include <stdint.h>

/* The bytes from `first` up to `end`. */
typedef struct {
    uintptr_t first, end;
    int written, record;
} sp_interval;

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

SP_INTERNAL int sp_is_empty(const stayput_array *array);

/* The bytes of a box, or with a dimension given, of one row along it. */
SP_INTERNAL double sp_box_bytes(const stayput_array *array, int dimension);

/* Sets the strides for a box in memory of its own, and gives its bytes. The base is as if that memory were at zero. */
SP_INTERNAL size_t sp_lay_out(stayput_array *array);

SP_INTERNAL void sp_copy(char *to, long to_step, const char *from, long from_step, long count, long size);
SP_INTERNAL sp_interval sp_interval_of(const stayput_array *array);

/* Whether the whole box can be read, also where the program would only have used it under a condition. */
SP_INTERNAL int sp_is_readable(const stayput_array *array);

SP_INTERNAL int sp_are_readable(const stayput_kernel *kernel, const stayput_array *arrays);

#endif
