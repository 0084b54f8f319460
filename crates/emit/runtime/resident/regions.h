/* The memory that has the same addresses on all ranks: the executable, the program's heap, and the stack of `main`. */
#ifndef SP_RESIDENT_REGIONS_H
#define SP_RESIDENT_REGIONS_H

#include "core/linkage.h"
#include "include/shared_loops.h"
#include "resident/maps.h"

#include <stdint.h>

#define SP_HEAP_START 0x200000000000UL
#define SP_HEAP_LIMIT 0x400000000000UL
#define SP_STACK_TOP (SP_HEAP_START - (1UL << 30))

enum {
    SP_FOREIGN,  /* other ranks have something else there */
    SP_CONSTANT,
    SP_MIRRORED, /* rank 0 always has the newest value, and others get copies */
    SP_RESIDENT  /* whole pages, for which the directory says who has the newest value */
};
SP_STATE sp_map sp_regions;
/* The heap only grows. */
SP_STATE sp_extent sp_heap = {SP_HEAP_START, SP_HEAP_START}, sp_stack = {SP_STACK_TOP, SP_STACK_TOP};
/* The compiler keeps things in these that no inspector knows of, such as the descriptors of Fortran's local arrays. */
SP_STATE sp_extents sp_small_statics;
SP_STATE sp_map sp_large_statics;

#define SP_EACH_STATIC(variable)                                    \
    for (const stayput_static *variable = stayput_program.statics; \
         variable < stayput_program.statics + stayput_program.static_count; variable++)

SP_INTERNAL sp_extent sp_extent_of(const stayput_static *variable);
SP_INTERNAL int sp_is_in(sp_extent bytes, uintptr_t at);
SP_INTERNAL int sp_is_resident(uintptr_t at);
SP_INTERNAL int sp_extend_heap(uintptr_t end);
SP_INTERNAL int sp_extend_stack(uintptr_t first);

/* Zero if the executable may lie elsewhere on other ranks. */
SP_INTERNAL int sp_find_regions(void);

/* Makes the bytes zero, and gives their pages back. */
SP_INTERNAL void sp_clear(sp_extent bytes);

/* The first run of `bytes` whose pages have all been touched (0), or have never been and so are zero (1). */
SP_INTERNAL sp_run_of_map sp_first_blank_run(sp_extent bytes);

#endif
