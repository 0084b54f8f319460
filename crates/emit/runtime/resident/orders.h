/* The one protocol for resident arrays. Rank 0 sends an order down a binomial tree of the ranks: patches for mirrored
 * memory, something common to all, and a part for each rank that it concerns, with bytes to send and receive and
 * perhaps a task. Data goes straight from rank to rank, and keeps its address.
 *
 *     0 -+- 1                Ranks keep their parts of an order that has a number. To repeat it, rank 0 sends that
 *        +- 2 --- 3          number with new patches and a new common part, and the ranks pass those on the way that
 *        +- 4 -+- 5          they did before.
 *              +- 6 --- 7 */
#ifndef SP_RESIDENT_ORDERS_H
#define SP_RESIDENT_ORDERS_H

#include "core/linkage.h"
#include "core/support.h"
#include "resident/maps.h"

/* In the order in which they are done. The third also maps the pages ahead. */
enum { SP_CLEAR, SP_MAP_AHEAD, SP_RECEIVE, SP_SEND };
/* All that is no longer than the first goes to a peer in one message. An idle subtree gets its patches when they exceed
 * the second. */
enum { SP_LONGEST_PACKED = 32 << 10, SP_LONGEST_UNSENT = 64 << 10, SP_LONGEST_MESSAGE = 1 << 30 };
/* What is longer is taken for a part of an array that moves house. */
enum { SP_LONGEST_HALO = 128 << 10 };

typedef struct {
    sp_extent bytes;
    int kind, peer;
} sp_transfer;

typedef SP_LIST(char) sp_parcel;

typedef SP_LIST(sp_transfer) sp_transfers;

/* One rank's part of an order. Bit k of a set of children stands for the rank 2^k after it. */
typedef struct {
    sp_transfers transfers;
    sp_parcel task;
    sp_parcel memory;          /* what the task remembers from one order of this number to the next */
    unsigned reached, working; /* the children whose subtrees have any part, and any task */
    int is_listed;             /* of a draft */
} sp_part;

/* The last two go to all ranks. */
enum { SP_WORK, SP_COPY, SP_ROLL_CALL, SP_LEAVE };

/* As a rank has it. It holds until the next order. */
typedef struct {
    int purpose, wants_answer;
    int number, is_repeat;
    const char *patches, *common;
    size_t patch_bytes, common_bytes;
    sp_part *part;
} sp_loop_order;

/* On rank 0: each rank's part of the next order. */
SP_STATE sp_part *sp_drafts;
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

/* To add to it. */
SP_INTERNAL sp_part *sp_draft_for(int rank);

SP_INTERNAL void sp_order_transfer(int rank, int kind, int peer, sp_extent bytes);
SP_INTERNAL void sp_post(int kind, char *at, long bytes, int peer, int tag);
SP_INTERNAL void sp_complete_posted(void);

SP_INTERNAL int sp_by_kind_and_peer(const void *left, const void *right);

/* They are sorted so, and thus have the same places at both ends. */
SP_INTERNAL void sp_do_transfers(const sp_transfer *transfers, size_t count);

SP_INTERNAL void sp_count_volume(long bytes);

/* Sends the drafts as this order, unless it repeats one, and does rank 0's transfers. Gives it with rank 0's part. */
SP_INTERNAL sp_loop_order sp_send_order(sp_loop_order order);

/* An order of nothing but the drafted transfers. */
SP_INTERNAL void sp_send_transfers(void);

/* On a worker. It has passed the order on and done its transfers, but applied no patch. */
SP_INTERNAL sp_loop_order sp_receive_order(void);

/* Of this rank, which is not rank 0. */
SP_INTERNAL int sp_parent_rank(void);

/* Of any length. It must stay as it is until what is posted is complete. */
SP_INTERNAL void sp_post_parcel(const sp_parcel *parcel, int rank, int tag);

/* Gives its start. */
SP_INTERNAL const char *sp_receive_parcel(sp_parcel *parcel, int rank, int tag);

#endif
