#include "resident/maps.h"

#include "core/support.h"
#include "include/stayput.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

long sp_size(sp_extent bytes) { return bytes.first < bytes.end ? (long)(bytes.end - bytes.first) : 0; }

sp_extent sp_common(sp_extent a, sp_extent b) {
    return (sp_extent){a.first > b.first ? a.first : b.first, a.end < b.end ? a.end : b.end};
}

sp_extent sp_pages_around(sp_extent bytes) {
    return (sp_extent){bytes.first / SP_PAGE * SP_PAGE, (bytes.end + SP_PAGE - 1) / SP_PAGE * SP_PAGE};
}

sp_extent sp_pages_within(sp_extent bytes) {
    return (sp_extent){(bytes.first + SP_PAGE - 1) / SP_PAGE * SP_PAGE, bytes.end / SP_PAGE * SP_PAGE};
}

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
    sp_extent bytes = {next ? map->at[next - 1].first : 0, next < map->count ? map->at[next].first : UINTPTR_MAX};
    return (sp_run_of_map){bytes, next ? map->at[next - 1].value : 0};
}

sp_run_of_map sp_first_run(const sp_map *map, sp_extent bytes) {
    sp_run_of_map run = sp_run_around(map, bytes.first);
    return (sp_run_of_map){sp_common(run.bytes, bytes), run.value};
}

void sp_paste(sp_map *map, const sp_excerpt *excerpt) {
    sp_extent bytes = excerpt->bytes;
    if (!sp_size(bytes))
        return;
    size_t from = bytes.first ? sp_boundaries_up_to(map, bytes.first - 1) : 0, to = sp_boundaries_up_to(map, bytes.end);
    unsigned long before = from ? map->at[from - 1].value : 0, after = to ? map->at[to - 1].value : 0;
    int opens = excerpt->value != before;
    int closes = (excerpt->count ? excerpt->at[excerpt->count - 1].value : excerpt->value) != after;
    size_t count = (size_t)(opens + closes) + excerpt->count;
    while (map->room <= map->count + count)
        map->at = sp_make_room(map->at, map->room, &map->room, sizeof *map->at);
    if (from + count != to)
        memmove(map->at + from + count, map->at + to, (map->count - to) * sizeof *map->at);
    if (opens)
        map->at[from] = (sp_boundary){bytes.first, excerpt->value};
    if (excerpt->count)
        memcpy(map->at + from + opens, excerpt->at, excerpt->count * sizeof *map->at);
    if (closes)
        map->at[from + count - 1] = (sp_boundary){bytes.end, after};
    map->count += from + count - to;
}

void sp_assign(sp_map *map, sp_extent bytes, unsigned long value) {
    sp_paste(map, &(sp_excerpt){bytes, value, 0, NULL});
}

/* It points into the map. */
static sp_excerpt sp_view_of(const sp_map *map, sp_extent bytes) {
    size_t from = sp_boundaries_up_to(map, bytes.first), count = sp_boundaries_up_to(map, bytes.end - 1) - from;
    return (sp_excerpt){bytes, from ? map->at[from - 1].value : 0, count, count ? map->at + from : NULL};
}

sp_excerpt sp_excerpt_of(const sp_map *map, sp_extent bytes) {
    sp_excerpt excerpt = sp_view_of(map, bytes);
    excerpt.at = excerpt.count ? sp_duplicate(excerpt.at, excerpt.count * sizeof *excerpt.at) : NULL;
    return excerpt;
}

int sp_has_excerpt(const sp_map *map, const sp_excerpt *excerpt) {
    sp_excerpt now = sp_view_of(map, excerpt->bytes);
    return now.value == excerpt->value && now.count == excerpt->count &&
           (!now.count || !memcmp(now.at, excerpt->at, now.count * sizeof *now.at));
}

int sp_by_first_byte(const void *left, const void *right) {
    const sp_extent *a = left, *b = right;
    return (a->first > b->first) - (a->first < b->first);
}

void sp_join_extents(sp_extents *extents, long most, double part) {
    if (!extents->count)
        return;
    qsort(extents->at, extents->count, sizeof *extents->at, sp_by_first_byte);
    sp_extent *last = extents->at, previous = *last;
    for (const sp_extent *next = last + 1; next < extents->at + extents->count; previous = *next++) {
        long gap = sp_size((sp_extent){last->end, next->first});
        if (gap > most && (double)gap > part * (double)stayput_min(sp_size(previous), sp_size(*next)))
            *++last = *next;
        else if (next->end > last->end)
            last->end = next->end;
    }
    extents->count = (size_t)(last - extents->at) + 1;
}

void sp_raise(sp_map *map, sp_extent bytes, unsigned long least) {
    SP_EACH_RUN(run, map, bytes)
        if (run.value < least)
            sp_assign(map, run.bytes, least);
}
