/* Adding by digests, in turn or ahead of it, gives the bits and the flags of adding one by one. */
#include "core/environment.h"
#include "sums/digests.h"
#include "sums/sums.h"
#include "sums/vectors.h"

#include <assert.h>
#include <fenv.h>
#include <stdint.h>

static uint64_t sums_state = 1;

static uint64_t sums_draw(uint64_t limit) {
    sums_state = sums_state * 6364136223846793005UL + 1442695040888963407UL;
    return (sums_state >> 11) % limit;
}

/* By its bits: its sign, how far its exponent lies above zero's, and its fraction. */
static uint64_t sums_number(sp_format format, uint64_t sign, long exponent, uint64_t fraction) {
    long top = (1L << format.exponent_bits) - 1;
    exponent = stayput_max(0, stayput_min(exponent, top - 1));
    return (sign << format.exponent_bits | (uint64_t)exponent) << format.fraction_bits | fraction % (1UL << format.fraction_bits);
}

/* The sum begins near an edge of its binade, or anywhere in it. Terms are of a few units in its last place, or of many. */
static uint64_t sums_fill(int bytes, char *terms, long count) {
    sp_format format = sp_format_of(bytes);
    long top = (1L << format.exponent_bits) - 1, places[] = {top / 2, top / 2, top / 2, 0, format.fraction_bits, top - 1};
    long exponent = places[sums_draw(6)], below = 12 + (long)sums_draw((uint64_t)format.fraction_bits - 8);
    uint64_t sign = sums_draw(2), signs = sums_draw(4), kept = sums_draw(2) ? 0 : (uint64_t)format.fraction_bits - sums_draw(4);
    uint64_t edges[] = {0, sums_draw(3), -1 - sums_draw(3), sums_draw(1000), -1 - sums_draw(1000), sums_draw(1UL << 52)};
    int zeros = !sums_draw(8);
    for (long k = 0; k < count; k++) {
        uint64_t own = signs == 0 ? sums_draw(2) : signs == 1 ? (uint64_t)k % 2 : signs == 2 ? sign : !sign;
        uint64_t bits = sums_number(format, own, exponent - below - (long)sums_draw(3), sums_draw(1UL << 52) >> kept << kept);
        sp_put_bits(bytes, terms + k * bytes, zeros && k < count * 3 / 4 ? sums_number(format, own, 0, 0) : bits);
    }
    if (count && !sums_draw(8)) /* an infinity or a NaN of either kind */
        sp_put_bits(bytes, terms + (long)sums_draw((uint64_t)count) * bytes,
                    sums_number(format, sums_draw(2), top, sums_draw(4) << (format.fraction_bits - 2)) + (1UL << format.fraction_bits));
    return zeros ? sums_number(format, sign, 0, 0) : sums_number(format, sign, exponent, edges[sums_draw(6)]);
}

static void test_sums(void) {
    static const int modes[] = {FE_TONEAREST, FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    static double terms[4 * SP_BLOCK];
    long digested = 0, blocks = 0;
    for (int round = 0; round < 3000; round++) {
        sp_summands kind = {round % 2 ? 8 : 4, round % 2 ? 8 : 4};
        long count = (long)sums_draw(4 * SP_BLOCK);
        uint64_t first = sums_fill(kind.bytes, (char *)terms, count), sums[3];
        int flags[3];
        fesetenv(FE_DFL_ENV), fesetround(modes[sums_draw(5)]);
        sp_environment program = sp_get_environment();
        program.flags = sums_draw(4) ? FE_INEXACT : 0;
#ifdef __x86_64__
        program.sse |= (sums_draw(4) ? 0 : 0x8000) | (sums_draw(4) ? 0 : 0x40); /* flush to zero; subnormals are zero */
#endif
        for (int way = 0; way < 3; way++) {
            sp_digest digests[4];
            sp_put_bits(kind.bytes, &sums[way], first);
            sp_set_environment(&program);
            if (way == 0) {
                sp_add_one_by_one(kind, &sums[way], terms, count);
            } else if (way == 1) {
                sp_add_up(kind, &sums[way], (char *)terms, count, &(sp_respite){0, 0});
            } else {
                uint64_t wrong = first ^ (sums_draw(4) ? sums_draw(2) : sums_draw(1UL << 53) << (8 * kind.bytes - 10) >> 1), bits = first;
                sp_digest_from(kind, kind.bytes == 8 ? wrong : (uint32_t)wrong, (char *)terms, count, digests, 0);
                if (sums_draw(2))
                    sp_digest_from(kind, first, (char *)terms, count, digests, 1);
                assert(sp_get_environment().flags == program.flags);
                blocks += count >= SP_BLOCK, digested += count >= SP_BLOCK && sp_apply_digest(sp_format_of(kind.bytes), digests, &bits);
                sp_add_digested(kind, &sums[way], (char *)terms, count, digests, &(sp_respite){0, 0});
            }
            flags[way] = sp_get_environment().flags;
            assert(sp_bits_at(kind.bytes, &sums[way]) == sp_bits_at(kind.bytes, &sums[0]) && flags[way] == flags[0]);
        }
    }
    fesetenv(FE_DFL_ENV);
    assert(!sp_has_vectors() || (digested > blocks / 8 && digested < blocks * 7 / 8));
}
