#include "irregular/inspector.h"

#include "arrays/layout.h"
#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/irregular.h"
#include "irregular/replication.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

void sp_begin_inspection(sp_inspection *found, const stayput_inspector *inspector, int ranks) {
    size_t count = (size_t)inspector->count;
    *found = (sp_inspection){
        .irregular = {.ranks = ranks, .wants = sp_zeros(count * (size_t)ranks, sizeof(stayput_wants)),
                      .globals = sp_zeros(count, sizeof(stayput_global))},
        .inspector = inspector,
        .copies = {.arrays = inspector->count, .ranks = ranks, .blocks = sp_zeros(count, sizeof(sp_blocks)),
                   .counts = sp_zeros(count, sizeof(sp_access_counts))},
        .written = sp_zeros(count * (size_t)ranks, sizeof *found->written)};
}

void sp_end_inspection(sp_inspection *found) {
    for (int k = 0; !found->message && k < found->copies.arrays * found->copies.ranks; k++)
        free(found->irregular.wants[k].runs);
    free(found->irregular.wants), free(found->irregular.globals), free(found->copies.blocks),
        free(found->copies.counts);
    free(found->written), free(found->message);
}

int sp_is_global(const sp_inspection *found, int array) { return found->inspector->ways[array].dimension < 0; }

static void sp_clear_marks(stayput_marks *marks, int count) {
    for (int k = 0; k < count; k++)
        marks[k] = (stayput_marks){.first = LONG_MAX, .last = LONG_MIN, .latest = LONG_MIN,
                                   .first_written = LONG_MAX, .last_written = LONG_MIN};
}

/* The first row from `k` on that has this mark, or the count of rows. */
static long sp_next_marked(const stayput_marks *marks, long k, _Bool mark) {
    const _Bool *found = k < marks->count ? memchr(marks->rows + k, mark, (size_t)(marks->count - k)) : NULL;
    return found ? found - marks->rows : marks->count;
}

/* Counts the runs of marked rows, and lists them if there is a place. */
static long sp_list_runs(const stayput_marks *marks, long *place) {
    long count = 0;
    for (long first, end = 0; (first = sp_next_marked(marks, end, 1)) < marks->count; count++) {
        end = sp_next_marked(marks, first, 0);
        if (place)
            *place++ = marks->first + first, *place++ = marks->first + end - 1;
    }
    return count;
}

/* The marked rows; all rows if there are no marks to go by. Without memory, `runs` is null. */
static stayput_wants sp_runs_of(const stayput_marks *marks) {
    stayput_wants wants = {.count = marks ? sp_list_runs(marks, NULL) : 1};
    if ((marks && marks->is_short) || !(wants.runs = malloc((size_t)(wants.count + 1) * sizeof(long[2]))))
        return (stayput_wants){0};
    if (marks)
        sp_list_runs(marks, wants.runs);
    else
        wants.runs[0] = -STAYPUT_FAR, wants.runs[1] = STAYPUT_FAR;
    wants.runs[2 * wants.count] = wants.runs[2 * wants.count + 1] = LONG_MAX;
    return wants;
}

void sp_narrow(const sp_inspection *found, int rank, stayput_array *arrays) {
    for (int k = 0; k < found->copies.arrays; k++) {
        stayput_way way = found->inspector->ways[k];
        const stayput_wants *wants = &found->irregular.wants[k * found->copies.ranks + rank];
        if (way.array >= 0 && way.dimension >= 0) {
            long *lo = &arrays[way.array].lo[way.dimension], *hi = &arrays[way.array].hi[way.dimension];
            *lo = stayput_max(*lo, wants->count ? wants->runs[0] : 0);
            *hi = stayput_min(*hi, wants->count ? wants->runs[2 * wants->count - 1] : -1);
        }
    }
}

/* The bytes that go to more ranks than one, if the inspected arrays travel whole or as the ranks want them. */
static double sp_surplus(const sp_inspection *found, const stayput_array *arrays, double phases, int whole) {
    double surplus = 0;
    for (int k = 0, ranks = found->copies.ranks; k < found->copies.arrays; k++) {
        stayput_way way = found->inspector->ways[k];
        if (way.array < 0 || way.dimension < 0)
            continue;
        const stayput_array *array = &arrays[way.array];
        double all = stayput_span(array->lo[way.dimension], array->hi[way.dimension]), rows = whole ? ranks * all : 0;
        for (const stayput_wants *wants = &found->irregular.wants[k * ranks];
             !whole && wants < &found->irregular.wants[(k + 1) * ranks]; wants++)
            for (long run = 0; run < wants->count; run++)
                rows += stayput_span(wants->runs[2 * run], wants->runs[2 * run + 1]);
        surplus += (rows > all ? rows - all : 0) * sp_box_bytes(array, way.dimension) *
                   (array->flags & STAYPUT_WRITTEN ? phases : 1);
    }
    return surplus;
}

