/* The arrays that ranks keep from call to call, each rank's storage for them, and the transfers of their boxes. */
#ifndef SP_KERNEL_RESIDENCY_ARRAYS_H
#define SP_KERNEL_RESIDENCY_ARRAYS_H

#include "core/linkage.h"
#include "arrays/sections.h"
#include "arrays/shadow_copies.h"
#include "core/support.h"
#include "grid/call.h"
#include "include/stayput.h"
#include "kernel_residency/directory.h"

typedef struct {
    stayput_array program; /* only rank 0 knows where it lies */
    sp_section whole;      /* around all that calls have touched */
    long step;             /* the last stride that kernels expect of a rank's storage */
    stayput_array local;   /* on rank 0 the program's own array or its shadow, unless that is a table */
    int has_may_writes;
    sp_shadow shadow;
    void *memory;
    sp_event *directory;
} sp_resident_array;

/* What one call does to one of its arrays. An event without sections is null. */
typedef struct {
    long resident; /* its place among the resident arrays, or -1 if the call touches none of its elements */
    stayput_array array;
    sp_section box;
    long step;
    sp_event *events[SP_EVENT_KINDS];
} sp_use;

SP_INTERNAL stayput_array sp_with_box(stayput_array array, const sp_section *section);

/* Whether its values go back after each call. */
SP_INTERNAL int sp_is_transient(const stayput_array *array, const sp_section *whole);

/* Fills in the events of a call's `uses`. */
SP_INTERNAL void sp_find_events(const stayput_kernel *kernel, stayput_footprint *footprint, const sp_command *command,
                                sp_use *uses);

/* Widens `hull` to the sections of a rank in these events, and says whether it then holds any. */
SP_INTERNAL int sp_room_for(const sp_event *event, int rank, sp_section *hull, int holds_any);

SP_INTERNAL int sp_is_in_place(const sp_resident_array *resident, int rank);

/* Whether rank 0 must make a new shadow copy, to hold the box `whole`. */
SP_INTERNAL int sp_needs_shadow(const sp_resident_array *resident, const sp_section *whole, int has_may_writes);

/* For a check: puts the newest values into the program's arrays, while the ranks go on from their own. */
SP_INTERNAL void sp_show_resident(sp_call *call, int ranks);

/* Puts the newest values back into the program's arrays, and forgets those: all of them, or just the transient ones. */
SP_INTERNAL void sp_release_resident(sp_call *call, int all, int ranks);

/* Brings each rank the values that it reads in a call, and notes what it is about to write. It takes over the
 * events. */
SP_INTERNAL void sp_fetch(sp_call *call, sp_use *uses, int count, int ranks);

#endif
