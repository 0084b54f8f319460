/* Gives the program's own code on rank 0 the resident elements and pages that it touches. */
#ifndef SP_RESIDENT_HOST_H
#define SP_RESIDENT_HOST_H

#include "core/linkage.h"
#include "resident/maps.h"

#include <stdint.h>

/* A sweep gets ever more pages at once, up to the first. Rank 0 keeps the second of what sweeps have got. */
enum { SP_LONGEST_FETCH = 1 << 20, SP_MOST_BORROWED = 8 << 20, SP_LEAST_BORROWED = 16 * SP_PAGE };
enum { SP_SWEEPS = 16, SP_PROBED_PAGES = 61, SP_TWINS = 64 };

/* Set by the heap. */
SP_STATE sp_extent (*sp_object_around)(uintptr_t at);

/* The pages that each has got last. A loop on ranks ends them all. */
SP_STATE sp_extent sp_host_sweeps[SP_SWEEPS];
/* Likewise, how many single elements of some pages the program has got. */
SP_STATE struct sp_probed {
    uintptr_t page;
    int count;
} sp_host_probes[SP_PROBED_PAGES];

/* Publishes just the words that have changed. */
SP_INTERNAL void sp_publish_host_writes(void);

/* The `bytes` around `at`, whose page stays guarded. Zero if the program goes through that page, or has just gone through the next. */
SP_INTERNAL int sp_fetch_element(uintptr_t at, sp_extent bytes, int writes);

/* A page right beside those of an earlier fetch continues a sweep. */
SP_INTERNAL void sp_fetch_around(uintptr_t at, int writes);

/* Any bytes, as a system call names them. One fetch may close pages that another has opened. */
SP_INTERNAL void sp_fetch_if_guarded(sp_extent bytes, int writes);

/* Afterwards rank 0 alone has everything, and no page is guarded. */
SP_INTERNAL void sp_fetch_everything(void);

/* For a twin that checks a loop. The ranks go on as if rank 0 had fetched nothing, and it spoils what it must not rely
 * on. */
SP_INTERNAL long sp_fork_with_everything(long (*fork)(void));

/* For pages that the program has freed. They are zero afterwards. */
SP_INTERNAL void sp_forget_pages(sp_extent pages);

#endif
