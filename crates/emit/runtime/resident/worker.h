/* What a worker does while arrays are away from rank 0. */
#ifndef SP_RESIDENT_WORKER_H
#define SP_RESIDENT_WORKER_H

#include "core/linkage.h"

SP_INTERNAL void sp_serve(void);

#endif
