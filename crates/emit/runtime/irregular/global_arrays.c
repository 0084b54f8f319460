#include "irregular/global_arrays.h"

#include "arrays/buffers.h"
#include "core/report.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "include/irregular.h"
#include "irregular/inspector.h"
#include "irregular/replication.h"
#include "mpi/context.h"
#include "mpi/messages.h"
#include "threads/context.h"

#include <limits.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

/* Tails may grow by this many bytes, and by more for each element that had to be fetched alone. */
enum { SP_MOST_BYTES = 1 << 30, SP_FREE_GROWTH = 256 << 10, SP_GROWTH_PER_MISS = 384 };

typedef struct {
    long place;       /* of its block in every rank's part of the window */
    char *tail[2];    /* the elements below the blocks, and those above, in rising order */
    long tail_length[2], earned;
} sp_global;

enum { SP_REMOTE_READS, SP_MOVED_BYTES, SP_FIGURES };

static struct {
    sp_inspection *found;
    sp_call *call;
    const stayput_array *arrays;
    MPI_Comm ranks;
    MPI_Win window;
    char *memory;
    sp_global *globals;
    long (*figures)[SP_FIGURES];
    int told_of_failure;
    atomic_flag busy; /* threads take turns at MPI */
} sp_open = {.busy = ATOMIC_FLAG_INIT};

