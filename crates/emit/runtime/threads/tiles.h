/* How threads share tiles. */
#ifndef SP_THREADS_TILES_H
#define SP_THREADS_TILES_H

#include "core/linkage.h"
#include "include/stayput.h"

/* How far a row of a pipeline has come, or how many tiles of a thread's stretch are taken.
 * Each has a cache line to itself. */
struct stayput_progress {
    _Alignas(64) _Atomic long column;
};

/* Creating threads costs far more than waking them. So that waits until enough work has been seen to pay for it. */
SP_INTERNAL long sp_worthwhile_threads(double work);

#endif
