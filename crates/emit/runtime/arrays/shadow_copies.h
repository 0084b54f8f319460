/* Copies that stand in for the program's arrays, so that only what the source stores to is stored to.
 *
 * An element that the source writes only under a condition may be constant, belong to another thread, or lie past the
 * array's end. So whatever writes whole boxes, such as a message, writes into a shadow, and only the elements that
 * change there are stored. A table of rows always gets a shadow, in which its rows lie evenly. */
#ifndef SP_ARRAYS_SHADOW_COPIES_H
#define SP_ARRAYS_SHADOW_COPIES_H

#include "core/linkage.h"
#include "arrays/layout.h"
#include "include/stayput.h"

/* Where the source uses every element, no other thread can change one, and the array itself serves as `before`. */
typedef struct {
    stayput_array real, now, before;
    void *memory[2]; /* of `now` and of `before`; null until it is made */
} sp_shadow;

/* The shadows of one call. `each` is null if there are none. */
typedef struct {
    stayput_rows job;
    const stayput_kernel *kernel;
    const void *values;
    stayput_array *arrays;
    sp_shadow *each;
    int has_tables;
} sp_shadows;

/* Puts the program's arrays back in their places. */
SP_INTERNAL void sp_end_shadows(sp_shadows *all, int stores);

/* Puts a shadow in the place of each array that has one of `flags`. Zero if there is no memory, and then none has
 * one. */
SP_INTERNAL int sp_make_shadows(sp_shadows *all, const stayput_kernel *kernel, const void *values,
                                stayput_array *arrays, int flags);

#endif
