/* Leaves only the few candidates of a selection that can decide it, so that the user's own statement can run on those.
 *
 * Such a statement keeps the first or the last of the extreme values. It may pass over a NaN, or take one and then
 * forget all before it; `fmax` does the latter only for a signalling one. If all are NaNs, `MAXLOC` gives the first. */
#ifndef SP_LOOPS_SIFTING_H
#define SP_LOOPS_SIFTING_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "loops/lanes.h"

enum { SP_MOST_SIFTED = 10 };

/* `rows` and `lanes` begin with the candidates, which `followers` come after. Of flags it leaves only the x86's for a
 * subnormal operand, which any comparison raises. */
SP_INTERNAL void sp_sift(const stayput_lane *rows, sp_lane *lanes, int followers);

/* Leaves one term in the place of all, grouped by their number alone. */
SP_INTERNAL void sp_regroup(const stayput_lane *row, stayput_buffer *terms);

#endif
