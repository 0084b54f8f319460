/* The state that the files of `kernels` share with each other and with the layers above. */
#ifndef SP_KERNELS_CONTEXT_H
#define SP_KERNELS_CONTEXT_H

#include "core/linkage.h"
#include "include/stayput.h"

SP_STATE struct {
    /* Set if there are other ranks. It says whether they ran the kernel. */
    int (*distribute)(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work);
    /* Whether the arrays of shared loops live on other ranks. */
    int loops_are_away;
    /* Set if they can. It says whether a call gives way, and brings the arrays back if not. `bytes` are the call's. */
    int (*weigh_trip)(stayput_kernel *kernel, double work, double bytes);
    /* The nanoseconds that the last kernel which gave way would have taken, less what its stand-ins have drawn. */
    long allowance;
} sp_kernels;

#endif
