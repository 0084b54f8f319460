/* The instances of a scatter, sorted by the blocks of targets that they write into. */
#include "core/settings.h"
#include "include/irregular.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

STAYPUT_API int stayput_repays(double work, double preparing) { return sp_settings.force || work > preparing; }

/* Without memory for the lists, there is no room in them, and the original code runs. */
STAYPUT_API void stayput_begin_bins(stayput_bins *bins, long first_start, long last_start, long last_member) {
    long blocks = last_start > first_start ? last_start - first_start : 0, room = stayput_max(0, last_member + 1);
    int error_number = errno;
    *bins = (stayput_bins){.first = blocks ? first_start : 0};
    bins->starts = calloc((size_t)blocks + 2, sizeof(long));
    bins->latest = calloc((size_t)blocks + 1, sizeof(long));
    bins->members = calloc((size_t)room + 1, sizeof(long));
    bins->pairs = calloc((size_t)room + 1, sizeof *bins->pairs);
    errno = error_number;
    bins->overflows = !(bins->starts && bins->latest && bins->members && bins->pairs);
    if (!bins->overflows)
        bins->blocks = blocks, bins->room = room;
    for (long block = 0; block < bins->blocks; block++)
        bins->latest[block] = LONG_MIN;
}

STAYPUT_API int stayput_sort_bins(stayput_bins *all, int count) {
    for (stayput_bins *bins = all; bins < all + count; bins++) {
        if (bins->overflows)
            return 0;
        for (long k = 0; k < bins->count; k++)
            bins->starts[bins->pairs[k].block + 2]++;
        for (long block = 0; block < bins->blocks; block++)
            bins->starts[block + 2] += bins->starts[block + 1];
        for (long k = 0; k < bins->count; k++)
            bins->members[bins->starts[bins->pairs[k].block + 1]++] = bins->pairs[k].member;
        free(bins->pairs);
        bins->pairs = NULL;
        bins->origin = (const void *)((uintptr_t)bins->starts - (uintptr_t)bins->first * sizeof(long));
    }
    return 1;
}

STAYPUT_API int stayput_end_bins(stayput_bins *all, int count, int result) {
    int error_number = errno;
    for (stayput_bins *bins = all; bins < all + count; bins++)
        free(bins->starts), free(bins->latest), free(bins->members), free(bins->pairs);
    errno = error_number;
    return result;
}
