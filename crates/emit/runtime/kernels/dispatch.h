/* One call of a kernel, from the program's arrays to the program's arrays. */
#ifndef SP_KERNELS_DISPATCH_H
#define SP_KERNELS_DISPATCH_H

#include "core/linkage.h"
#include "include/stayput.h"

/* Runs a kernel from the program's arrays to the program's arrays. Zero if the source must run after all.
 * To roll a speculation back, what must be written is restored, and the shadows of the rest are dropped. */
SP_INTERNAL int sp_run_whole(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work,
                             _Atomic int *failed);

#endif
