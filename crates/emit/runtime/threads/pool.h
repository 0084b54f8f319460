/* The threads that OpenMP keeps for each thread that opens teams.
 *
 * OpenMP ends the process if it cannot create a thread, and gives a new one the creator's signal mask and a default
 * stack. libgomp also ends the threads that a team does not use. So whenever a team is larger than the last, an empty
 * team goes first, at a moment when threads are known to fit and will be born as they should be. */
#ifndef SP_THREADS_POOL_H
#define SP_THREADS_POOL_H

#include "core/linkage.h"

#include <pthread.h>

extern int sp_get_attributes(pthread_t, pthread_attr_t *) __asm__("pthread_getattr_np");
/* Where the main thread has no limit. Hundreds of these fit the address space. */
#define SP_LARGEST_STACK (1L << 36)
/* Workers take at most this part of a limit on memory, since the program may need the rest later. */
enum { SP_PARTS_OF_A_LIMIT = 8 };

SP_INTERNAL size_t sp_physical_memory(void);

/* The most threads that a team of this thread may ask for. */
SP_INTERNAL int sp_threads(void);

/* How many of `wanted` threads the next team can have without OpenMP creating any. */
SP_INTERNAL int sp_ready_threads(int wanted);

/* Before a fork: the child's own OpenMP would wait for workers that the child does not have. LLVM's sees to that
 * itself. */
SP_INTERNAL void sp_end_workers(void);

#endif
