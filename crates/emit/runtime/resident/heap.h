/* The program's heap on rank 0. The C library's would lie elsewhere on each rank, and keep its records between the
 * blocks.
 *
 * Addresses are handed out in units. A large block has units of its own, and a small one is a slot in a unit of equal
 * slots. Whatever cannot be had here comes from the C library, and loops that touch it stay on rank 0. */
#ifndef SP_RESIDENT_HEAP_H
#define SP_RESIDENT_HEAP_H

#include "core/linkage.h"
#include "resident/maps.h"

#include <stdint.h>

SP_STATE size_t sp_memory_of_rank, sp_physical_bytes;
SP_STATE int sp_is_short_of_memory;

/* A block or a large static variable. Empty if there is none. */
SP_INTERNAL sp_extent sp_find_object(uintptr_t at);

SP_INTERNAL void sp_note_memory_in_use(void);

/* Where memory is tight, what the program itself writes into a new array must pass on to the ranks. */
SP_INTERNAL void sp_scatter_when_written(sp_extent pages);

#endif
