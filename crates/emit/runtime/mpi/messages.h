/* Messages between ranks. Elements are packed into chunks as they are scanned, so nothing is counted ahead,
 * nothing is sent where there is nothing to send, and no transfer is too large. */
#ifndef SP_MPI_MESSAGES_H
#define SP_MPI_MESSAGES_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"

#include <mpi.h>

/* The most chunks on their way on entry and exit, and from earlier strips and phases. */
enum { SP_CHUNKS_AHEAD = 4, SP_CHUNKS_BEHIND = 32 };
/* The bytes that are left free for MPI's own buffers. */
enum { SP_LIBRARY_BYTES = 4 << 20 };
enum {
    SP_TAG_COMMAND,
    SP_TAG_DATA,
    SP_TAG_SECOND_LANE,
    SP_TAG_TOTALS,
    SP_TAG_INSPECTION,
    SP_TAG_REQUEST,
    SP_TAG_ANSWER,
    SP_TAG_SUM,
    SP_TAG_ORDER,
    SP_TAG_RESULT,
    SP_TAG_UPDATES,
    SP_TAG_GRAIN /* and one more for each further pipeline */
};

typedef struct sp_chunk {
    struct sp_chunk *next;
    MPI_Request request;
    _Alignas(64) char bytes[];
} sp_chunk;

/* Spins briefly and then lets others run, since ranks may share a core. */
SP_INTERNAL void sp_complete(MPI_Request *request, MPI_Status *status);

SP_INTERNAL void sp_recycle(sp_chunk *chunk);

/* Takes back the chunks that have arrived, and waits until at most `most` are on their way. */
SP_INTERNAL void sp_wait_for_sends(int most);

SP_INTERNAL void sp_free_spare_chunks(void);
SP_INTERNAL sp_chunk *sp_fresh_chunk(void);
SP_INTERNAL void sp_send(sp_call *call, int kind, sp_chunk *chunk, long bytes, int peer, int tag);
SP_INTERNAL sp_chunk *sp_expect(int peer, int tag);

/* Sends the chunk that was being filled, or puts away the one that was being read or is expected. */
SP_INTERNAL void sp_flush(stayput_exchange *exchange);

SP_INTERNAL void sp_pack_or_unpack(stayput_exchange *exchange, char *element, long count, long stride, long size);

/* Runs that follow each other in memory are joined first, since short rows would be slow one by one. */
SP_INTERNAL void sp_transfer_run(stayput_exchange *exchange, void *first, long count, long stride, long size);

SP_INTERNAL int sp_advance_exchange(stayput_exchange *exchange);

#endif
