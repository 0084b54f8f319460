/* Registers kernels, and does what each call needs. */
#ifndef SP_KERNELS_CALLS_H
#define SP_KERNELS_CALLS_H

#include "core/linkage.h"
#include "core/environment.h"
#include "include/stayput.h"

SP_INTERNAL void sp_prepare(void);

/* All that a call does to the program's memory lies between this and sp_end_call. Zero if the source must run
 * instead. */
SP_INTERNAL int sp_begin_call(stayput_kernel *kernel, const stayput_array *arrays, double work,
                              sp_environment *program);

/* The flags and errno of the kernel's statements count only if it `ran`, and the source will not. */
SP_INTERNAL int sp_end_call(sp_environment *program, int ran);

/* `failed` is that of a kernel that speculates, or null. */
SP_INTERNAL int sp_run(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work,
                       _Atomic int *failed);

#endif
