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

void sp_order_transfer(int rank, int kind, int peer, sp_extent bytes) {
    sp_draft *order = &sp_orders[rank];
    sp_transfer *last = order->transfers.count ? &order->transfers.at[order->transfers.count - 1] : NULL;
    if (last && kind < SP_RECEIVE && last->kind == kind && last->bytes.end == bytes.first)
        last->bytes.end = bytes.end;
    else
        SP_APPEND(order->transfers, ((sp_transfer){bytes, kind, peer}));
    order->is_due |= kind >= SP_RECEIVE;
    if (!rank && kind >= SP_RECEIVE)
        sp_lift_guards(bytes, kind == SP_RECEIVE);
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

static int sp_by_kind_and_peer(const void *left, const void *right) {
    const sp_transfer *a = left, *b = right;
    return a->kind != b->kind ? a->kind - b->kind : a->peer != b->peer ? a->peer - b->peer : (a->bytes.first > b->bytes.first) - (a->bytes.first < b->bytes.first);
}

static long sp_packed_length(const sp_transfer *own) { return own->kind >= SP_RECEIVE && sp_size(own->bytes) <= SP_LONGEST_PACKED ? sp_size(own->bytes) : 0; }

void sp_do_transfers(sp_transfer *all, size_t count) {
    static sp_parcel packed;
    size_t total = 0;
    if (!count)
        return;
    qsort(all, count, sizeof *all, sp_by_kind_and_peer);
    for (size_t k = 0; k < count; k++)
        total += (size_t)sp_packed_length(&all[k]);
    packed.count = 0;
    char *at = sp_put(&packed, NULL, total), *message = at;
    for (const sp_transfer *own = all; own < all + count; own++) {
        if (own->kind == SP_CLEAR)
            sp_clear(own->bytes);
        else if (own->kind == SP_MAP_AHEAD)
            sp_map_pages(own->bytes.first, own->bytes.end);
        else if (!sp_packed_length(own))
            sp_post(own->kind, (char *)own->bytes.first, sp_size(own->bytes), own->peer, SP_TAG_DATA);
        else if (own->kind == SP_SEND)
            memcpy(at, (void *)own->bytes.first, (size_t)sp_size(own->bytes));
        at += sp_packed_length(own);
        if (own + 1 == all + count || own[1].kind != own->kind || own[1].peer != own->peer)
            sp_post(own->kind, message, at - message, own->peer, SP_TAG_DATA), message = at;
    }
    sp_complete_posted();
    const char *from = packed.at;
    for (const sp_transfer *own = all; own < all + count && own->kind != SP_SEND; own++)
        sp_take(&from, (void *)own->bytes.first, (size_t)sp_packed_length(own));
}

void sp_count_volume(long bytes) { sp_volume.bytes += bytes, sp_volume.messages++; }

void sp_send_orders(int purpose) {
    static sp_parcel sealed;
    size_t total = 0;
    for (sp_draft *order = sp_orders + 1; order < sp_orders + sp_mpi.size; order++) {
        size_t unsent = order->transfers.count * sizeof(sp_transfer) + order->patches.count;
        order->is_due |= purpose == SP_LEAVE || order->task.count || unsent > SP_LONGEST_UNSENT;
        total += order->is_due ? sizeof(sp_order_head) + unsent + order->task.count : 0;
    }
    /* Nothing may move once it is posted. */
    sealed.count = 0, sp_put(&sealed, NULL, total), sealed.count = 0;
    for (int rank = 1; rank < sp_mpi.size; rank++) {
        sp_draft *order = &sp_orders[rank];
        if (!order->is_due)
            continue;
        sp_order_head head = {purpose, (int)order->transfers.count, (long)order->patches.count};
        char *first = SP_PUT(&sealed, head);
        sp_put(&sealed, order->transfers.at, order->transfers.count * sizeof(sp_transfer));
        sp_put(&sealed, order->patches.at, order->patches.count), sp_put(&sealed, order->task.at, order->task.count);
        if (sealed.at + sealed.count - first > SP_LONGEST_MESSAGE)
            sp_fail("an order to rank %d exceeds 1 GiB", rank);
        sp_post(SP_SEND, first, sealed.at + sealed.count - first, rank, SP_TAG_ORDER);
        sp_count_volume(sealed.at + sealed.count - first);
        order->transfers.count = order->patches.count = order->task.count = 0, order->is_due = 0;
    }
    sp_do_transfers(sp_orders->transfers.at, sp_orders->transfers.count);
    sp_orders->transfers.count = 0;
    sp_complete_posted();
}

const char *sp_receive_parcel(sp_parcel *parcel, int rank, int tag) {
    int bytes = sp_await_message(rank, tag, 1);
    parcel->count = 0;
    MPI_Recv(sp_put(parcel, NULL, (size_t)bytes), bytes, MPI_BYTE, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return parcel->at;
}
