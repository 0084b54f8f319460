/* A call within a residency. All ranks take part, since any may hold values that others need.
 *
 * In place of entry, each rank fetches what it lacks. In place of exit, only scalars go back. The command ends with
 * each array's place among the resident ones, its flags and its box. One without a name brings all arrays back. */
#ifndef SP_KERNEL_RESIDENCY_CALLS_H
#define SP_KERNEL_RESIDENCY_CALLS_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"

SP_INTERNAL void sp_end_period(void);
SP_INTERNAL int sp_lead_resident(stayput_kernel *kernel, const void *values, const stayput_array *arrays, double work);
SP_INTERNAL int sp_is_resident_command(const sp_command *command, size_t size);
SP_INTERNAL void sp_follow_resident(sp_command *command);

#endif
