/* The bytes that some passes of a shared loop may read and write, from its inspector's tables.
 *
 * A footprint may hold more than is touched. A rank acquires what it writes too, so the gaps keep their values. */
#ifndef SP_RESIDENT_FOOTPRINTS_H
#define SP_RESIDENT_FOOTPRINTS_H

#include "core/linkage.h"
#include "core/support.h"
#include "loops/steps.h"
#include "loops/writes.h"
#include "resident/maps.h"

enum {
    SP_MOST_AREAS = 1 << 21, SP_FOOTPRINT_FUEL = 1 << 23,
    SP_LEAST_GAP = 64,
    SP_MOST_SPELLED = 1 << 16, SP_MOST_SPELLED_ALONE = 1 << 12 /* the stretches of one section that are worth listing */
};

/* How closely footprints are taken: first with loops whole, then with some pass by pass, and last without any gap. */
enum { SP_COARSE, SP_FINE, SP_EXACT };

typedef struct {
    sp_extent bytes;
    char is_write, is_resident;
    char is_filled; /* most of its pages are certain to be touched */
} sp_area;
typedef SP_LIST(sp_area) sp_areas;

typedef struct {
    sp_walk walk; /* first, so that its pointer leads back here */
    sp_areas found;
    int precision;
    sp_range strip; /* of a wavefront: the values of its inner counter */
    int wants_only_writes;
    int is_at_sums; /* it is tracing a scatter */
    long share;     /* the passes of one rank, or zero if it has all */
    int is_vague;   /* some section is only known to lie in an object */
    int is_foreign; /* some section lies where other ranks cannot go, or anywhere */
} sp_tracing;

SP_INTERNAL void sp_trace_section(sp_walk *walk, int number);

/* Appends what the passes of `cut` add to by way of their log. */
SP_INTERNAL void sp_trace_scatters(sp_tracing *tracing, sp_chunking cut, sp_areas *to);

/* Appends the rest of their footprint: its reads and then its writes, each in the order of addresses. The writes
 * include the sums that they own, unless that is null. */
SP_INTERNAL void sp_trace_passes(sp_tracing *tracing, sp_chunking cut, const sp_extents *owned, sp_areas *to);

#endif
