/* What generated kernels need for arrays whose subscripts only the run knows. */
#ifndef STAYPUT_IRREGULAR_H
#define STAYPUT_IRREGULAR_H

#include "include/stayput.h"

/* An array by its place in the kernel's list, or -1 for a temporary; and its inspected dimension, or one of these. */
enum { STAYPUT_DIRECT = -1, STAYPUT_STAGED = -2 };
typedef struct {
    int array, dimension;
} stayput_way;

/* What an inspection or a sample has seen of one array: rows, or offsets of elements. */
typedef struct {
    long first, last, latest, count;
    long first_written, last_written;
    double reads;
    long stride[STAYPUT_DIMENSIONS];
    _Bool *rows;  /* whether each of the `count` rows from `first` on is touched */
    int is_short; /* of memory, so that some rows are not marked */
} stayput_marks;

/* Makes room for marking these rows. Zero if there is no memory. */
int stayput_widen(stayput_marks *marks, long first, long last);

static inline void stayput_mark_row(stayput_marks *marks, long row) {
    if (row == marks->latest)
        return;
    if ((unsigned long)row - (unsigned long)marks->first >= (unsigned long)marks->count &&
        !stayput_widen(marks, row, row))
        return;
    marks->rows[row - marks->first] = 1;
    marks->latest = row;
}

static inline void stayput_mark_rows(stayput_marks *marks, long first, long last, int written) {
    if (first > last || !stayput_widen(marks, first, last))
        return;
    for (long row = first; row <= last; row++)
        marks->rows[row - marks->first] = 1;
    marks->first_written = written ? stayput_min(marks->first_written, first) : marks->first_written;
    marks->last_written = written ? stayput_max(marks->last_written, last) : marks->last_written;
}

static inline void stayput_mark_element(stayput_marks *marks, long offset) {
    marks->first = stayput_min(marks->first, offset);
    marks->last = stayput_max(marks->last, offset);
    marks->count++;
}

static inline void stayput_mark_box(stayput_marks *marks, const stayput_array *box) {
    long first = 0, last = 0;
    for (int d = 0; d < box->dimensions; d++)
        if (box->lo[d] > box->hi[d])
            return;
    for (int d = 0; d < box->dimensions; d++) {
        first += stayput_min(box->lo[d] * marks->stride[d], box->hi[d] * marks->stride[d]);
        last += stayput_max(box->lo[d] * marks->stride[d], box->hi[d] * marks->stride[d]);
    }
    marks->first = stayput_min(marks->first, first);
    marks->last = stayput_max(marks->last, last);
}

/* Takes every so many instances, up to a limit. */
enum { STAYPUT_SAMPLES = 4096, STAYPUT_WIDEST_GAP = 256 };
typedef struct {
    long gap, seen, taken;
} stayput_sample;

static inline stayput_sample stayput_begin_sample(double instances) {
    double gap = instances / STAYPUT_SAMPLES + 1;
    return (stayput_sample){.gap = gap < STAYPUT_WIDEST_GAP ? (long)gap : STAYPUT_WIDEST_GAP};
}

static inline int stayput_has_enough(const stayput_sample *sample) { return sample->taken == STAYPUT_SAMPLES; }
static inline int stayput_takes(stayput_sample *sample) { return sample->seen++ % sample->gap == 0 && ++sample->taken; }

/* Where nothing could be sampled, each instance is taken to read one element. */
static inline void stayput_scale(stayput_marks *marks, const stayput_sample *sample, double instances) {
    marks->reads += sample->taken ? instances * (double)marks->count / (double)sample->taken : instances;
    marks->count = 0;
}

typedef struct stayput_inspector {
    int count;
    const stayput_way *ways;
    /* These three run on rank 0 and write none of the program's memory. The third goes through the kernel's gets and
     * puts. */
    void (*inspect)(const void *values, const stayput_array *arrays, const stayput_ranks *ranks, stayput_marks *marks);
    void (*sample)(const void *values, const stayput_array *arrays, stayput_marks *marks);
    void (*count_accesses)(const void *values, const stayput_array *arrays, stayput_ranks *ranks);
    _Atomic int *failed; /* of a kernel that speculates on lengths */
} stayput_inspector;

/* The part of a global array that is in this rank's memory. The element at an offset is at base + offset * size. */
typedef struct {
    char *base;
    long first, count;
    long stride[STAYPUT_DIMENSIONS];
} stayput_global;

/* Rising pairs of a first and a last row, and after them a pair beyond all rows. */
typedef struct {
    long count;
    long *runs;
} stayput_wants;

/* One rank's view of the irregular arrays of a call, which are numbered as in the inspector's list. */
typedef struct stayput_irregular {
    int rank, ranks;
    stayput_wants *wants; /* for each array and rank */
    stayput_global *globals;
    void (*get)(struct stayput_irregular *irregular, int array, long offset, void *value);
    /* Starts to get or to put `count` elements along the last dimension, which are `step` elements apart in `local`. */
    void (*copy)(struct stayput_irregular *irregular, int array, int put, long offset, void *local, long step,
                 long count);
    void (*complete)(struct stayput_irregular *irregular);
    /* Completes the copies of all ranks. */
    void (*fence)(struct stayput_irregular *irregular);
} stayput_irregular;

static inline const void *stayput_element(stayput_irregular *irregular, int array, long offset, long size,
                                          void *value) {
    const stayput_global *global = &irregular->globals[array];
    if (__builtin_expect((unsigned long)offset - (unsigned long)global->first < (unsigned long)global->count, 1))
        return global->base + offset * size;
    irregular->get(irregular, array, offset, value);
    return value;
}

#define STAYPUT_GET(type, array, offset) \
    (*(const type *)stayput_element(irregular, array, offset, sizeof(type), &(type){0}))

/* The first run of the receiver's rows that does not end before `row`. */
static inline const long *stayput_wanted(const stayput_exchange *exchange, int array, long row) {
    const stayput_irregular *irregular = exchange->ranks->irregular;
    const stayput_wants *wants =
        &irregular->wants[array * irregular->ranks + (exchange->sending ? exchange->peer : irregular->rank)];
    long low = 0, high = wants->count;
    while (low < high)
        if (wants->runs[(low + high) / 2 * 2 + 1] < row)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    return wants->runs + 2 * low;
}

/* The instances of a scatter that write into each block of targets. */
typedef struct {
    long first, blocks, room, count;
    int overflows;
    long *latest, *starts, *members;
    const void *origin; /* where the start of block zero would be */
    struct {
        long block, member;
    } *pairs;
} stayput_bins;

/* Whether a kernel of this much work should spend that much on preparing. */
int stayput_repays(double work, double preparing);
void stayput_begin_bins(stayput_bins *bins, long first_start, long last_start, long last_member);
/* Zero if the lists have no room for all members. */
int stayput_sort_bins(stayput_bins *all, int count);
int stayput_end_bins(stayput_bins *all, int count, int result);

static inline void stayput_add_to_bin(stayput_bins *bins, long member, long rows, long row) {
    long block = stayput_floor(row, rows) - bins->first;
    int exists = block >= 0 && block < bins->blocks;
    if (exists && bins->latest[block] == member)
        return;
    bins->overflows |= !exists || bins->count == bins->room;
    if (!bins->overflows) {
        bins->pairs[bins->count].block = block;
        bins->pairs[bins->count++].member = bins->latest[block] = member;
    }
}

#endif