/* Zero if there is no memory. */
static int sp_find_rows(sp_inspection *found, const stayput_kernel *kernel, const void *values,
                        const stayput_array *arrays, const sp_command *command, int whole) {
    int count = found->copies.arrays, ranks = found->copies.ranks, has_memory = 1;
    stayput_marks *marks = sp_allocate((size_t)count * sizeof *marks);
    stayput_array *stored = sp_allocate((size_t)kernel->arrays * sizeof *stored);
    for (int rank = 0; rank < ranks && has_memory; rank++) {
        sp_call call;
        sp_join_call(&call, command, rank, &(stayput_ranks){0});
        sp_clear_marks(marks, count);
        if (!whole)
            found->inspector->inspect(values, arrays, &call.ranks, marks);
        for (int k = 0; k < count; k++) {
            found->irregular.wants[k * ranks + rank] = sp_runs_of(whole ? NULL : &marks[k]);
            has_memory &= found->irregular.wants[k * ranks + rank].runs != NULL;
            found->written[k * ranks + rank][0] = whole ? -STAYPUT_FAR : marks[k].first_written;
            found->written[k * ranks + rank][1] = whole ? STAYPUT_FAR : marks[k].last_written;
            free(marks[k].rows);
        }
        kernel->storage(values, stored, &call.ranks);
        sp_narrow(found, rank, stored);
        double bytes = 0;
        for (int k = 0; k < kernel->arrays && rank; k++)
            bytes += sp_box_bytes(&stored[k], -1);
        found->other_bytes = stayput_max(found->other_bytes, bytes < STAYPUT_FAR ? (long)bytes : STAYPUT_FAR);
    }
    free(stored), free(marks);
    return has_memory;
}

static void sp_count_copy(stayput_irregular *irregular, int array, int put, long offset, void *local, long step,
                          long count) {
    (void)local, (void)step;
    const sp_copies *copies = &((sp_inspection *)irregular)->copies;
    long other = offset + (count - 1) * copies->blocks[array].step;
    sp_count_accesses(copies, array, irregular->rank, put, stayput_min(offset, other), stayput_max(offset, other),
                      (double)count);
}

static void sp_count_nothing(stayput_irregular *irregular) { (void)irregular; }

/* Finds the range and the accesses of each global array. Zero if a range cannot be read. */
static int sp_count_all_accesses(sp_inspection *found, const void *values, const stayput_array *arrays,
                                 const sp_command *command) {
    sp_copies *copies = &found->copies;
    stayput_marks *marks = sp_allocate((size_t)copies->arrays * sizeof *marks);
    sp_clear_marks(marks, copies->arrays);
    sp_list_groups(copies);
    for (int k = 0; k < copies->arrays; k++)
        if (sp_is_global(found, k))
            memcpy(marks[k].stride, arrays[found->inspector->ways[k].array].stride, sizeof marks[k].stride);
    found->inspector->sample(values, arrays, marks);
    int readable = 1;
    for (int k = 0; k < copies->arrays; k++) {
        sp_blocks *blocks = &copies->blocks[k];
        *blocks = (sp_blocks){.last = -1};
        if (!sp_is_global(found, k))
            continue;
        const stayput_array *array = &arrays[found->inspector->ways[k].array];
        if (!(array->flags & STAYPUT_SPECULATED))
            stayput_mark_box(&marks[k], array);
        if (marks[k].first <= marks[k].last)
            blocks->first = marks[k].first, blocks->last = marks[k].last;
        blocks->size = array->size, blocks->written = array->flags & STAYPUT_WRITTEN,
        blocks->step = array->stride[array->dimensions - 1];
        memcpy(blocks->stride, array->stride, sizeof blocks->stride);
        memcpy(found->irregular.globals[k].stride, array->stride, sizeof blocks->stride);
        readable &= sp_is_readable(&(stayput_array){.flags = STAYPUT_MAY_NOT_EXIST,
                                                    .dimensions = 1,
                                                    .size = array->size,
                                                    .base = array->base,
                                                    .stride = {1},
                                                    .lo = {blocks->first},
                                                    .hi = {blocks->last}});
        /* Each direct get waits for its answer. */
        int waits = found->inspector->ways[k].dimension == STAYPUT_DIRECT && !sp_settings.force;
        copies->counts[k].get_weight = waits ? sp_machine.latency / sp_machine.byte / (double)array->size / 10 : 1;
        for (int rank = 0; rank < copies->ranks; rank++)
            sp_count_accesses(copies, k, rank, 0, blocks->first, blocks->last, marks[k].reads / copies->ranks);
    }
    free(marks);
    found->irregular.copy = sp_count_copy;
    found->irregular.complete = found->irregular.fence = sp_count_nothing;
    for (int rank = copies->ranks - 1; rank >= 0; rank--) {
        sp_call call;
        sp_join_call(&call, command, found->irregular.rank = rank, &(stayput_ranks){0});
        call.ranks.irregular = &found->irregular;
        found->inspector->count_accesses(values, arrays, &call.ranks);
    }
    return readable;
}

