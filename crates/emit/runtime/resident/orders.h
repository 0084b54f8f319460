/* The one protocol for resident arrays. Rank 0 sends a rank an order: bytes to send and receive, patches for its mirrored
 * memory, and perhaps a piece of a loop. Data goes straight from rank to rank, and keeps its address. */
#ifndef SP_RESIDENT_ORDERS_H
#define SP_RESIDENT_ORDERS_H

#include "core/linkage.h"
#include "core/support.h"
#include "resident/maps.h"

/* In the order in which they are done. The third also maps the pages ahead. */
enum { SP_CLEAR, SP_MAP_AHEAD, SP_RECEIVE, SP_SEND };
/* All that is no longer than the first goes to a peer in one message. An idle rank gets its patches when they exceed the second. */
enum { SP_LONGEST_PACKED = 32 << 10, SP_LONGEST_UNSENT = 64 << 10, SP_LONGEST_MESSAGE = 1 << 30 };
/* What is longer is taken for a part of an array that moves house. */
enum { SP_LONGEST_HALO = 128 << 10 };

typedef struct {
    sp_extent bytes;
    int kind, peer;
} sp_transfer;

typedef SP_LIST(char) sp_parcel;

typedef struct {
    SP_LIST(sp_transfer) transfers;
    sp_parcel patches, task;
    int is_due;
} sp_draft;

/* What an order's task is. Only the first and the third are answered. */
enum { SP_WORK, SP_COPY, SP_RESERVE, SP_LEAVE };
typedef struct {
    int purpose, transfer_count;
    long patch_bytes;
} sp_order_head;

/* One for each rank, rank 0 included. */
SP_STATE sp_draft *sp_orders;
/* All that rank 0 has ordered or been sent. */
SP_STATE struct sp_volume {
    long bytes, messages;
    long bulk, blank; /* the bytes of long stretches from and to rank 0, and those that did not have to travel */
} sp_volume;

#define SP_PUT(parcel, value) sp_put(parcel, &(value), sizeof(value))
#define SP_TAKE(from, value) sp_take(from, &(value), sizeof(value))

/* Gives where the bytes go, and copies them there unless `from` is null. */
SP_INTERNAL void *sp_put(sp_parcel *parcel, const void *from, size_t bytes);

/* Gives where the bytes are, and copies them unless `to` is null. */
SP_INTERNAL const char *sp_take(const char **from, void *to, size_t bytes);

SP_INTERNAL void sp_order_transfer(int rank, int kind, int peer, sp_extent bytes);
SP_INTERNAL void sp_post(int kind, char *at, long bytes, int peer, int tag);
SP_INTERNAL void sp_complete_posted(void);

/* Both ends of a transfer sort it into the same place. */
SP_INTERNAL void sp_do_transfers(sp_transfer *all, size_t count);

SP_INTERNAL void sp_count_volume(long bytes);

/* Sends the orders that are due, and does rank 0's transfers. */
SP_INTERNAL void sp_send_orders(int purpose);

/* Gives the start of the message. */
SP_INTERNAL const char *sp_receive_parcel(sp_parcel *parcel, int rank, int tag);

#endif
