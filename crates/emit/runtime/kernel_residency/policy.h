/* When the arrays of a residency are distributed, and on which grids its kernels then run.
 *
 * Nobody knows how many passes are to come. So the loop begins on rank 0, and the arrays are distributed once ranks
 * would have saved twice what that costs. They go at once if the last period saved that much or one call alone pays,
 * and come back if the clock shows that ranks lose time. A *period* lasts from their distribution until they are
 * back. */
#ifndef SP_KERNEL_RESIDENCY_POLICY_H
#define SP_KERNEL_RESIDENCY_POLICY_H

#include "core/linkage.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"

/* A grid of an earlier call, for those with nearly the same cells: other cuts would move whole rows in every pass. */
typedef struct {
    const stayput_kernel *kernel;
    stayput_estimate whole;
    sp_grid grid;
    long *cuts;
} sp_pattern;

/* Notes what ranks would have saved in this call, and says whether it is time to distribute the arrays. */
SP_INTERNAL int sp_is_time(stayput_residency *residency, sp_choice *choice, int ranks, double work);

/* The command for a call on at most `ranks`, with `more` bytes of room. Null if a rank would have several boxes. */
SP_INTERNAL sp_command *sp_resident_command(sp_choice *choice, int ranks, size_t more, size_t *size);

SP_INTERNAL void sp_forget_patterns(void);

/* Kernels that share a grid with a sum would make its terms travel by a cut across rows, so that counts as dearer than
 * any other. */
SP_INTERNAL void sp_keep_to_strips(stayput_residency *residency, sp_choice *choice);

SP_INTERNAL void sp_note_period_start(stayput_residency *residency);

/* For a call on ranks that `took` so many cycles. The model knows nothing of ranks that share cores or memory, nor of
 * values that lie elsewhere because the call before had another grid. */
SP_INTERNAL void sp_note_saving(const sp_choice *choice, double work, double took);

/* Whether the calls of this period have lost more than it would cost to distribute the arrays again. */
SP_INTERNAL int sp_is_futile(void);

/* Each period that does not pay doubles the saving that the next must promise. */
SP_INTERNAL void sp_note_failure(stayput_residency *residency);

SP_INTERNAL void sp_note_period_end(void);

#endif
