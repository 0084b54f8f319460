/* Chooses between a kernel and its *stand-ins*: the loops of its source that ranks share.
 *
 * A kernel begins and ends with its arrays on rank 0, while its stand-ins leave them on the ranks. So it gives way to
 * them, unless it uses its elements again and again, and one call is far longer than their trip. */
#ifndef SP_KERNELS_STAND_INS_H
#define SP_KERNELS_STAND_INS_H

#include "core/linkage.h"
#include "include/stayput.h"

/* A long call has the work of so many trips. */
enum { SP_TRIPS_IN_LONG_CALL = 20 };

enum { SP_NO_STAND_IN, SP_SWEEP, SP_WITH_REUSE };

/* The highest kind among them. */
SP_INTERNAL int sp_stand_ins_of(stayput_kernel *kernel);

/* If it does not, the arrays are on rank 0. A kernel that has yet to inspect its subscripts has no `arrays`. */
SP_INTERNAL int sp_gives_way(stayput_kernel *kernel, const stayput_array *arrays, double work);

#endif
