/* Random calls on a small grid. Each rank's copy holds the number of the call that wrote each element. */
static void test_history(void) {
    enum { RANKS = 3, SIDE = 6 };
    int copies[RANKS + 1][SIDE][SIDE] = {0}, newest[SIDE][SIDE] = {0}, moved = 0; /* the program's own come first */
    memset(copies[1], -1, RANKS * sizeof copies[0]);
    unsigned seed = 1;
    sp_event *history = NULL;
#define DRAW(count) (int)((seed = seed * 1103515245u + 12345u) >> 16 & 0x7fff) % (count)
#define EACH_ELEMENT(piece) \
    for (long i = (piece).lo[0]; i <= (piece).hi[0]; i++) \
        for (long j = (piece).lo[1]; j <= (piece).hi[1]; j++)
    for (int call = 1; call <= 400; call++) {
        sp_event *event = sp_new_event(call % 3 ? SP_GIVEN : SP_WROTE, RANKS);
        for (int rank = 0; rank < RANKS; event->starts[++rank] = event->pieces.count)
            for (int part = 0; part < 2; part++) {
                int row = event->kind == SP_WROTE ? (rank + call / 3) % RANKS * 2 : DRAW(SIDE - 1), column = DRAW(SIDE);
                SP_APPEND(event->pieces, ((sp_piece){{row, column}, {row + DRAW(2), column + DRAW(SIDE - column)}}));
            }
        for (int rank = 0; rank < RANKS; rank++) {
            sp_moves moves = {0};
            if (event->kind == SP_GIVEN)
                sp_plan_moves(history, 0, event, rank, &moves);
            /* Each rank makes the moves that it would send. */
            for (size_t k = 0; k < moves.count; k++)
                if (stayput_max(0, moves.at[k].from) == rank)
                    EACH_ELEMENT(moves.at[k].piece) {
                        int *copy = &copies[moves.at[k].to + 1][i][j], value = copies[moves.at[k].from + 1][i][j];
                        assert(*copy != value);
                        *copy = value, moved++;
                    }
            free(moves.at);
        }
        const sp_piece *piece;
        for (int rank = 0; rank < RANKS; rank++)
            SP_EACH_PIECE(piece, event, rank)
                EACH_ELEMENT(*piece) {
                    if (event->kind == SP_WROTE)
                        copies[rank + 1][i][j] = newest[i][j] = call;
                    assert(copies[rank + 1][i][j] == newest[i][j]);
                }
        sp_record_event(&history, event);
    }
    assert(moved > 1000);
    sp_free_events(history);
}
