/* The alias check on entry to a kernel. */
#ifndef SP_ARRAYS_ALIASING_H
#define SP_ARRAYS_ALIASING_H

#include "core/linkage.h"
#include "include/stayput.h"

/* Whether different subscripts mean different elements: each stride must step over all the smaller ones. */
SP_INTERNAL int sp_is_one_to_one(const stayput_array *array);

SP_INTERNAL int sp_by_start(const void *a, const void *b);

/* Whether no written element is also an element of another array, or of the same one under other subscripts. */
SP_INTERNAL int sp_passes_alias_check(const stayput_kernel *kernel, const void *values, const stayput_array *arrays);

#endif
