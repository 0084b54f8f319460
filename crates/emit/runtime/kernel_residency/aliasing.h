/* On rank 0: whether the arrays of a call can join those that are resident.
 *
 * A kernel tests its own arrays against each other. Resident arrays come from several calls, and the program runs
 * between those, so the address range of each array is held against that of all others, and against the program's
 * scalars. */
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
    long resident;
    uintptr_t origin; /* within one array, ranges with the same origin give an address the same subscripts */
    /* Every element begins a multiple of `period` bytes after the first; zero if there is just one. */
    long size, period;
} sp_address_range;
typedef SP_LIST(sp_address_range) sp_address_ranges;

enum { SP_REFUSED, SP_REPEATED, SP_WITH_NEW_BOXES };

/* Whether a scalar of a call, or one that the program uses between calls, lies within a resident array. */
SP_INTERNAL int sp_hides_scalar(const sp_address_ranges *ranges, const stayput_array *arrays, int count,
                                const stayput_resident_call *resident_call);

/* Gives each use its place among the resident arrays. New ones follow those that are there. */
SP_INTERNAL void sp_identify(sp_use *uses, int count);

/* Whether all arrays can be resident together. If so, their ranges take the place of the old ones. */
SP_INTERNAL int sp_admit(const sp_use *uses, int count, const stayput_array *arrays,
                         const stayput_resident_call *resident_call, int ranks);

#endif
