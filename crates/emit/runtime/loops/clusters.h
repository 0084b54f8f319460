/* Footprints of sections whose subscripts jump: those from an index array, and those that wrap around a periodic grid.
 *
 * For the first rows of such a grid, the range of a subscript spans all of it. So its values are parted into clusters,
 * and the section is met once for each:
 *
 *     column[k]:  3 0 1 998 4 1 2 999          clusters:  0 to 4,  998 to 999
 *     (i + 999) % 1000, for i from 0 to 9      clusters:  0 to 8,  999 */
#ifndef SP_LOOPS_CLUSTERS_H
#define SP_LOOPS_CLUSTERS_H

#include "core/linkage.h"
#include "loops/steps.h"
#include "loops/writes.h"

/* Walks so many trees of footprints, for the passes of `cut`. It ends early when `is_lost` is set. */
SP_INTERNAL void sp_walk_footprints(sp_walk *walk, sp_chunking cut, const stayput_tree *trees, int count,
                                    const int *is_lost);

/* Calls `meet` so that the section's lattices together hold it. */
SP_INTERNAL void sp_meet_in_clusters(sp_walk *walk, int section, void (*meet)(sp_walk *walk, int section));

#endif
