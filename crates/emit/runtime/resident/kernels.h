/* Decides by the clock whether a kernel gives way to its stand-ins. */
#ifndef SP_RESIDENT_KERNELS_H
#define SP_RESIDENT_KERNELS_H

#include "core/linkage.h"
#include "include/stayput.h"

SP_INTERNAL int sp_weigh_trip(stayput_kernel *kernel, double work, double bytes);

/* What rank 0 alone would have taken for a loop that took all ranks together so long. The stand-ins of a kernel get no
 * more than the kernel would have taken. */
SP_INTERNAL long sp_time_at_home(const stayput_kernel *loop, long nanoseconds);

#endif
