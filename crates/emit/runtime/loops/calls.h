/* One call of a shared loop, as the program sees it: whether it is shared, and by how many threads. */
#ifndef SP_LOOPS_CALLS_H
#define SP_LOOPS_CALLS_H

#include "core/linkage.h"

SP_STATE _Thread_local char *sp_lowest_of_stack;

#endif
