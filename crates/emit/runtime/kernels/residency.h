/* The calls that frame a residency. They do nothing but on the thread that leads other ranks. */
#ifndef SP_KERNELS_RESIDENCY_H
#define SP_KERNELS_RESIDENCY_H

#include "core/linkage.h"

SP_INTERNAL double sp_cycles_since(long started);

#endif
