/* In a format of 8 bits, tries each digest of one or two terms, and each joined from two, on every sum of its binade and
 * in every direction of rounding. */
#include "sums/digests.c"

#include <assert.h>

enum { FRACTION_BITS = 4, EXPONENT_BITS = 3, SIGN = 128, INFINITE = 112, NOT_A_NUMBER = 120 };
enum { NEAREST, UPWARD, DOWNWARD, TOWARD_ZERO };
static const sp_format tiny = {FRACTION_BITS, EXPONENT_BITS};
static unsigned char plus[256][256];
static long applied, applied_without_ties, tried;

/* In units of the least subnormal. An infinity counts as the next power of two. */
static int magnitude(int bits) { return bits < 16 ? bits : (16 + bits % 16) << (bits / 16 - 1); }
static int value(int bits) { return bits & SIGN ? -magnitude(bits - SIGN) : magnitude(bits); }

static int add(int mode, int a, int b) {
    if (a % SIGN > INFINITE || b % SIGN > INFINITE || (a % SIGN == INFINITE && (a ^ b) == SIGN))
        return NOT_A_NUMBER;
    if (a % SIGN == INFINITE || b % SIGN == INFINITE)
        return a % SIGN == INFINITE ? a : b;
    int exact = value(a) + value(b), sign = exact < 0 ? SIGN : 0, size = exact < 0 ? -exact : exact, below = 0;
    if (!exact)
        return (mode == DOWNWARD ? a | b : a & b) & SIGN;
    while (below < INFINITE - 1 && magnitude(below + 1) <= size)
        below++;
    int rest = size - magnitude(below), gap = magnitude(below + 1) - magnitude(below);
    int grows = mode == NEAREST ? 2 * rest > gap || (2 * rest == gap && below % 2) : rest && mode == (sign ? DOWNWARD : UPWARD);
    return sign | (below + grows);
}

static sp_digest digest_of(uint64_t binade, const int *terms, int count) {
    uint64_t middle = sp_middle_of(tiny, binade), last[2] = {middle, middle + 1}, extremes[2] = {middle, middle};
    int only_grows = 1;
    for (int k = 0; k < count; k++) {
        last[0] = plus[last[0]][terms[k]], last[1] = plus[last[1]][terms[k]];
        extremes[0] = last[0] < extremes[0] ? last[0] : extremes[0], extremes[1] = last[0] > extremes[1] ? last[0] : extremes[1];
        only_grows &= terms[k] % SIGN == 0 || (uint64_t)(terms[k] & SIGN) == (middle & SIGN);
    }
    return sp_digest_of(tiny, binade, last, extremes, only_grows);
}

/* The terms are dealt to `lanes` pairs of sums, from the last to the first. */
static sp_digest digest_without_ties(uint64_t binade, const int *terms, int count, int lanes) {
    uint64_t middle = sp_middle_of(tiny, binade), even[2] = {middle, middle}, odd[2] = {middle + 1, middle + 1}, against = 0;
    for (int k = count; k-- > 0;) {
        even[k % lanes] = plus[even[k % lanes]][terms[k]], odd[k % lanes] = plus[odd[k % lanes]][terms[k]];
        if ((uint64_t)(terms[k] & SIGN) != (middle & SIGN) && (uint64_t)(terms[k] % SIGN) > against)
            against = (uint64_t)(terms[k] % SIGN);
    }
    for (int k = 0; k < lanes; k++)
        if (odd[k] != even[k] + 1 || sp_binade_of(tiny, even[k]) != binade)
            return sp_no_digest;
    return sp_digest_without_ties(tiny, binade, (long)(even[0] + even[1] - 2 * middle), count, against);
}

static void try_on_all(uint64_t binade, const sp_digest *digest, const int *terms, int count) {
    for (uint64_t first = binade << FRACTION_BITS; sp_binade_of(tiny, first) == binade; first++, tried++) {
        uint64_t sum = first, wanted = first;
        for (int k = 0; k < count; k++)
            wanted = plus[wanted][terms[k]];
        int fits = sp_apply_digest(tiny, digest, &sum);
        assert(sum == (fits ? wanted : first));
        applied += fits;
    }
}

int main(void) {
    for (int mode = NEAREST; mode <= TOWARD_ZERO; mode++) {
        for (int k = 0; k < 256 * 256; k++)
            plus[k / 256][k % 256] = (unsigned char)add(mode, k / 256, k % 256);
        for (uint64_t binade = 0; binade < 16; binade++)
            for (int k = 0; k < 256 * 256 && sp_is_normal(tiny, binade << FRACTION_BITS); k++) {
                int terms[] = {k / 256, k % 256};
                sp_digest first = digest_of(binade, terms, 1), second = digest_of(binade, terms + 1, 1), both = digest_of(binade, terms, 2);
                sp_digest joined = sp_join_digests(&first, &second), twice = sp_join_digests(&both, &joined);
                try_on_all(binade, &first, terms, 1), try_on_all(binade, &both, terms, 2), try_on_all(binade, &joined, terms, 2);
                try_on_all(binade, &twice, (int[]){terms[0], terms[1], terms[0], terms[1]}, 4);
                for (int lanes = 1; lanes <= 2 && mode == NEAREST; lanes++) {
                    sp_digest dealt = digest_without_ties(binade, terms, 2, lanes);
                    long before = applied;
                    try_on_all(binade, &dealt, terms, 2), applied_without_ties += applied - before;
                }
            }
    }
    assert(applied > tried / 50 && applied_without_ties > applied / 50);
}
