/* The alias check on entry to a kernel. */
#ifndef SP_ARRAYS_ALIASING_H
#define SP_ARRAYS_ALIASING_H

#include "core/linkage.h"
#include "include/stayput.h"

/* Whether no written element is also an element of another array, or of the same one under other subscripts. */
SP_INTERNAL int sp_passes_alias_check(const stayput_kernel *kernel, const void *values, const stayput_array *arrays);

#endif
