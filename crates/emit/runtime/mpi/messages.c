#include "mpi/messages.h"

#include "arrays/buffers.h"
#include "arrays/context.h"
#include "arrays/layout.h"
#include "core/environment.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "include/stayput.h"
#include "mpi/context.h"
#include "threads/team.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

/* Chunks on their way, oldest first, and chunks to use again. */
static sp_chunk *sp_flying, **sp_flying_end = &sp_flying, *sp_spare;
static int sp_flying_count;
/* Chunks that are ready for messages to come, in the order in which they will be read. */
static sp_chunk *sp_expected, **sp_expected_end = &sp_expected;

void sp_complete(MPI_Request *request, MPI_Status *status) {
#ifdef SMPI_H /* simulated time stands still for a rank that spins */
    if (!sp_mpi.while_waiting) {
        MPI_Wait(request, status);
        return;
    }
#endif
    for (int done = 0, spins = 0; MPI_Test(request, &done, status), !done; spins += spins < SP_SPINS) {
        if (sp_mpi.while_waiting)
            sp_mpi.while_waiting();
        if (spins == SP_SPINS)
            thrd_yield();
    }
}

static void sp_append(sp_chunk ***end, sp_chunk *chunk) {
    chunk->next = NULL;
    **end = chunk;
    *end = &chunk->next;
}

static sp_chunk *sp_remove_first(sp_chunk **first, sp_chunk ***end) {
    sp_chunk *chunk = *first;
    if (!(*first = chunk->next))
        *end = first;
    return chunk;
}

void sp_recycle(sp_chunk *chunk) {
    chunk->next = sp_spare;
    sp_spare = chunk;
}

