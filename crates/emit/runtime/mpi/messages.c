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

typedef struct {
    sp_chunk *first, **end;
} sp_queue;

static struct {
    sp_queue outstanding; /* the sends that are on their way, oldest first */
    int outstanding_count;
    sp_queue expected; /* ready for messages to come, in the order in which they will be read */
    sp_chunk *spare;
} sp_chunks = {.outstanding.end = &sp_chunks.outstanding.first, .expected.end = &sp_chunks.expected.first};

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

static void sp_enqueue(sp_queue *queue, sp_chunk *chunk) {
    chunk->next = NULL;
    *queue->end = chunk;
    queue->end = &chunk->next;
}

static sp_chunk *sp_dequeue(sp_queue *queue) {
    sp_chunk *chunk = queue->first;
    if (!(queue->first = chunk->next))
        queue->end = &queue->first;
    return chunk;
}

void sp_recycle(sp_chunk *chunk) {
    chunk->next = sp_chunks.spare;
    sp_chunks.spare = chunk;
}

void sp_wait_for_sends(int most) {
    while (sp_chunks.outstanding.first) {
        int done = 1;
        if (sp_chunks.outstanding_count > most)
            sp_complete(&sp_chunks.outstanding.first->request, MPI_STATUS_IGNORE);
        else
            MPI_Test(&sp_chunks.outstanding.first->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        sp_recycle(sp_dequeue(&sp_chunks.outstanding));
        sp_chunks.outstanding_count--;
    }
}

void sp_free_spare_chunks(void) {
    for (sp_chunk *chunk; (chunk = sp_chunks.spare); free(chunk))
        sp_chunks.spare = chunk->next;
}

/* Among block-cyclic boxes, nothing else bounds how far a rank runs ahead. So without memory it waits for a send to
 * complete, but not for ever, since the receiver might be waiting likewise. */
static void sp_add_chunk(void) {
    enum { PATIENCE_SECONDS = 60 };
    static int waited_in_vain;
    size_t bytes = sizeof(sp_chunk) + (size_t)sp_settings.piece;
    if (sp_chunks.outstanding_count > SP_CHUNKS_BEHIND && !waited_in_vain &&
        !sp_can_allocate(bytes + SP_LIBRARY_BYTES)) {
        for (long until = sp_nanoseconds() + PATIENCE_SECONDS * 1000000000L;
             !sp_chunks.spare && sp_nanoseconds() < until; thrd_yield()) {
            sp_wait_for_sends(sp_chunks.outstanding_count);
            if (sp_mpi.while_waiting)
                sp_mpi.while_waiting();
        }
        waited_in_vain = !sp_chunks.spare;
    }
    if (!sp_chunks.spare)
        sp_recycle(sp_allocate(bytes)), sp_arrays.has_grown = 1;
}

sp_chunk *sp_fresh_chunk(void) {
    if (!sp_chunks.spare)
        sp_add_chunk();
    sp_chunk *chunk = sp_chunks.spare;
    sp_chunks.spare = chunk->next;
    return chunk;
}

static void sp_send_from(sp_call *call, int kind, sp_chunk *chunk, const char *first, long bytes, int peer, int tag) {
    sp_add_sent(call, kind, 1, bytes);
    MPI_Isend(first, (int)bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &chunk->request);
    sp_enqueue(&sp_chunks.outstanding, chunk);
    sp_chunks.outstanding_count++;
    /* Inside a kernel two ranks may both be sending, so neither may wait for the other. */
    sp_wait_for_sends(sp_is_at_ends(kind) ? SP_CHUNKS_AHEAD : sp_chunks.outstanding_count);
}

void sp_send(sp_call *call, int kind, sp_chunk *chunk, long bytes, int peer, int tag) {
    sp_send_from(call, kind, chunk, chunk->bytes, bytes, peer, tag);
}

sp_chunk *sp_expect(int peer, int tag) {
    sp_chunk *chunk = sp_fresh_chunk();
    MPI_Irecv(chunk->bytes, (int)sp_settings.piece, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &chunk->request);
    return chunk;
}

static int sp_tag(const stayput_exchange *exchange) { return SP_TAG_DATA + ((sp_call *)exchange->ranks)->lane; }

void sp_flush(stayput_exchange *exchange) {
    if (!exchange->buffer)
        return;
    sp_chunk *chunk = (sp_chunk *)(exchange->buffer - offsetof(sp_chunk, bytes));
    if (exchange->sending)
        sp_send((sp_call *)exchange->ranks, exchange->kind, chunk, exchange->used, exchange->peer, sp_tag(exchange));
    else if (exchange->kind == STAYPUT_EXPECT)
        sp_enqueue(&sp_chunks.expected, chunk);
    else if (exchange->used == exchange->filled)
        sp_recycle(chunk);
    else
        sp_fail("rank %d sent more than was expected; this is a bug in Stayput", exchange->peer);
    exchange->buffer = NULL;
    exchange->used = exchange->filled = 0;
}

static void sp_refill(stayput_exchange *exchange) {
    sp_flush(exchange);
    int count = (int)sp_settings.piece;
    sp_chunk *chunk;
    if (exchange->sending) {
        chunk = sp_fresh_chunk();
    } else if (exchange->kind == STAYPUT_EXPECT) {
        chunk = sp_expect(exchange->peer, sp_tag(exchange));
    } else {
        MPI_Status status;
        chunk = sp_chunks.expected.first ? sp_dequeue(&sp_chunks.expected)
                                         : sp_expect(exchange->peer, sp_tag(exchange));
        sp_complete(&chunk->request, &status);
        MPI_Get_count(&status, MPI_BYTE, &count);
        ((sp_call *)exchange->ranks)->received++;
    }
    exchange->buffer = chunk->bytes;
    exchange->filled = count;
}

/* Sends or receives one whole chunk in place, if that can be done. Its bounds are those that packing would give, so the
 * other side need not do likewise. Only on entry and exit does the sender wait before it writes again. */
static long sp_transfer_in_place(stayput_exchange *exchange, char *first, long count, long size) {
    long some = sp_settings.piece / size;
    int may = exchange->sending ? sp_is_at_ends(exchange->kind)
                                : exchange->kind != STAYPUT_EXPECT && !sp_chunks.expected.first;
    if (!may || count <= some)
        return 0;
    sp_flush(exchange);
    if (exchange->sending) {
        sp_send_from((sp_call *)exchange->ranks, exchange->kind, sp_fresh_chunk(), first, some * size, exchange->peer,
                     sp_tag(exchange));
    } else {
        MPI_Request request;
        MPI_Irecv(first, (int)(some * size), MPI_BYTE, exchange->peer, sp_tag(exchange), MPI_COMM_WORLD, &request);
        sp_complete(&request, MPI_STATUS_IGNORE);
        ((sp_call *)exchange->ranks)->received++;
    }
    return some;
}

/* Stores to each page of some elements that are about to be received. */
static void sp_map_elements(volatile char *element, long count, long stride, long size) {
    enum { PAGE = 4096 };
    long step = stayput_max(1, PAGE / stayput_max(1, labs(stride) * size));
    for (long k = 0; count > 0 && k < count + step - 1; k += step)
        element[stayput_min(k, count - 1) * stride * size] = 0;
}

void sp_pack_or_unpack(stayput_exchange *exchange, char *element, long count, long stride, long size) {
    if (exchange->is_mapping) {
        sp_map_elements(element, count, stride, size);
        return;
    }
    for (long some; count > 0; element += some * stride * size, count -= some) {
        if (exchange->filled - exchange->used < size) {
            sp_environment program = sp_set_aside();
            if (!(some = stride == 1 ? sp_transfer_in_place(exchange, element, count, size) : 0))
                sp_refill(exchange);
            sp_set_environment(&program);
            if (some)
                continue;
        }
        some = stayput_min(count, (exchange->filled - exchange->used) / size);
        if (exchange->sending)
            sp_copy(exchange->buffer + exchange->used, size, element, stride * size, some, size);
        else if (exchange->kind != STAYPUT_EXPECT)
            sp_copy(element, stride * size, exchange->buffer + exchange->used, size, some, size);
        exchange->used += some * size;
    }
}

static void sp_pack_pending(stayput_exchange *exchange) {
    sp_pack_or_unpack(exchange, exchange->pending.first, exchange->pending.count, 1, exchange->pending.size);
    exchange->pending.count = 0;
}

void sp_transfer_run(stayput_exchange *exchange, void *first, long count, long stride, long size) {
    if (stride == 1 && size == exchange->pending.size &&
        first == exchange->pending.first + exchange->pending.count * size) {
        exchange->pending.count += count;
        return;
    }
    sp_pack_pending(exchange);
    if (stride == 1)
        exchange->pending.first = first, exchange->pending.count = count, exchange->pending.size = size;
    else
        sp_pack_or_unpack(exchange, first, count, stride, size);
}

/* Keeps the call's clocks, as an exchange begins (`sign` is -1) and as it ends. */
static void sp_clock_exchange(sp_call *call, int kind, int sign) {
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

/* Where a worker receives into fresh memory, it goes through the elements twice, first to map their pages. It does that
 * while it would wait anyway. If it did so as it unpacks, the ranks after it would wait for that too. */
static int sp_next_peer_or_pages(stayput_exchange *exchange) {
    const sp_call *call = (sp_call *)exchange->ranks;
    int is_fresh = exchange->kind == STAYPUT_ENTRY || (exchange->kind == STAYPUT_RECEIVE && call->grid.relays);
    exchange->is_mapping |= is_fresh && call->rank && !exchange->peers_seen;
    while (exchange->is_mapping && sp_next_peer(exchange))
        if (!exchange->sending)
            return 1;
    if (exchange->is_mapping)
        exchange->is_mapping = exchange->peers_seen = 0;
    return sp_next_peer(exchange);
}

static int sp_flush_and_advance(stayput_exchange *exchange) {
    /* The first ranks of a pipeline would run ahead without end. Unless boxes are block-cyclic, all ranks exchange in
     * one order, so whatever was sent earlier will be received without more help from here. */
    if (!exchange->peers_seen && exchange->kind == STAYPUT_SEND && exchange->ranks->rounds == 1)
        sp_wait_for_sends(SP_CHUNKS_BEHIND);
    if (!exchange->peers_seen)
        sp_clock_exchange((sp_call *)exchange->ranks, exchange->kind, -1);
    sp_pack_pending(exchange);
    sp_flush(exchange);
    if (sp_next_peer_or_pages(exchange))
        return 1;
    /* All that was sent on entry or exit is awaited at once, so waiting for it here is safe, and keeps it moving. */
    if (sp_is_at_ends(exchange->kind))
        sp_wait_for_sends(0);
    sp_clock_exchange((sp_call *)exchange->ranks, exchange->kind, 1);
    return 0;
}

int sp_advance_exchange(stayput_exchange *exchange) {
    sp_environment program = sp_set_aside();
    int has_peer = sp_flush_and_advance(exchange);
    sp_set_environment(&program);
    return has_peer;
}
