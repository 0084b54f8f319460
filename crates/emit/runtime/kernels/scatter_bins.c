/* The instances of a scatter, sorted by the blocks of targets that they write into. */
#include "core/settings.h"
#include "include/irregular.h"

#include <errno.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

STAYPUT_API int stayput_repays(double work, double preparing) { return sp_settings.force || work > preparing; }

/* Without memory for the lists, there is no room in them, and the original code runs. */
STAYPUT_API void stayput_begin_sorting(stayput_sorting *sorting, long first_start, long last_start, long last_member) {
    long blocks = last_start > first_start ? last_start - first_start : 0, room = stayput_max(0, last_member + 1);
    int error_number = errno;
    *sorting = (stayput_sorting){.first = blocks ? first_start : 0};
    sorting->starts = calloc((size_t)blocks + 2, sizeof(long));
    sorting->latest = calloc((size_t)blocks + 1, sizeof(long));
    sorting->members = calloc((size_t)room + 1, sizeof(long));
    sorting->pairs = calloc((size_t)room + 1, sizeof *sorting->pairs);
    errno = error_number;
    sorting->overflows = !(sorting->starts && sorting->latest && sorting->members && sorting->pairs);
    if (!sorting->overflows)
        sorting->blocks = blocks, sorting->room = room;
    for (long block = 0; block < sorting->blocks; block++)
        sorting->latest[block] = LONG_MIN;
}

STAYPUT_API int stayput_sort(stayput_sorting *sortings, int count) {
    for (stayput_sorting *own = sortings; own < sortings + count; own++) {
        if (own->overflows)
            return 0;
        for (long k = 0; k < own->count; k++)
            own->starts[own->pairs[k].block + 2]++;
        for (long block = 0; block < own->blocks; block++)
            own->starts[block + 2] += own->starts[block + 1];
        for (long k = 0; k < own->count; k++)
            own->members[own->starts[own->pairs[k].block + 1]++] = own->pairs[k].member;
        free(own->pairs);
        own->pairs = NULL;
        own->origin = (const void *)((uintptr_t)own->starts - (uintptr_t)own->first * sizeof(long));
    }
    return 1;
}

STAYPUT_API int stayput_end_sortings(stayput_sorting *sortings, int count, int result) {
    int error_number = errno;
    for (stayput_sorting *own = sortings; own < sortings + count; own++)
        free(own->starts), free(own->latest), free(own->members), free(own->pairs);
    errno = error_number;
    return result;
}
