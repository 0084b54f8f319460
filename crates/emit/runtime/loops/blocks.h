/* The large blocks that the program has from malloc. Two pointers that hold the starts of different ones reach different
 * memory, whatever their subscripts, so the inspector need not read those.
 *
 * The link sends the allocator's calls here with `--wrap`, if it sees all the code that may free a block. */
#ifndef SP_LOOPS_BLOCKS_H
#define SP_LOOPS_BLOCKS_H

#include "core/linkage.h"

/* A word that holds `address` for as long as a block begins there. Null if no such block is known. */
SP_INTERNAL const void *sp_witness_of_block(long address);

#endif
