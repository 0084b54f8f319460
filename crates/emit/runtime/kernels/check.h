/* `stayput check`: keeps a kernel's results aside, lets the original code run, and compares the two. */
#ifndef SP_KERNELS_CHECK_H
#define SP_KERNELS_CHECK_H

#include "core/linkage.h"
#include "arrays/snapshots.h"
#include "include/stayput.h"

/* The call that waits for the original code to finish. Its snapshot holds the old values, and then the kernel's. */
SP_STATE _Thread_local struct {
    stayput_kernel *kernel;
    void *values;
    stayput_array *arrays;
    sp_snapshot snapshot;
} sp_pending_check;

/* Before the kernel runs, in whatever way: copies all that it may write. Zero if this call cannot be compared. */
SP_INTERNAL int sp_begin_check(stayput_kernel *kernel, const void *values, const stayput_array *arrays);

/* Afterwards: if it `ran`, keeps the new values and puts the old ones back. The original code runs in any case. */
SP_INTERNAL void sp_hold_results(int ran);

#endif
