/* Random loops on simulated ranks, which only do the transfers that they are ordered to. Each of a rank's cells holds the
 * number of the write that it has. Between loops the program reads and writes wherever the guards let it. */
#include <assert.h>

const struct stayput_program stayput_program = {NULL, 0, 0};
int sp_real_main(int count, char **words, char **variables) { return count && words && variables; }

enum { RANKS = 6, CELL = 512, CELLS = 96 };
static int copies[RANKS][CELLS], newest[CELLS], writes;

static int draw(int count) {
    static unsigned seed = 1;
    return (int)((seed = seed * 1103515245u + 12345u) >> 16 & 0x7fff) % count;
}

static sp_extent bytes_of(int first, int end) { return (sp_extent){SP_HEAP_START + CELL * (uintptr_t)first, SP_HEAP_START + CELL * (uintptr_t)end}; }

static int is_sent(int from, int to, sp_extent bytes) {
    for (const sp_transfer *own = sp_orders[from].transfers.at; own < sp_orders[from].transfers.at + sp_orders[from].transfers.count; own++)
        if (own->kind == SP_SEND && own->peer == to && !memcmp(&own->bytes, &bytes, sizeof bytes))
            return 1;
    return 0;
}

/* All at once, so nothing is passed on that has only just come. */
static void transfer(void) {
    int before[RANKS][CELLS];
    memcpy(before, copies, sizeof before);
    for (int rank = 0; rank < RANKS; rank++)
        for (const sp_transfer *own = sp_orders[rank].transfers.at; own < sp_orders[rank].transfers.at + sp_orders[rank].transfers.count; own++)
            for (uintptr_t at = own->bytes.first - SP_HEAP_START; own->kind == SP_RECEIVE && at < own->bytes.end - SP_HEAP_START; at += CELL) {
                assert(is_sent(own->peer, rank, own->bytes));
                copies[rank][at / CELL] = before[own->peer][at / CELL];
            }
    for (int rank = 0; rank < RANKS; rank++)
        sp_orders[rank].transfers.count = 0;
}

static void loop(void) {
    int reads[RANKS][2], written[RANKS][2], shift = draw(RANKS), share = CELLS / RANKS;
    for (int rank = 0; rank < RANKS; rank++) {
        reads[rank][0] = draw(CELLS - 30), reads[rank][1] = reads[rank][0] + draw(30);
        written[rank][0] = (rank + shift) % RANKS * share + draw(share / 2), written[rank][1] = written[rank][0] + draw(3) / 2 * draw(share / 2 + 1);
        sp_acquire(rank, bytes_of(reads[rank][0], reads[rank][1]), 0), sp_acquire(rank, bytes_of(written[rank][0], written[rank][1]), 0);
    }
    for (int rank = 0; rank < RANKS; rank++)
        sp_publish(rank, bytes_of(written[rank][0], written[rank][1]));
    transfer();
    for (int rank = 0; rank < RANKS; rank++)
        for (int k = reads[rank][0]; k < reads[rank][1]; k++)
            assert(copies[rank][k] == newest[k]);
    for (int rank = 0; rank < RANKS; rank++)
        for (int k = written[rank][0]; k < written[rank][1]; k++)
            assert(copies[rank][k] == newest[k]), copies[rank][k] = newest[k] = ++writes;
    sp_renew_guards();
}

int main(void) {
    sp_mpi.size = RANKS, sp_orders = sp_zeros(RANKS, sizeof *sp_orders);
    assert(sp_extend_heap(bytes_of(0, CELLS).end));
    int unguarded = 0;
    for (int round = 0; round < 3000; round++) {
        loop();
        sp_extent page = sp_pages_around(bytes_of(round % CELLS, round % CELLS + 1));
        sp_set_guard(page, SP_OPEN), sp_acquire(0, page, 0), transfer(), sp_publish(0, page), sp_renew_guards();
        for (int k = 0; k < CELLS; k++) {
            assert(!sp_is_passable(bytes_of(k, k + 1), 0) || copies[0][k] == newest[k]);
            if (sp_is_passable(bytes_of(k, k + 1), 1))
                copies[0][k] = newest[k] = ++writes, unguarded++;
        }
    }
    return unguarded < 3000;
}
