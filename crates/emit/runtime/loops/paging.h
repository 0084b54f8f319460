/* Saves the page faults of malloc's memory that no team can share. All of this is advice, so failures do not matter. */
#ifndef SP_LOOPS_PAGING_H
#define SP_LOOPS_PAGING_H

#include "core/linkage.h"

/* A heap of small blocks, as a table of rows is, takes a fault for each page as malloc writes its headers. This maps the
 * pages after a new block in one call. */
SP_INTERNAL void sp_map_heap_after(const void *block, size_t bytes);

/* Each call allocates its threads' scratch anew. This makes malloc keep so many bytes' pages in between. */
SP_INTERNAL void sp_keep_pages_for(long bytes);

#endif