void sp_land(int most) {
    while (sp_flying) {
        int done = 1;
        if (sp_flying_count > most)
            sp_complete(&sp_flying->request, MPI_STATUS_IGNORE);
        else
            MPI_Test(&sp_flying->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        sp_recycle(sp_remove_first(&sp_flying, &sp_flying_end));
        sp_flying_count--;
    }
}

void sp_free_spare_chunks(void) {
    for (sp_chunk *own; (own = sp_spare); free(own))
        sp_spare = own->next;
}

/* Among dealt boxes, nothing else bounds how far a rank runs ahead. So without memory it waits for a chunk to land, but
 * not for ever, since the receiver might be waiting likewise. */
static void sp_add_chunk(void) {
    enum { PATIENCE_SECONDS = 60 };
    static int waited_in_vain;
    size_t bytes = sizeof(sp_chunk) + (size_t)sp_settings.piece;
    if (sp_flying_count > SP_CHUNKS_BEHIND && !waited_in_vain && !sp_can_allocate(bytes + SP_LIBRARY_BYTES)) {
        for (long until = sp_nanoseconds() + PATIENCE_SECONDS * 1000000000L; !sp_spare && sp_nanoseconds() < until; thrd_yield()) {
            sp_land(sp_flying_count);
            if (sp_mpi.while_waiting)
                sp_mpi.while_waiting();
        }
        waited_in_vain = !sp_spare;
    }
    if (!sp_spare)
        sp_recycle(sp_allocate(bytes)), sp_arrays.has_grown = 1;
}

sp_chunk *sp_fresh_chunk(void) {
    if (!sp_spare)
        sp_add_chunk();
    sp_chunk *chunk = sp_spare;
    sp_spare = chunk->next;
    return chunk;
}

static void sp_send_from(sp_call *call, int kind, sp_chunk *chunk, const char *first, long bytes, int peer, int tag) {
    sp_add_sent(call, kind, 1, bytes);
    MPI_Isend(first, (int)bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &chunk->request);
    sp_append(&sp_flying_end, chunk);
    sp_flying_count++;
    /* Inside a kernel two ranks may both be sending, so neither may wait for the other. */
    sp_land(kind == STAYPUT_SEND ? sp_flying_count : SP_CHUNKS_AHEAD);
}

void sp_send(sp_call *call, int kind, sp_chunk *chunk, long bytes, int peer, int tag) {
    sp_send_from(call, kind, chunk, chunk->bytes, bytes, peer, tag);
}

sp_chunk *sp_expect(int peer, int tag) {
    sp_chunk *chunk = sp_fresh_chunk();
    MPI_Irecv(chunk->bytes, (int)sp_settings.piece, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &chunk->request);
    return chunk;
}

static int sp_tag(const stayput_talk *talk) { return SP_TAG_DATA + ((sp_call *)talk->ranks)->lane; }

void sp_flush(stayput_talk *talk) {
    if (!talk->buffer)
        return;
    sp_chunk *chunk = (sp_chunk *)(talk->buffer - offsetof(sp_chunk, bytes));
    if (talk->sending)
        sp_send((sp_call *)talk->ranks, talk->kind, chunk, talk->used, talk->peer, sp_tag(talk));
    else if (talk->kind == STAYPUT_EXPECT)
        sp_append(&sp_expected_end, chunk);
    else if (talk->used == talk->filled)
        sp_recycle(chunk);
    else
        sp_fail("rank %d sent more than was expected; this is a bug in Stayput", talk->peer);
    talk->buffer = NULL;
    talk->used = talk->filled = 0;
}

static void sp_refill(stayput_talk *talk) {
    sp_flush(talk);
    int count = (int)sp_settings.piece;
    sp_chunk *chunk;
    if (talk->sending) {
        chunk = sp_fresh_chunk();
    } else if (talk->kind == STAYPUT_EXPECT) {
        chunk = sp_expect(talk->peer, sp_tag(talk));
    } else {
        MPI_Status status;
        chunk = sp_expected ? sp_remove_first(&sp_expected, &sp_expected_end) : sp_expect(talk->peer, sp_tag(talk));
        sp_complete(&chunk->request, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        ((sp_call *)talk->ranks)->received++;
    }
    talk->buffer = chunk->bytes;
    talk->filled = count;
}

/* Sends or receives one whole chunk in place, if that can be done. Its bounds are those that packing would give, so the
 * other side need not do likewise. Only on entry and exit does the sender wait before it writes again. */
static long sp_pass_in_place(stayput_talk *talk, char *first, long count, long size) {
    long some = sp_settings.piece / size;
    int may = talk->sending ? talk->kind != STAYPUT_SEND : talk->kind != STAYPUT_EXPECT && !sp_expected;
    if (!may || count <= some)
        return 0;
    sp_flush(talk);
    if (talk->sending) {
        sp_send_from((sp_call *)talk->ranks, talk->kind, sp_fresh_chunk(), first, some * size, talk->peer, sp_tag(talk));
    } else {
        MPI_Request request;
        MPI_Irecv(first, (int)(some * size), MPI_BYTE, talk->peer, sp_tag(talk), MPI_COMM_WORLD, &request);
        sp_complete(&request, MPI_STATUS_IGNORE);
        ((sp_call *)talk->ranks)->received++;
    }
    return some;
}

void sp_pass(stayput_talk *talk, char *element, long count, long stride, long size) {
    for (long some; count > 0; element += some * stride * size, count -= some) {
        if (talk->filled - talk->used < size) {
            sp_environment program = sp_set_aside();
            if (!(some = stride == 1 ? sp_pass_in_place(talk, element, count, size) : 0))
                sp_refill(talk);
            sp_set_environment(&program);
            if (some)
                continue;
        }
        some = stayput_min(count, (talk->filled - talk->used) / size);
        if (talk->sending)
            sp_copy(talk->buffer + talk->used, size, element, stride * size, some, size);
        else if (talk->kind != STAYPUT_EXPECT)
            sp_copy(element, stride * size, talk->buffer + talk->used, size, some, size);
        talk->used += some * size;
    }
}

void sp_pass_pending(stayput_talk *talk) {
    sp_pass(talk, talk->pending.first, talk->pending.count, 1, talk->pending.size);
    talk->pending.count = 0;
}

void sp_move(stayput_talk *talk, void *first, long count, long stride, long size) {
    if (stride == 1 && size == talk->pending.size && first == talk->pending.first + talk->pending.count * size) {
        talk->pending.count += count;
        return;
    }
    sp_pass_pending(talk);
    if (stride == 1)
        talk->pending.first = first, talk->pending.count = count, talk->pending.size = size;
    else
        sp_pass(talk, first, count, stride, size);
}

/* Keeps the call's clocks, as a talk begins (`sign` is -1) and as it ends. */
static void sp_clock_talk(sp_call *call, int kind, int sign) {
    long now = sp_nanoseconds() - call->started;
    if (kind == STAYPUT_SEND)
        call->sending += sign * now;
    else if (kind == STAYPUT_RECEIVE)
        call->receiving += sign * now;
    else if (kind == STAYPUT_ENTRY)
        call->totals[SP_ENTRY_TIME] = now;
    else if (kind == STAYPUT_EXIT && !call->totals[SP_EXIT_TIME])
        call->totals[SP_EXIT_TIME] = now;
}

static int sp_take_turn(stayput_talk *talk) {
    /* The first ranks of a pipeline would run ahead without end. Unless boxes are dealt, all ranks talk in one
     * order, so whatever was sent earlier will be received without more help from here. */
    if (!talk->turns && talk->kind == STAYPUT_SEND && talk->ranks->rounds == 1)
        sp_land(SP_CHUNKS_BEHIND);
    if (!talk->turns)
        sp_clock_talk((sp_call *)talk->ranks, talk->kind, -1);
    sp_pass_pending(talk);
    sp_flush(talk);
    if (sp_next_peer(talk))
        return 1;
    /* All that was sent on entry or exit is awaited at once, so waiting for it here is safe, and keeps it moving. */
    if (talk->kind == STAYPUT_ENTRY || talk->kind == STAYPUT_EXIT)
        sp_land(0);
    sp_clock_talk((sp_call *)talk->ranks, talk->kind, 1);
    return 0;
}

int sp_turn(stayput_talk *talk) {
    sp_environment program = sp_set_aside();
    int has_peer = sp_take_turn(talk);
    sp_set_environment(&program);
    return has_peer;
}
