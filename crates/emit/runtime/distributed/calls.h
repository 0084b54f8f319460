/* A call that ranks share, from entry to exit: rank 0 leads it, and the others follow. */
#ifndef SP_DISTRIBUTED_CALLS_H
#define SP_DISTRIBUTED_CALLS_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"

SP_INTERNAL int sp_lead(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work);
SP_INTERNAL void sp_follow(const sp_command *command);

#endif
