/* The grain on a made-up machine, whose strips take exactly what a formula says. */
#include "grid/call.h"
#include "grid/grain.c"
#include "grid/grid.h"

#include <assert.h>

enum { RANKS = 16, ROWS = 4096, RUNS = 50 };

static double call_time(long grain, double row, double overhead) {
    return RUNS * ((double)ROWS / (double)grain + RANKS - 1) * ((double)grain * row + overhead);
}

/* After a few stages, a call with the tuned grain is within 2% of one with the best. */
static void check_tuning(long grain, double row, double narrowness, double latency) {
    const sp_grid grid = {.shape = {RANKS, 1, 1}};
    const stayput_pipe pipe = {.crossed = 1, .between = STAYPUT_DRAINS, .last = ROWS - 1, .runs = RUNS};
    sp_measures seen = {0};
    for (int stage = 0; stage < 8; stage++) {
        for (int strip = 0; strip < 4 << stage; strip++) /* now and then it waits for a late neighbour */
            sp_measure(&seen, grain, (long)((double)grain * row + narrowness), 0, (long)latency * (strip % 3 ? 1 : 50),
                       1);
        grain = sp_next_grain(&seen, &grid, &pipe, grain);
    }
    for (long other = 1; other <= ROWS; other++)
        assert(call_time(grain, row, narrowness + latency) < 1.02 * call_time(other, row, narrowness + latency));
}

/* Rank 1 of 2 has the boxes 1, 3 and 5, of ten cells each. Each pair is a strip's first row and a round. */
static void check_dealt(int recedes, const int *wanted, int count) {
    const long cuts[] = {0, 10, 20, 30, 40, 50, 60, 0, 1, 0, 1};
    sp_call call = {.grid = {.shape = {2, 1, 1}, .rounds = 3, .block = 10}, .cuts = cuts, .rank = 1};
    sp_place(&call.ranks, &call.grid, cuts, 1);
    stayput_pipe pipe = {.crossed = 1, .last = 34, .recedes = recedes, .least_offset = 1};
    for (; sp_model_strip(&call.ranks, &pipe); wanted += 2, count--)
        assert(count > 0 && pipe.lo == wanted[0] && call.ranks.round == wanted[1] && call.lane == pipe.lo / 10 % 2);
    assert(count == 0 && pipe.hi == 34 && !call.ranks.round && !call.lane);
}

static void test_grains(void) {
    check_dealt(0, (int[]){0, 0, 0, 1, 0, 2, 10, 0, 10, 1, 10, 2, 20, 0, 20, 1, 20, 2, 30, 0, 30, 1, 30, 2}, 12);
    check_dealt(1, (int[]){0, 0, 10, 0, 0, 1, 0, 2, 10, 1, 10, 2, 20, 0, 20, 1, 30, 1, 20, 2, 30, 0, 30, 2}, 12);
    for (long start = 1; start <= 256; start *= 16) {
        check_tuning(start, 300, 0, 1000);
        check_tuning(start, 300, 0, 100000);
        check_tuning(start, 300, 20000, 1000);
    }
    /* A pipe that stays full affords the coarsest grain. */
    const sp_grid grid = {.shape = {1, RANKS, 1}};
    long best[3];
    for (int between = 0; between < 3; between++)
        best[between] = sp_best_grain(
            &grid, &(stayput_pipe){.crossed = 2, .between = between, .last = 1499, .runs = 100}, 1, 100);
    assert(best[STAYPUT_STREAMS] == 752 && best[STAYPUT_STALLS] == 376 && best[STAYPUT_DRAINS] == 104);
}
