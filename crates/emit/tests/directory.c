/* Random loops, which mostly recur, on simulated ranks, which only do the transfers that they are ordered to. Each of a
 * rank's cells holds the number of the write that it has. Between loops the program reads and writes wherever the
 * guards let it. */
#include <assert.h>

const struct stayput_program stayput_program = {NULL, 0, 0, 0};
int sp_real_main(int count, char **words, char **variables) { return count && words && variables; }

enum { RANKS = 6, CELL = 512, CELLS = 96, LOOPS = 3, MOST_NUMBERS = LOOPS * SP_RECORDINGS + 1 };
static int copies[RANKS][CELLS], newest[CELLS], writes;

static int draw(int count) {
    static unsigned seed = 1;
    return (int)((seed = seed * 1103515245u + 12345u) >> 16 & 0x7fff) % count;
}

static sp_extent bytes_of(int first, int end) {
    return (sp_extent){SP_HEAP_START + CELL * (uintptr_t)first, SP_HEAP_START + CELL * (uintptr_t)end};
}

static int is_sent(int from, int to, sp_extent bytes) {
    const sp_transfers *drafted = &sp_drafts[from].transfers;
    for (const sp_transfer *transfer = drafted->at; transfer < drafted->at + drafted->count; transfer++)
        if (transfer->kind == SP_SEND && transfer->peer == to && !memcmp(&transfer->bytes, &bytes, sizeof bytes))
            return 1;
    return 0;
}

/* All at once, so nothing is passed on that has only just come. */
static void do_transfers(void) {
    int before[RANKS][CELLS];
    memcpy(before, copies, sizeof before);
    for (int rank = 0; rank < RANKS; rank++) {
        const sp_transfers *drafted = &sp_drafts[rank].transfers;
        for (const sp_transfer *transfer = drafted->at; transfer < drafted->at + drafted->count; transfer++) {
            uintptr_t first = transfer->bytes.first - SP_HEAP_START, end = transfer->bytes.end - SP_HEAP_START;
            for (uintptr_t at = first; transfer->kind == SP_RECEIVE && at < end; at += CELL) {
                assert(is_sent(transfer->peer, rank, transfer->bytes));
                copies[rank][at / CELL] = before[transfer->peer][at / CELL];
            }
        }
    }
    for (int rank = 0; rank < RANKS; rank++)
        sp_drafts[rank].transfers.count = 0;
}

/* The footprints of a loop, and its recordings. */
static struct {
    int reads[RANKS][2], written[RANKS][2];
    sp_recordings recordings;
} loops[LOOPS], *current;
/* What the ranks keep of each order. */
static sp_transfers kept[MOST_NUMBERS][RANKS];
static int repeats;

static void draw_loop(void) {
    int shift = draw(RANKS), share = CELLS / RANKS;
    sp_forget_recordings(&current->recordings), current->recordings = (sp_recordings){.at = {NULL}};
    for (int rank = 0; rank < RANKS; rank++) {
        int *reads = current->reads[rank], *written = current->written[rank];
        reads[0] = draw(CELLS - 30), reads[1] = reads[0] + 1 + draw(30) / (1 + shift);
        written[0] = (rank + shift) % RANKS * share + draw(share / 2);
        written[1] = written[0] + 1 + draw(3) / 2 * draw(share / 2);
        SP_APPEND(current->recordings.spans, bytes_of(reads[0], reads[1]));
        SP_APPEND(current->recordings.spans, bytes_of(written[0], written[1]));
    }
    sp_join_extents(&current->recordings.spans, CELL, 0.5);
}

static void plan(const sp_occasion *occasion) {
    (void)occasion;
    for (int rank = 0; rank < RANKS; rank++) {
        sp_acquire(rank, bytes_of(current->reads[rank][0], current->reads[rank][1]), 0);
        sp_acquire(rank, bytes_of(current->written[rank][0], current->written[rank][1]), 0);
    }
    for (int rank = 0; rank < RANKS; rank++)
        sp_publish(rank, bytes_of(current->written[rank][0], current->written[rank][1]));
}

static void loop(void) {
    const sp_occasion occasion = {0};
    sp_recording *found = sp_replay_recording(&current->recordings, &occasion);
    int number = (found ? found : sp_make_recording(&current->recordings, &occasion, plan))->number;
    assert(number < MOST_NUMBERS);
    repeats += !!found;
    for (int rank = 0; rank < RANKS; rank++) {
        sp_transfers *from = found ? &kept[number][rank] : &sp_drafts[rank].transfers;
        sp_transfers *to = found ? &sp_drafts[rank].transfers : &kept[number][rank];
        for (size_t k = to->count = 0; k < from->count; k++)
            SP_APPEND(*to, from->at[k]);
    }
    do_transfers();
    for (int rank = 0; rank < RANKS; rank++)
        for (int k = current->reads[rank][0]; k < current->reads[rank][1]; k++)
            assert(copies[rank][k] == newest[k]);
    for (int rank = 0; rank < RANKS; rank++)
        for (int k = current->written[rank][0]; k < current->written[rank][1]; k++)
            assert(copies[rank][k] == newest[k]), copies[rank][k] = newest[k] = ++writes;
    sp_renew_guards();
}

int main(void) {
    sp_mpi.size = RANKS, sp_drafts = sp_zeros(RANKS, sizeof *sp_drafts);
    assert(sp_extend_heap(bytes_of(0, CELLS).end));
    int unguarded = 0;
    for (int round = 0; round < 3000; round++) {
        current = &loops[round % LOOPS];
        if (round < LOOPS || !draw(20))
            draw_loop();
        loop();
        int cell = draw(10) ? round / 60 : draw(CELLS);
        sp_extent page = sp_pages_around(bytes_of(cell, cell + 1));
        sp_set_guard(page, SP_OPEN), sp_acquire(0, page, 0), do_transfers(), sp_publish(0, page), sp_renew_guards();
        for (int k = 0; k < CELLS; k++) {
            assert(!sp_is_passable(bytes_of(k, k + 1), 0) || copies[0][k] == newest[k]);
            if (sp_is_passable(bytes_of(k, k + 1), 1))
                copies[0][k] = newest[k] = ++writes, unguarded++;
        }
    }
    return unguarded < 3000 || repeats < 300;
}
