#include "irregular/replication.h"

#include "core/limits.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/selection.h"
#include "include/stayput.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sp_list_groups(sp_copies *copies) {
    for (int wanted = 1; wanted <= copies->ranks; wanted = copies->ranks / (copies->ranks / wanted) + 1)
        copies->group[copies->groups < SP_MOST_GROUPS ? copies->groups++ : SP_MOST_GROUPS - 1] = copies->ranks / wanted;
}

long sp_length(const sp_blocks *blocks) { return blocks->last < blocks->first ? 0 : blocks->last - blocks->first + 1; }

long sp_block_length(const sp_blocks *blocks, long group) { return sp_ceiling(sp_length(blocks), group); }

long sp_held(const sp_blocks *blocks, long group, int ranks, int rank, long *first) {
    long length = sp_block_length(blocks, group);
    *first = blocks->first + rank % group * length;
    return rank >= ranks / group * group ? 0 : stayput_max(0, stayput_min(length, blocks->last - *first + 1));
}

void sp_count_accesses(const sp_copies *copies, int array, int rank, int put, long low, long high, double count) {
    const sp_blocks *blocks = &copies->blocks[array];
    sp_access_counts *counts = &copies->counts[array];
    *(put ? &counts->writes : &counts->reads) += count;
    for (int k = 0; k < copies->groups && (rank || blocks->written); k++) {
        long first, held = sp_held(blocks, copies->group[k], copies->ranks, rank, &first);
        double local = low > high ? 0
                                  : stayput_span(stayput_max(low, first), stayput_min(high, first + held - 1)) /
                                        stayput_span(low, high);
        if (put)
            counts->put[k] += count * (copies->ranks / copies->group[k] - local);
        else
            counts->got[k] += count * (1 - local);
    }
}

double sp_traffic(const sp_copies *copies, int array, int choice, double get_weight) {
    const sp_blocks *blocks = &copies->blocks[array];
    const sp_access_counts *counts = &copies->counts[array];
    long group = copies->group[choice],
         filled = copies->ranks / group * sp_length(blocks) - sp_block_length(blocks, group);
    return (double)blocks->size * ((double)filled + counts->got[choice] * get_weight + counts->put[choice]);
}

double sp_price(const sp_copies *copies, int array, int choice) {
    return sp_traffic(copies, array, choice, copies->counts[array].get_weight);
}

long sp_block_bytes(const sp_copies *copies, int array, int choice) {
    return sp_block_length(&copies->blocks[array], copies->group[choice]) * copies->blocks[array].size;
}

static long sp_more_bytes(const sp_copies *copies, int array, int choice) {
    return sp_block_bytes(copies, array, choice) - sp_block_bytes(copies, array, 0);
}

/* The published rule: in falling order of reads per write, as many copies as fit, if uniform accesses would gain. */
static void sp_choose_greedily(const sp_copies *copies, long room) {
    for (;;) {
        sp_access_counts *next = NULL;
        for (sp_access_counts *candidate = copies->counts; candidate < copies->counts + copies->arrays; candidate++) {
            int gains = !candidate->chosen && candidate->reads > candidate->writes * (copies->ranks - 1);
            int fits = copies->groups > 1 && sp_more_bytes(copies, (int)(candidate - copies->counts), 1) <= room;
            if (gains && fits && (!next || candidate->reads * next->writes > next->reads * candidate->writes))
                next = candidate;
        }
        if (!next)
            return;
        int array = (int)(next - copies->counts);
        for (next->chosen = copies->groups - 1; sp_more_bytes(copies, array, next->chosen) > room;)
            next->chosen--;
        room -= sp_more_bytes(copies, array, next->chosen);
    }
}

/* A choice for the arrays so far. It extends the one at the place `before` in the same list. */
typedef struct {
    long bytes;
    double price;
    long before;
    int choice;
} sp_option;

static int sp_by_bytes(const void *a, const void *b) {
    const sp_option *left = a, *right = b;
    if (left->bytes != right->bytes)
        return left->bytes < right->bytes ? -1 : 1;
    return (left->price > right->price) - (left->price < right->price);
}

/* The exact optimum. Array by array, only the options stay that no smaller one undercuts. */
static void sp_choose_best(const sp_copies *copies, long room) {
    sp_option *options = memset(sp_allocate(sizeof *options), 0, sizeof *options);
    long first = 0, end = 1;
    for (int array = 0; array < copies->arrays; array++) {
        sp_option *more = sp_allocate((size_t)(end + (end - first) * copies->groups) * sizeof *more);
        memcpy(more, options, (size_t)end * sizeof *more);
        free(options);
        options = more;
        long found = end, kept = end;
        for (long before = first; before < end; before++)
            for (int k = 0; k < copies->groups && options[before].bytes + sp_more_bytes(copies, array, k) <= room; k++)
                options[found++] = (sp_option){options[before].bytes + sp_more_bytes(copies, array, k),
                                               options[before].price + sp_price(copies, array, k), before, k};
        qsort(options + end, (size_t)(found - end), sizeof *options, sp_by_bytes);
        for (long k = end; k < found; k++)
            if (k == end || options[k].price < options[kept - 1].price)
                options[kept++] = options[k];
        first = end, end = kept;
    }
    for (long array = copies->arrays - 1, k = end - 1; array >= 0; k = options[k].before)
        copies->counts[array--].chosen = options[k].choice;
    free(options);
}

static long sp_free_in_group(const char *folder, int old) {
    return sp_figure_in(folder, old ? "memory.limit_in_bytes" : "memory.max", "%ld", LONG_MAX) -
           sp_figure_in(folder, old ? "memory.usage_in_bytes" : "memory.current", "%ld", 0);
}

long sp_memory_limit(void) {
    if (sp_settings.memory)
        return sp_settings.memory;
    long free_bytes = 1024 * sp_figure("/proc/meminfo", "MemAvailable: %ld", LONG_MAX / 1024);
    free_bytes = stayput_min(free_bytes, sp_least_in_control_groups("memory", sp_free_in_group));
    return stayput_min(free_bytes / 2 / stayput_max(1, sp_settings.neighbours), sp_worker_bytes());
}

void sp_choose_copies(const sp_copies *copies, long room) {
    if (sp_settings.replicate == SP_GREEDY)
        sp_choose_greedily(copies, room);
    if (sp_settings.replicate == SP_BEST)
        sp_choose_best(copies, room);
    for (int array = 0; array < copies->arrays; array++)
        room -= sp_more_bytes(copies, array, copies->counts[array].chosen);
    for (int array = 0; array < copies->arrays; array++) {
        copies->blocks[array].group = copies->group[copies->counts[array].chosen];
        copies->blocks[array].spare = room / copies->arrays;
    }
}
