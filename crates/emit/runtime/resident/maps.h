/* Maps from addresses to numbers, kept as runs of equal values. An empty map is zero everywhere. */
#ifndef SP_RESIDENT_MAPS_H
#define SP_RESIDENT_MAPS_H

#include "core/linkage.h"
#include "core/support.h"

#include <stdint.h>

enum { SP_PAGE = 4096 };

/* The bytes from `first` up to `end`. */
typedef struct {
    uintptr_t first, end;
} sp_extent;
typedef SP_LIST(sp_extent) sp_extents;

/* Its value holds up to the next. Neighbours differ. */
typedef struct {
    uintptr_t first;
    unsigned long value;
} sp_boundary;
typedef SP_LIST(sp_boundary) sp_map;

typedef struct {
    sp_extent bytes;
    unsigned long value;
} sp_run_of_map;

/* What a map has for some bytes: the value of the first, and the boundaries after it. */
typedef struct {
    sp_extent bytes;
    unsigned long value;
    size_t count;
    sp_boundary *at;
} sp_excerpt;

/* The body may change the map. */
#define SP_EACH_RUN(run, map, extent) \
    for (sp_run_of_map run = sp_first_run(map, extent); sp_size(run.bytes); \
         run = sp_first_run(map, (sp_extent){run.bytes.end, (extent).end}))

SP_INTERNAL long sp_size(sp_extent bytes);
SP_INTERNAL sp_extent sp_common(sp_extent a, sp_extent b);
SP_INTERNAL sp_extent sp_pages_around(sp_extent bytes);
SP_INTERNAL sp_extent sp_pages_within(sp_extent bytes);
SP_INTERNAL sp_run_of_map sp_run_around(const sp_map *map, uintptr_t at);

/* The run that `bytes` begin with, as far as it lies within them. */
SP_INTERNAL sp_run_of_map sp_first_run(const sp_map *map, sp_extent bytes);

SP_INTERNAL void sp_assign(sp_map *map, sp_extent bytes, unsigned long value);

/* The caller frees its boundaries. */
SP_INTERNAL sp_excerpt sp_excerpt_of(const sp_map *map, sp_extent bytes);

SP_INTERNAL int sp_has_excerpt(const sp_map *map, const sp_excerpt *excerpt);
SP_INTERNAL void sp_paste(sp_map *map, const sp_excerpt *excerpt);

SP_INTERNAL int sp_by_first_byte(const void *left, const void *right);

/* Sorts extents, and joins those whose gap is at most `most`, or that part of the shorter. */
SP_INTERNAL void sp_join_extents(sp_extents *extents, long most, double part);

/* Raises each value in `bytes` to at least this. */
SP_INTERNAL void sp_raise(sp_map *map, sp_extent bytes, unsigned long least);

#endif