/* The memory that is left beside one copy of each global array. Too little is an error if the user set the limit. */
static long sp_room(const sp_inspection *found, const stayput_array *arrays) {
    long needed = found->other_bytes, limit = sp_memory_limit();
    int largest = -1;
    for (int k = 0; k < found->copies.arrays; k++) {
        needed += sp_block_bytes(&found->copies, k, 0);
        if (sp_is_global(found, k) &&
            (largest < 0 || sp_block_bytes(&found->copies, k, 0) > sp_block_bytes(&found->copies, largest, 0)))
            largest = k;
    }
    if (largest < 0)
        return sp_settings.room && needed > sp_settings.room ? -1 : 0;
    if (needed > limit && sp_settings.memory)
        sp_fail(
            "STAYPUT_MEMORY allows %ld bytes, but on %d ranks each needs %ld, "
            "of which %ld for its block of one copy of `%s`",
            limit, found->copies.ranks, needed, sp_block_bytes(&found->copies, largest, 0),
            arrays[found->inspector->ways[largest].array].name);
    return limit - needed;
}

/* A byte for a new window costs as much as this many in messages, since its pages must first be mapped. And the test
 * before each direct read costs this many cycles, mostly because fewer cache misses can then overlap. */
enum { SP_WINDOW_BYTE = 4, SP_DIRECT_READ = 48 };

int sp_inspect(sp_inspection *found, const stayput_kernel *kernel, const void *values, const stayput_array *arrays,
               const sp_command *command, double work, int threads) {
    sp_begin_inspection(found, kernel->inspector, sp_grid_size(&command->grid));
    stayput_estimate whole = sp_whole_estimate(kernel, values);
    int sends_whole = !sp_settings.force && sp_surplus(found, arrays, whole.phases, 1) * sp_machine.byte < 0.02 * work;
    if (!sp_find_rows(found, kernel, values, arrays, command, sends_whole))
        return 0;
    int goes = sp_count_all_accesses(found, values, arrays, command) &&
               !(kernel->inspector->failed && *kernel->inspector->failed);
    long room = goes ? sp_room(found, arrays) : -1;
    if (room >= 0)
        sp_choose_copies(&found->copies, room);
    whole.live_bytes += sp_surplus(found, arrays, whole.phases, sends_whole) / (found->copies.ranks - 1);
    for (int k = 0; k < found->copies.arrays; k++) {
        const sp_access_counts *counts = &found->copies.counts[k];
        whole.live_bytes += SP_WINDOW_BYTE * sp_price(&found->copies, k, counts->chosen) / (found->copies.ranks - 1);
        whole.shared_work += found->inspector->ways[k].dimension == STAYPUT_DIRECT ? SP_DIRECT_READ * counts->reads : 0;
    }
    sp_choice choice = {
        .kernel = kernel, .values = values, .whole = whole, .distribution = &(sp_distribution){0}, .threads = threads};
    return room >= 0 && (sp_settings.force || sp_pays(&choice, &command->grid, work));
}

long sp_write_inspection(const sp_inspection *found, int worker, long *place) {
    long used = found->copies.arrays * (long)(sizeof(sp_blocks) / sizeof(long));
    if (place)
        memcpy(place, found->copies.blocks, (size_t)used * sizeof(long));
    for (int k = 0, ranks = found->copies.ranks; k < found->copies.arrays * ranks; k++) {
        const long *written = found->written[k - k % ranks + worker], *first = found->irregular.wants[k].runs, *end;
        const long *all_end = first + 2 * found->irregular.wants[k].count;
        while (k % ranks != worker && first < all_end && first[1] < written[0])
            first += 2;
        for (end = first; end < all_end && (k % ranks == worker || end[0] <= written[1]);)
            end += 2;
        if (place) {
            place[used] = (end - first) / 2;
            memcpy(place + used + 1, first, (size_t)(end - first) * sizeof(long));
            place[used + 1 + (end - first)] = LONG_MAX;
        }
        used += 2 + (end - first);
    }
    return used;
}

void sp_read_inspection(sp_inspection *found, long *message) {
    memcpy(found->copies.blocks, found->message = message, (size_t)found->copies.arrays * sizeof(sp_blocks));
    long *next = message + found->copies.arrays * (long)(sizeof(sp_blocks) / sizeof(long));
    for (int k = 0; k < found->copies.arrays * found->copies.ranks; next += 2 + 2 * *next)
        found->irregular.wants[k++] = (stayput_wants){*next, next + 1};
}
