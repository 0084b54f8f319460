/* Maps the pages of a rank's arrays ahead. Faults one by one would cost more, and hold up every rank of a pipeline in
 * turn. All of this is advice, so failures do not matter. */
#ifndef SP_DISTRIBUTED_PREFAULT_H
#define SP_DISTRIBUTED_PREFAULT_H

#include "core/linkage.h"
#include "grid/grid.h"
#include "include/stayput.h"

#include <stdint.h>

SP_INTERNAL void sp_map_pages(uintptr_t first, uintptr_t end);

/* The box of a temporary can be far larger than what is touched of it, as with a band along a diagonal. So none is
 * mapped that is over twice a rank's part of the largest of the program's `arrays`, which that many ranks share. */
SP_INTERNAL void sp_map_ahead(const sp_grid *grid, const stayput_array *arrays, int count, int sharers);

#endif
