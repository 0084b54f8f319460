/* Random calls on a small grid. Each rank's copy holds the number of the call that wrote each element. */
#include "arrays/sections.h"
#include "core/support.h"
#include "kernel_residency/directory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
static void test_directory(void) {
    enum { RANKS = 3, SIDE = 6 };
    int copies[RANKS + 1][SIDE][SIDE] = {0}, newest[SIDE][SIDE] = {0}, moved = 0; /* the program's own come first */
    memset(copies[1], -1, RANKS * sizeof copies[0]);
    unsigned seed = 1;
    sp_event *directory = NULL;
#define DRAW(count) (int)((seed = seed * 1103515245u + 12345u) >> 16 & 0x7fff) % (count)
#define EACH_ELEMENT(section) \
    for (long i = (section).lo[0]; i <= (section).hi[0]; i++) \
        for (long j = (section).lo[1]; j <= (section).hi[1]; j++)
    for (int call = 1; call <= 400; call++) {
        sp_event *event = sp_new_event(call % 3 ? SP_GIVEN : SP_WROTE, RANKS);
        for (int rank = 0; rank < RANKS; event->starts[++rank] = event->sections.count)
            for (int part = 0; part < 2; part++) {
                int row = event->kind == SP_WROTE ? (rank + call / 3) % RANKS * 2 : DRAW(SIDE - 1), column = DRAW(SIDE);
                SP_APPEND(event->sections,
                          ((sp_section){{row, column}, {row + DRAW(2), column + DRAW(SIDE - column)}}));
            }
        for (int rank = 0; rank < RANKS; rank++) {
            sp_section_transfers transfers = {0};
            if (event->kind == SP_GIVEN)
                sp_find_transfers(directory, 0, event, rank, &transfers);
            /* Each rank makes the moves that it would send. */
            for (size_t k = 0; k < transfers.count; k++)
                if (stayput_max(0, transfers.at[k].from) == rank)
                    EACH_ELEMENT(transfers.at[k].section) {
                        int *copy = &copies[transfers.at[k].to + 1][i][j],
                            value = copies[transfers.at[k].from + 1][i][j];
                        assert(*copy != value);
                        *copy = value, moved++;
                    }
            free(transfers.at);
        }
        const sp_section *section;
        for (int rank = 0; rank < RANKS; rank++)
            SP_EACH_SECTION(section, event, rank)
                EACH_ELEMENT(*section) {
                    if (event->kind == SP_WROTE)
                        copies[rank + 1][i][j] = newest[i][j] = call;
                    assert(copies[rank + 1][i][j] == newest[i][j]);
                }
        sp_record_event(&directory, event);
    }
    assert(moved > 1000);
    sp_free_events(directory);
}
