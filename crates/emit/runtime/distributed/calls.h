/* A call that ranks share, from entry to exit: rank 0 leads it, and the others follow. */
#ifndef SP_DISTRIBUTED_CALLS_H
#define SP_DISTRIBUTED_CALLS_H

#include "core/linkage.h"
#include "distributed/memory.h"
#include "grid/call.h"
#include "include/stayput.h"

SP_INTERNAL void sp_compute_part(const stayput_kernel *kernel, const void *values, const stayput_array *arrays,
                                 sp_call *call);
SP_INTERNAL int sp_may_lead(const stayput_kernel *kernel);
SP_INTERNAL int sp_agree_on_room(const stayput_kernel *kernel, sp_need need, int ranks);

/* Sends a command to the workers among the first `ranks`. */
SP_INTERNAL void sp_order(const stayput_kernel *kernel, const sp_command *command, size_t size, int ranks);

/* A worker computes in the environment of rank 0's program. */
SP_INTERNAL void sp_take_environment(const sp_command *command);

SP_INTERNAL void sp_send_reply(const sp_call *call);

/* Waits for the replies that end their parts. */
SP_INTERNAL void sp_collect(stayput_kernel *kernel, sp_call *call, size_t size, int ranks);

SP_INTERNAL void sp_note_grid(stayput_kernel *kernel, const sp_call *call);
SP_INTERNAL int sp_lead(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work);
SP_INTERNAL stayput_kernel *sp_kernel_of(const sp_command *command);
SP_INTERNAL void sp_follow(stayput_kernel *kernel, const sp_command *command);

#endif
