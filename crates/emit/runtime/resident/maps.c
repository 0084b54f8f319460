#include "resident/maps.h"

#include "core/support.h"

#include <stdint.h>
#include <string.h>

long sp_size(sp_extent bytes) { return bytes.first < bytes.end ? (long)(bytes.end - bytes.first) : 0; }

sp_extent sp_common(sp_extent a, sp_extent b) { return (sp_extent){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end}; }

sp_extent sp_pages_around(sp_extent bytes) { return (sp_extent){bytes.first / SP_PAGE * SP_PAGE, (bytes.end + SP_PAGE - 1) / SP_PAGE * SP_PAGE}; }

sp_extent sp_pages_within(sp_extent bytes) { return (sp_extent){(bytes.first + SP_PAGE - 1) / SP_PAGE * SP_PAGE, bytes.end / SP_PAGE * SP_PAGE}; }

/* The number of boundaries that are not after `at`. */
static size_t sp_boundaries_up_to(const sp_map *map, uintptr_t at) {
    size_t lo = 0, hi = map->count;
    while (lo < hi)
        if (map->at[(lo + hi) / 2].first <= at)
            lo = (lo + hi) / 2 + 1;
        else
            hi = (lo + hi) / 2;
    return lo;
}

sp_run_of_map sp_run_around(const sp_map *map, uintptr_t at) {
    size_t next = sp_boundaries_up_to(map, at);
    return (sp_run_of_map){{next ? map->at[next - 1].first : 0, next < map->count ? map->at[next].first : UINTPTR_MAX}, next ? map->at[next - 1].value : 0};
}

sp_run_of_map sp_first_run(const sp_map *map, sp_extent bytes) {
    sp_run_of_map run = sp_run_around(map, bytes.first);
    return (sp_run_of_map){sp_common(run.bytes, bytes), run.value};
}

void sp_assign(sp_map *map, sp_extent bytes, unsigned long value) {
    if (!sp_size(bytes))
        return;
    size_t from = bytes.first ? sp_boundaries_up_to(map, bytes.first - 1) : 0, to = sp_boundaries_up_to(map, bytes.end), count = 0;
    unsigned long before = from ? map->at[from - 1].value : 0, after = to ? map->at[to - 1].value : 0;
    sp_boundary new[2];
    if (value != before)
        new[count++] = (sp_boundary){bytes.first, value};
    if (value != after)
        new[count++] = (sp_boundary){bytes.end, after};
    map->at = sp_make_room(map->at, map->count + 1, &map->room, sizeof *map->at);
    if (from + count != to)
        memmove(map->at + from + count, map->at + to, (map->count - to) * sizeof *map->at);
    memcpy(map->at + from, new, count * sizeof *new);
    map->count += from + count - to;
}

void sp_raise(sp_map *map, sp_extent bytes, unsigned long least) {
    SP_EACH_RUN(run, map, bytes)
        if (run.value < least)
            sp_assign(map, run.bytes, least);
}
