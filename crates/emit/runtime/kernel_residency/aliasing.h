/* On rank 0: whether the arrays of a call can join those that are kept.
 *
 * A kernel tests its own arrays against each other. Kept arrays come from several calls, and the program runs between
 * those, so the memory that each array claims is held against that of all others, and against the program's scalars. */
#ifndef SP_KERNEL_RESIDENCY_ALIASING_H
#define SP_KERNEL_RESIDENCY_ALIASING_H

#include "core/linkage.h"
#include "arrays/layout.h"
#include "core/support.h"
#include "include/stayput.h"
#include "kernel_residency/arrays.h"

#include <stdint.h>

typedef struct {
    sp_interval bytes; /* first, for sp_by_start */
    long kept;
    uintptr_t origin; /* within one array, claims with the same origin give an address the same subscripts */
    long size, period; /* every element begins a multiple of `period` bytes after the first; zero if there is just one */
} sp_claim;
typedef SP_LIST(sp_claim) sp_claims;

/* Those of the arrays that are not loose, by their starts. */
SP_STATE sp_claims sp_claimed;

enum { SP_REFUSED, SP_REPEATED, SP_WITH_NEW_BOXES };

/* Whether a scalar of a call, or one that the program uses between calls, lies within a kept array. */
SP_INTERNAL int sp_hides_scalar(const sp_claims *claims, const stayput_array *arrays, int count, const stayput_visit *visit);

/* Gives each use its place among the kept arrays. New ones follow those that are there. */
SP_INTERNAL void sp_identify(sp_use *uses, int count);

/* Whether all arrays can be kept together. If so, their claims take the place of the old ones. */
SP_INTERNAL int sp_admit(const sp_use *uses, int count, const stayput_array *arrays, const stayput_visit *visit, int ranks);

#endif
