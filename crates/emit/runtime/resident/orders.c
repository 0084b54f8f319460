#include "resident/orders.h"

#include "core/support.h"
#include "distributed/prefault.h"
#include "include/stayput.h"
#include "job/lifecycle.h"
#include "mpi/context.h"
#include "mpi/messages.h"
#include "resident/guards.h"
#include "resident/maps.h"
#include "resident/regions.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

void *sp_put(sp_parcel *parcel, const void *from, size_t bytes) {
    while (parcel->count + bytes >= parcel->room)
        parcel->at = sp_make_room(parcel->at, parcel->room, &parcel->room, 1);
    char *to = parcel->at + (parcel->count += bytes) - bytes;
    return from ? memcpy(to, from, bytes) : to;
}

const char *sp_take(const char **from, void *to, size_t bytes) {
    if (to)
        memcpy(to, *from, bytes);
    return (*from += bytes) - bytes;
}

static SP_LIST(int) sp_drafted;

sp_part *sp_draft_for(int rank) {
    if (!sp_drafts[rank].is_listed)
        SP_APPEND(sp_drafted, rank);
    return sp_drafts[rank].is_listed = 1, &sp_drafts[rank];
}

void sp_order_transfer(int rank, int kind, int peer, sp_extent bytes) {
    sp_part *order = sp_draft_for(rank);
    sp_transfer *last = order->transfers.count ? &order->transfers.at[order->transfers.count - 1] : NULL;
    if (last && kind < SP_RECEIVE && last->kind == kind && last->bytes.end == bytes.first)
        last->bytes.end = bytes.end;
    else
        SP_APPEND(order->transfers, ((sp_transfer){bytes, kind, peer}));
}

static SP_LIST(MPI_Request) sp_requests;