void sp_share_inspection(sp_inspection *found, const stayput_kernel *kernel, sp_call *call) {
    if (!kernel->inspector)
        return;
    for (int worker = 1; !call->rank && worker < found->copies.ranks; worker++) {
        long count = sp_write_inspection(found, worker, NULL), *message = sp_allocate((size_t)count * sizeof *message);
        sp_write_inspection(found, worker, message);
        if (count > INT_MAX)
            sp_fail("the rows that rank %d reads are too scattered to list: use more ranks", worker);
        MPI_Send(message, (int)count, MPI_LONG, worker, SP_TAG_INSPECTION, MPI_COMM_WORLD);
        sp_add_sent(call, STAYPUT_ENTRY, 1, count * (long)sizeof *message);
        free(message);
    }
    if (call->rank) {
        MPI_Status status;
        int count;
        MPI_Probe(0, SP_TAG_INSPECTION, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_LONG, &count);
        long *message = sp_allocate((size_t)count * sizeof *message);
        MPI_Recv(message, count, MPI_LONG, 0, SP_TAG_INSPECTION, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        sp_begin_inspection(found, kernel->inspector, sp_grid_size(&call->grid));
        sp_read_inspection(found, message);
    }
    found->irregular.rank = call->rank;
    call->ranks.irregular = &found->irregular;
}

static char *sp_in_program(int array, long offset) {
    const stayput_array *described = &sp_open.arrays[sp_open.found->inspector->ways[array].array];
    return described->base + offset * described->size;
}

static void sp_account(int array, int kind, long bytes) {
    sp_add_sent(sp_open.call, kind, 1, bytes);
    sp_open.figures[array][SP_MOVED_BYTES] += bytes;
}

/* A request is an array, an offset and a count. An empty one says that a speculation has failed. */
static void sp_answer(void) {
    MPI_Status status;
    int arrived, count;
    long request[3];
    MPI_Iprobe(MPI_ANY_SOURCE, SP_TAG_REQUEST, sp_open.ranks, &arrived, &status);
    if (!arrived)
        return;
    MPI_Get_count(&status, MPI_LONG, &count);
    MPI_Recv(request, count, MPI_LONG, status.MPI_SOURCE, SP_TAG_REQUEST, sp_open.ranks, MPI_STATUS_IGNORE);
    if (!count) {
        *sp_open.found->inspector->failed = 1;
        return;
    }
    long bytes = request[2] * sp_open.found->copies.blocks[request[0]].size;
    MPI_Send(sp_in_program((int)request[0], request[1]), (int)bytes, MPI_BYTE, status.MPI_SOURCE, SP_TAG_ANSWER,
             sp_open.ranks);
    sp_account((int)request[0], STAYPUT_SEND, bytes);
}

/* A rank that had to wait for the end of rank 0's phase would take turns with it. */
static void sp_answer_if_free(void) {
    if (atomic_flag_test_and_set(&sp_open.busy))
        return;
    sp_answer();
    atomic_flag_clear(&sp_open.busy);
}

/* After a misspeculation a rank's values are stale, and no other rank may see one before it knows that. */
static void sp_tell_of_failure(void) {
    _Atomic int *failed = sp_open.found->inspector->failed;
    if (!failed || !*failed || sp_open.told_of_failure)
        return;
    sp_open.told_of_failure = 1;
    for (int rank = 0; rank < sp_open.found->copies.ranks; rank++)
        if (rank != sp_open.call->rank) {
            MPI_Request request;
            MPI_Issend(NULL, 0, MPI_LONG, rank, SP_TAG_REQUEST, sp_open.ranks, &request);
            sp_complete(&request, MPI_STATUS_IGNORE);
        }
}

static int sp_tell_and_advance(stayput_exchange *exchange) {
    sp_tell_of_failure();
    return sp_advance_exchange(exchange);
}

static void sp_meet(void) {
    MPI_Request request;
    MPI_Ibarrier(sp_open.ranks, &request);
    sp_complete(&request, MPI_STATUS_IGNORE);
}

static void sp_complete_copies(stayput_irregular *irregular) {
    (void)irregular;
    MPI_Win_flush_all(sp_open.window);
}

static void sp_fence(stayput_irregular *irregular) {
    sp_tell_of_failure();
    sp_complete_copies(irregular);
    MPI_Win_sync(sp_open.window);
    sp_meet();
    MPI_Win_sync(sp_open.window);
}

/* Gets or puts neighbouring elements, in the copy of one group. */
static void sp_reach(int array, int kind, int put, long group, long offset, char *local, long count) {
    const sp_blocks *blocks = &sp_open.found->copies.blocks[array];
    for (long length = sp_block_length(blocks, blocks->group), some; count > 0;
         offset += some, local += some * blocks->size, count -= some) {
        long within = (offset - blocks->first) % length, place = sp_open.globals[array].place + within * blocks->size;
        int holder = (int)(group * blocks->group + (offset - blocks->first) / length);
        some = stayput_min(stayput_min(count, length - within), SP_MOST_BYTES / blocks->size);
        int bytes = (int)(some * blocks->size);
        if (holder == sp_open.call->rank) {
            memcpy(put ? sp_open.memory + place : local, put ? local : sp_open.memory + place, (size_t)bytes);
            continue;
        }
        if (put)
            MPI_Put(local, bytes, MPI_BYTE, holder, place, bytes, MPI_BYTE, sp_open.window);
        else
            MPI_Get(local, bytes, MPI_BYTE, holder, place, bytes, MPI_BYTE, sp_open.window);
        sp_account(array, kind, bytes);
        sp_open.figures[array][SP_REMOTE_READS] += put ? 0 : some;
    }
}

static long sp_factor(const sp_blocks *blocks) { return sp_open.found->copies.ranks / blocks->group; }

static long sp_nearest_group(const sp_blocks *blocks) {
    return stayput_min(sp_open.call->rank / blocks->group, sp_factor(blocks) - 1);
}

static void sp_copy_global(stayput_irregular *irregular, int array, int put, long offset, void *local, long step,
                           long count) {
    const sp_blocks *blocks = &sp_open.found->copies.blocks[array];
    if (!irregular->rank && !blocks->written)
        return;
    long together = step == 1 && blocks->step == 1 ? count : 1, nearest = sp_nearest_group(blocks);
    for (long k = 0; k < count; k += together)
        for (long group = put ? 0 : nearest; group <= (put ? sp_factor(blocks) - 1 : nearest); group++)
            sp_reach(array, STAYPUT_SEND, put, group, offset + k * blocks->step,
                     (char *)local + k * step * blocks->size, together);
}

static void sp_ask(int array, long offset, long count, void *values) {
    long request[3] = {array, offset, count}, size = sp_open.found->copies.blocks[array].size;
    MPI_Request answer, question;
    MPI_Irecv(values, (int)(count * size), MPI_BYTE, 0, SP_TAG_ANSWER, sp_open.ranks, &answer);
    MPI_Isend(request, 3, MPI_LONG, 0, SP_TAG_REQUEST, sp_open.ranks, &question);
    sp_complete(&answer, MPI_STATUS_IGNORE);
    sp_complete(&question, MPI_STATUS_IGNORE);
    sp_account(array, STAYPUT_SEND, sizeof request);
    sp_open.figures[array][SP_REMOTE_READS]++;
}

/* The rest of the call may need all that this rank has promised. Its margin covers small steps. */
static int sp_has_room_for_tail(long bytes, long wanted) {
    enum { STEP = 64 << 10 };
    return wanted / STEP <= bytes / STEP || sp_can_allocate((size_t)(wanted + sp_mpi.promised));
}

/* All that lies between two elements of an array exists, and nobody writes it. */
static void sp_get_beyond(int array, long offset, void *value) {
    sp_blocks *blocks = &sp_open.found->copies.blocks[array];
    sp_global *global = &sp_open.globals[array];
    if (!sp_length(blocks) && !global->tail_length[0] && !global->tail_length[1])
        blocks->first = offset, blocks->last = offset - 1;
    int above = offset > blocks->last;
    long size = blocks->size, distance = above ? offset - blocks->last : blocks->first - offset,
         *length = &global->tail_length[above];
    long more = distance - *length, allowed = stayput_min(blocks->spare, SP_FREE_GROWTH + global->earned);
    if (more > stayput_min(allowed, SP_MOST_BYTES) / size || !sp_has_room_for_tail(*length * size, distance * size)) {
        global->earned += SP_GROWTH_PER_MISS;
        sp_ask(array, offset, 1, value);
        return;
    }
    if (more > 0) {
        char *tail = global->tail[above] = realloc(global->tail[above], (size_t)(distance * size));
        if (!tail)
            sp_fail("out of memory: %ld more bytes are needed", more * size);
        if (!above)
            memmove(tail + more * size, tail, (size_t)(*length * size));
        sp_ask(array, above ? offset - more + 1 : offset, more, above ? tail + *length * size : tail);
        blocks->spare -= more * size;
        global->earned -= more * size;
        *length = distance;
    }
    memcpy(value, global->tail[above] + (above ? distance - 1 : *length - distance) * size, (size_t)size);
}

static void sp_get(stayput_irregular *irregular, int array, long offset, void *value) {
    const sp_blocks *blocks = &sp_open.found->copies.blocks[array];
    while (atomic_flag_test_and_set(&sp_open.busy))
        thrd_yield();
    if (blocks->first <= offset && offset <= blocks->last) {
        long length = sp_block_length(blocks, blocks->group), size = blocks->size;
        int holder = (int)(sp_nearest_group(blocks) * blocks->group + (offset - blocks->first) / length);
        MPI_Aint place = sp_open.globals[array].place + (offset - blocks->first) % length * size;
        /* Where the holder must answer, it does so while it waits for a get of its own. */
        MPI_Request request;
        MPI_Rget(value, (int)size, MPI_BYTE, holder, place, (int)size, MPI_BYTE, sp_open.window, &request);
        sp_complete(&request, MPI_STATUS_IGNORE);
        sp_account(array, STAYPUT_SEND, size);
        sp_open.figures[array][SP_REMOTE_READS]++;
    } else if (irregular->rank) {
        sp_get_beyond(array, offset, value);
    } else {
        memcpy(value, sp_in_program(array, offset), (size_t)blocks->size);
    }
    atomic_flag_clear(&sp_open.busy);
}

/* Rank 0 fills the first copy. Then in each round the groups that have one pass it on. */
static void sp_fill_copies(sp_inspection *found) {
    int rank = found->irregular.rank, ranks = found->copies.ranks;
    for (long full = 0, more = 1; more; full = stayput_max(1, 2 * full)) {
        more = 0;
        for (int k = 0; k < found->copies.arrays; k++) {
            const sp_blocks *blocks = &found->copies.blocks[k];
            long first, held = sp_held(blocks, blocks->group, ranks, rank, &first), group = rank / blocks->group;
            /* Nobody gets from rank 0 if it is a group of its own. */
            if (!full && !rank && sp_length(blocks) && (blocks->written || blocks->group > 1))
                sp_reach(k, STAYPUT_ENTRY, 1, 0, blocks->first, sp_in_program(k, blocks->first), sp_length(blocks));
            char *block = rank ? sp_open.memory + sp_open.globals[k].place : held ? sp_in_program(k, first) : NULL;
            if (group < full && group + full < sp_factor(blocks))
                sp_reach(k, STAYPUT_ENTRY, 1, group + full, first, block, held);
            more |= sp_length(blocks) && stayput_max(1, 2 * full) < sp_factor(blocks);
        }
        sp_fence(&found->irregular);
    }
}

static int sp_has_globals(const sp_inspection *found) {
    int any = 0;
    for (int k = 0; k < found->copies.arrays; k++)
        any |= sp_is_global(found, k);
    return any;
}

void sp_open_globals(sp_inspection *found, sp_call *call, const stayput_array *arrays) {
    if (!sp_has_globals(found))
        return;
    size_t count = (size_t)found->copies.arrays;
    sp_open.found = found, sp_open.call = call, sp_open.arrays = arrays;
    sp_open.globals = sp_zeros(count, sizeof(sp_global));
    sp_open.figures = sp_zeros(count, sizeof(long[SP_FIGURES]));
    sp_open.told_of_failure = 0;
    MPI_Group world, grid;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_range_incl(world, 1, (int[][3]){{0, found->copies.ranks - 1, 1}}, &grid);
    MPI_Comm_create_group(MPI_COMM_WORLD, grid, SP_TAG_REQUEST, &sp_open.ranks);
    MPI_Group_free(&grid), MPI_Group_free(&world);

    long bytes = 0;
    for (size_t k = 0; k < count; k++) {
        const sp_blocks *blocks = &found->copies.blocks[k];
        sp_open.globals[k].place = bytes;
        bytes += sp_ceiling(sp_block_length(blocks, blocks->group) * blocks->size, 64) * 64;
    }
    MPI_Win_allocate(bytes + 64, 1, MPI_INFO_NULL, sp_open.ranks, &sp_open.memory, &sp_open.window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, sp_open.window);
    for (size_t k = 0; k < count; k++) {
        const sp_blocks *blocks = &found->copies.blocks[k];
        stayput_global *global = &found->irregular.globals[k];
        memcpy(global->stride, blocks->stride, sizeof global->stride);
        global->count = sp_held(blocks, blocks->group, found->copies.ranks, call->rank, &global->first);
        global->base = (char *)((uintptr_t)sp_open.memory +
                                (uintptr_t)(sp_open.globals[k].place - global->first * blocks->size));
        if (!call->rank && !blocks->written && sp_is_global(found, (int)k))
            global->base = sp_in_program((int)k, 0), global->first = -STAYPUT_FAR, global->count = 2 * STAYPUT_FAR;
    }
    found->irregular.get = sp_get, found->irregular.copy = sp_copy_global;
    found->irregular.complete = sp_complete_copies, found->irregular.fence = sp_fence;
    call->ranks.next_peer = sp_tell_and_advance;
    sp_mpi.while_waiting = sp_answer, sp_threading.between_tiles = sp_answer_if_free;
    sp_fill_copies(found);
}

static void sp_note_usage(const sp_inspection *found, stayput_kernel *kernel, const stayput_array *arrays) {
    struct stayput_usage **place = &kernel->usage;
    for (int k = 0; k < found->copies.arrays; k++) {
        if (!sp_is_global(found, k))
            continue;
        struct stayput_usage *usage = *place = *place ? *place : sp_zeros(1, sizeof **place);
        const sp_access_counts *counts = &found->copies.counts[k];
        snprintf(usage->name, sizeof usage->name, "%s", arrays[found->inspector->ways[k].array].name);
        usage->reads += (long)counts->reads;
        usage->writes += (long)counts->writes;
        usage->remote_reads += sp_open.figures[k][SP_REMOTE_READS];
        usage->moved_bytes += sp_open.figures[k][SP_MOVED_BYTES];
        usage->saved_bytes += (long)(sp_traffic(&found->copies, k, 0, 1) -
                                     sp_traffic(&found->copies, k, counts->chosen, 1));
        usage->factor = sp_factor(&found->copies.blocks[k]);
        usage->bytes = sp_length(&found->copies.blocks[k]) * found->copies.blocks[k].size;
        usage->held_bytes = sp_block_bytes(&found->copies, k, counts->chosen);
        usage->other_bytes = found->other_bytes;
        place = &usage->next;
    }
}

void sp_close_globals(sp_inspection *found, stayput_kernel *kernel, const stayput_array *arrays) {
    if (sp_has_globals(found)) {
        int is_leader = !found->irregular.rank;
        sp_fence(&found->irregular);
        sp_mpi.while_waiting = sp_threading.between_tiles = NULL;
        MPI_Reduce(is_leader ? MPI_IN_PLACE : sp_open.figures, is_leader ? sp_open.figures : NULL,
                   found->copies.arrays * SP_FIGURES, MPI_LONG, MPI_SUM, 0, sp_open.ranks);
        if (is_leader)
            sp_note_usage(found, kernel, arrays);
        MPI_Win_unlock_all(sp_open.window);
        MPI_Win_free(&sp_open.window);
        MPI_Comm_free(&sp_open.ranks);
        for (int k = 0; k < found->copies.arrays; k++)
            free(sp_open.globals[k].tail[0]), free(sp_open.globals[k].tail[1]);
        free(sp_open.globals), free(sp_open.figures);
    }
    sp_end_inspection(found);
}
