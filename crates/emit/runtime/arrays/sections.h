/* Boxes of elements within an array, row by row. */
#ifndef SP_ARRAYS_SECTIONS_H
#define SP_ARRAYS_SECTIONS_H

#include "core/linkage.h"
#include "include/stayput.h"

/* A box of elements. Dimensions that the array does not have run from 0 to 0. */
typedef struct {
    long lo[STAYPUT_DIMENSIONS], hi[STAYPUT_DIMENSIONS];
} sp_section;

SP_INTERNAL sp_section sp_section_of(const stayput_array *array);
SP_INTERNAL char *sp_element(const stayput_array *array, const long *subscripts);

/* Steps `at` through the rows of a section, from its lower corner on. Zero after the last. */
SP_INTERNAL int sp_next_row(const sp_section *section, int dimensions, long *at);

SP_INTERNAL long sp_row_stride(const stayput_array *array);
SP_INTERNAL long sp_row_length(const sp_section *section, int dimensions);
SP_INTERNAL void sp_copy_section(const stayput_array *to, const stayput_array *from, const sp_section *section);

/* Gives `array` new memory for its box, with `step` for its last stride. Null if there is none. */
SP_INTERNAL void *sp_try_memory(stayput_array *array, long step);

#endif