void sp_post(int kind, char *at, long bytes, int peer, int tag) {
    for (long length; bytes > 0; at += length, bytes -= length) {
        MPI_Request request;
        length = stayput_min(bytes, SP_LONGEST_MESSAGE);
        if (kind == SP_SEND)
            MPI_Isend(at, (int)length, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
        else
            MPI_Irecv(at, (int)length, MPI_BYTE, peer, tag, MPI_COMM_WORLD, &request);
        SP_APPEND(sp_requests, request);
    }
}

void sp_complete_posted(void) {
    for (size_t k = 0; k < sp_requests.count; k++)
        sp_complete(&sp_requests.at[k], MPI_STATUS_IGNORE);
    sp_requests.count = 0;
}

int sp_by_kind_and_peer(const void *left, const void *right) {
    const sp_transfer *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind - b->kind;
    if (a->peer != b->peer)
        return a->peer - b->peer;
    return (a->bytes.first > b->bytes.first) - (a->bytes.first < b->bytes.first);
}

static long sp_packed_length(const sp_transfer *transfer) {
    return transfer->kind >= SP_RECEIVE && sp_size(transfer->bytes) <= SP_LONGEST_PACKED ? sp_size(transfer->bytes) : 0;
}

void sp_do_transfers(const sp_transfer *transfers, size_t count) {
    static sp_parcel packed;
    size_t total = 0;
    for (size_t k = 0; k < count; k++)
        total += (size_t)sp_packed_length(&transfers[k]);
    packed.count = 0;
    char *at = sp_put(&packed, NULL, total), *message = at;
    for (const sp_transfer *transfer = transfers; transfer < transfers + count; transfer++) {
        if (!sp_mpi.rank && transfer->kind >= SP_RECEIVE)
            sp_lift_guards(transfer->bytes, transfer->kind == SP_RECEIVE);
        if (transfer->kind == SP_CLEAR)
            sp_clear(transfer->bytes);
        else if (transfer->kind == SP_MAP_AHEAD)
            sp_map_pages(transfer->bytes.first, transfer->bytes.end);
        else if (!sp_packed_length(transfer))
            sp_post(transfer->kind, (char *)transfer->bytes.first, sp_size(transfer->bytes), transfer->peer,
                    SP_TAG_DATA);
        else if (transfer->kind == SP_SEND)
            memcpy(at, (void *)transfer->bytes.first, (size_t)sp_size(transfer->bytes));
        at += sp_packed_length(transfer);
        if (transfer + 1 == transfers + count || transfer[1].kind != transfer->kind ||
            transfer[1].peer != transfer->peer)
            sp_post(transfer->kind, message, at - message, transfer->peer, SP_TAG_DATA), message = at;
    }
    sp_complete_posted();
    const char *from = packed.at;
    for (const sp_transfer *transfer = transfers; transfer < transfers + count && transfer->kind != SP_SEND; transfer++)
        sp_take(&from, (void *)transfer->bytes.first, (size_t)sp_packed_length(transfer));
}

void sp_count_volume(long bytes) { sp_volume.bytes += bytes, sp_volume.messages++; }

/* Its last message is shorter than the longest. */
void sp_post_parcel(const sp_parcel *parcel, int rank, int tag) {
    MPI_Request request;
    sp_post(SP_SEND, parcel->at, (long)parcel->count, rank, tag);
    if (!(parcel->count % SP_LONGEST_MESSAGE))
        MPI_Isend(NULL, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &request), SP_APPEND(sp_requests, request);
}

const char *sp_receive_parcel(sp_parcel *parcel, int rank, int tag) {
    parcel->count = 0;
    for (int bytes = SP_LONGEST_MESSAGE; bytes == SP_LONGEST_MESSAGE;) {
        bytes = sp_await_message(rank, tag, 1);
        MPI_Recv(sp_put(parcel, NULL, (size_t)bytes), bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    return parcel->at;
}

/* A message is this, the patches, the common bytes, and the parts of a subtree in the order of their ranks. */
typedef struct {
    unsigned number : 28, purpose : 2, wants_answer : 1, is_repeat : 1;
    unsigned patch_bytes, common_bytes;
} sp_order_head;

/* The transfers and the task follow. */
typedef struct {
    int rank, transfer_count;
    long task_bytes;
} sp_part_head;

enum { SP_MOST_CHILDREN = 20 };

typedef struct {
    const char *first, *end;
} sp_parts;

int sp_parent_rank(void) { return sp_mpi.rank & (sp_mpi.rank - 1); }

static unsigned sp_children(void) {
    unsigned children = 0;
    for (int step = 1; !(sp_mpi.rank & step) && sp_mpi.rank + step < sp_mpi.size; step *= 2)
        children |= (unsigned)step;
    return children;
}

static sp_part *sp_part_numbered(int number) {
    static SP_LIST(sp_part) kept;
    while (kept.count <= (size_t)number)
        SP_APPEND(kept, (sp_part){.is_listed = 0});
    return &kept.at[number];
}

/* Keeps this rank's part, and finds those of each child's subtree. */
static void sp_sort_parts(sp_part *part, sp_parts subtree, sp_parts *below) {
    part->transfers.count = part->task.count = part->reached = part->working = 0;
    for (const char *from = subtree.first; from < subtree.end;) {
        const char *first = from;
        sp_part_head head;
        SP_TAKE(&from, head);
        if (head.rank == sp_mpi.rank) {
            for (sp_transfer transfer; head.transfer_count--; SP_APPEND(part->transfers, transfer))
                SP_TAKE(&from, transfer);
            sp_put(&part->task, sp_take(&from, NULL, (size_t)head.task_bytes), (size_t)head.task_bytes);
            continue;
        }
        int child = 31 - __builtin_clz((unsigned)(head.rank - sp_mpi.rank));
        from += (size_t)head.transfer_count * sizeof(sp_transfer) + (size_t)head.task_bytes;
        below[child] = (sp_parts){below[child].first ? below[child].first : first, from};
        part->reached |= 1U << child, part->working |= (unsigned)!!head.task_bytes << child;
    }
    if (part->transfers.count)
        qsort(part->transfers.at, part->transfers.count, sizeof *part->transfers.at, sp_by_kind_and_peer);
}

/* The patches of a subtree that an order does not concern wait for the next one that does. */
static void sp_pass_to_child(int child, const sp_loop_order *order, sp_parts parts) {
    static sp_parcel messages[SP_MOST_CHILDREN];
    sp_parcel *message = &messages[child];
    sp_order_head head = {0};
    if (!message->count)
        SP_PUT(message, head);
    sp_put(message, order->patches, order->patch_bytes);
    head.patch_bytes = (unsigned)(message->count - sizeof head);
    if (order->part->reached >> child & 1) {
        head = (sp_order_head){order->number, order->purpose, order->wants_answer, order->is_repeat,
                               head.patch_bytes, (unsigned)order->common_bytes};
        sp_put(message, order->common, order->common_bytes);
        sp_put(message, parts.first, (size_t)(parts.end - parts.first));
    } else if (head.patch_bytes <= SP_LONGEST_UNSENT) {
        return;
    }
    if (message->count > SP_LONGEST_MESSAGE)
        sp_fail("an order to rank %d exceeds 1 GiB", sp_mpi.rank + (1 << child));
    memcpy(message->at, &head, sizeof head);
    sp_post_parcel(message, sp_mpi.rank + (1 << child), SP_TAG_ORDER);
    sp_count_volume((long)message->count);
    message->count = 0;
}

static sp_loop_order sp_follow_order(sp_loop_order order, sp_parts parts) {
    sp_parts below[SP_MOST_CHILDREN] = {{0}};
    unsigned children = sp_children();
    order.part = sp_part_numbered(order.number);
    if (!order.is_repeat)
        sp_sort_parts(order.part, parts, below);
    if (order.purpose >= SP_ROLL_CALL)
        order.part->reached = order.part->working = children;
    for (int child = 31 - __builtin_clz(2 * children + 1); child-- > 0;)
        sp_pass_to_child(child, &order, below[child]);
    const sp_transfers *transfers = &order.part->transfers;
    size_t done = 0;
    /* Pages are cleared or mapped only once. */
    while (order.is_repeat && done < transfers->count && transfers->at[done].kind < SP_RECEIVE)
        done++;
    sp_do_transfers(transfers->at + done, transfers->count - done);
    return order;
}

static int sp_by_rank(const void *left, const void *right) { return *(const int *)left - *(const int *)right; }

sp_loop_order sp_send_order(sp_loop_order order) {
    static sp_parcel parts;
    if (order.is_repeat)
        sp_send_transfers();
    parts.count = 0;
    if (sp_drafted.count)
        qsort(sp_drafted.at, sp_drafted.count, sizeof *sp_drafted.at, sp_by_rank);
    for (size_t k = 0; k < sp_drafted.count; k++) {
        sp_part *draft = &sp_drafts[sp_drafted.at[k]];
        sp_part_head head = {sp_drafted.at[k], (int)draft->transfers.count, (long)draft->task.count};
        SP_PUT(&parts, head), sp_put(&parts, draft->transfers.at, draft->transfers.count * sizeof(sp_transfer));
        sp_put(&parts, draft->task.at, draft->task.count);
        draft->transfers.count = draft->task.count = 0, draft->is_listed = 0;
    }
    sp_drafted.count = 0;
    return sp_follow_order(order, (sp_parts){parts.at, parts.at + parts.count});
}

void sp_send_transfers(void) {
    if (sp_drafted.count)
        sp_send_order((sp_loop_order){.purpose = SP_WORK});
}

sp_loop_order sp_receive_order(void) {
    static sp_parcel message;
    const char *from = sp_receive_parcel(&message, sp_parent_rank(), SP_TAG_ORDER);
    sp_order_head head;
    SP_TAKE(&from, head);
    sp_loop_order order = {head.purpose, head.wants_answer, head.number, head.is_repeat,
                           from, from + head.patch_bytes, head.patch_bytes, head.common_bytes, NULL};
    return sp_follow_order(order, (sp_parts){order.common + order.common_bytes, message.at + message.count});
}
