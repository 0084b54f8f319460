/* How rank 0 tells waiting workers what to do: along a tree, in which each rank always has the same parent. So commands
 * arrive in the order in which they were given. */
#ifndef SP_MPI_COMMANDS_H
#define SP_MPI_COMMANDS_H

#include "core/linkage.h"

/* To the workers among the first `ranks`. */
SP_INTERNAL void sp_give_command(const void *command, size_t size, int ranks);

SP_INTERNAL int sp_command_parent(void);

/* Hands a message from the parent on. The command is at its start, and this gives its size. */
SP_INTERNAL int sp_pass_command_on(const void *message, int size);

#endif
