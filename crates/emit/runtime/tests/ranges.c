/* Each operation on ranges holds the results for all their members, and is exact for single numbers. */
#include "arrays/layout.h"
#include "loops/ranges.c"

#include <assert.h>
#include <stdlib.h>
static int exact_result(int op, long a, long b, long *result) {
    if (((op == STAYPUT_DIVIDE || op == STAYPUT_REMAINDER) && !b) ||
        ((op == STAYPUT_SHIFT_LEFT || op == STAYPUT_SHIFT_RIGHT) && b < 0))
        return 0;
    const long all[] = {
        a + b,        a * b, b ? a / b : 0, b ? a % b : 0, a < b ? a : b, a > b ? a : b, a * (1L << labs(b)),
        a >> labs(b), a & b, a | b,         a ^ b,         a < b,         a == b};
    return *result = all[op - STAYPUT_ADD], 1;
}

static void hold_range(sp_range found, long result, int is_exact) {
    assert(found.lo <= result && result <= found.hi && (!is_exact || sp_is_point(found)));
}

static void test_ranges(void) {
    const long ends[] = {-STAYPUT_FAR, -9, -4, -1, 0, 1, 3, 4, 9, STAYPUT_FAR}, count = sizeof ends / sizeof *ends;
    long held = 0, result;
    for (long k = 0; k < count * count * count * count; k++) {
        sp_range a = {ends[k % count], ends[k / count % count]},
                 b = {ends[k / count / count % count], ends[k / count / count / count]};
        for (long x = stayput_max(a.lo, -12); x <= stayput_min(a.hi, 12); x++) {
            hold_range(sp_wrapped(a, 3, 0), x & 7, sp_is_point(a));
            hold_range(sp_wrapped(a, 3, 1), ((x + 4) & 7) - 4, sp_is_point(a));
            for (long y = stayput_max(b.lo, -12); y <= stayput_min(b.hi, 12); y += 2)
                for (int op = STAYPUT_ADD; op <= STAYPUT_EQUAL; op++)
                    if (exact_result(op, x, y, &result))
                        hold_range(sp_apply(op, a, b), result, sp_is_point(a) && sp_is_point(b)), held++;
        }
    }
    assert(held > 100000);
}
