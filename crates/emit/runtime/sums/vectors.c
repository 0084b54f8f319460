#include "sums/vectors.h"

#include "include/stayput.h"

#include <stdint.h>

typedef int64_t sp_doubles_mask __attribute__((vector_size(32)));
typedef int32_t sp_floats_mask __attribute__((vector_size(32)));

#ifdef __clang__
#define SP_SHUFFLE(type, a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SP_SHUFFLE(type, a, b, ...) __builtin_shuffle(a, b, (type##_mask){__VA_ARGS__})
#endif

/* The lesser and the greater are `b` unless `a` beats it, so also where either is a NaN. */
#ifdef __x86_64__

/* While the upper halves of the registers are in use, the SSE code of the C library runs several times slower. The
 * compiler must not leave any work on a result for after they have been cleared. */
#define SP_LEAVE_VECTORS(result) __asm__ volatile("" : "+m"(result)); __builtin_ia32_vzeroupper()
#define SP_LESSER(type, a, b) SP_LESSER_##type(a, b)
#define SP_GREATER(type, a, b) SP_GREATER_##type(a, b)
#define SP_LESSER_sp_doubles __builtin_ia32_minpd256
#define SP_LESSER_sp_floats __builtin_ia32_minps256
#define SP_GREATER_sp_doubles __builtin_ia32_maxpd256
#define SP_GREATER_sp_floats __builtin_ia32_maxps256

int sp_has_vectors(void) { return __builtin_cpu_supports("avx2"); }
#else

#define SP_LEAVE_VECTORS(result) (void)0
#define SP_CHOICE(type, test, a, b) (type)(((test) & (type##_mask)(a)) | (~(test) & (type##_mask)(b)))
#define SP_LESSER(type, a, b) SP_CHOICE(type, (a) < (b), a, b)
#define SP_GREATER(type, a, b) SP_CHOICE(type, (a) > (b), a, b)

int sp_has_vectors(void) { return 1; }
#endif

/* Of each 32 bits, as integers. That orders the floats of one sign, and the doubles by their upper halves, and unlike a
 * floating comparison it need not wait for an adder. */
#if defined __x86_64__ && !defined __clang__
#define SP_LOWER_WORDS(a, b) __builtin_ia32_pminsd256(a, b)
#define SP_HIGHER_WORDS(a, b) __builtin_ia32_pmaxsd256(a, b)
#else
#define SP_LOWER_WORDS(a, b) ((((a) < (b)) & (a)) | (~((a) < (b)) & (b)))
#define SP_HIGHER_WORDS(a, b) ((((a) > (b)) & (a)) | (~((a) > (b)) & (b)))
#endif

#define SP_ADD_TO_BOTH(type, k, x) \
    even##k += (x), odd##k += (x), least##k = (type)SP_LOWER_WORDS((sp_floats_mask)even##k, (sp_floats_mask)least##k), \
    greatest##k = (type)SP_HIGHER_WORDS((sp_floats_mask)even##k, (sp_floats_mask)greatest##k)

/* Transposes the next four terms of four segments, and adds them. */
#define SP_ADD_FOUR_DOUBLES(k, at)                                                                               \
    {                                                                                                            \
        sp_doubles a = *(const sp_doubles *)(at), b = *(const sp_doubles *)((at) + length);                      \
        sp_doubles c = *(const sp_doubles *)((at) + 2 * length), d = *(const sp_doubles *)((at) + 3 * length);   \
        sp_doubles ac = SP_SHUFFLE(sp_doubles, a, c, 0, 1, 4, 5), bd = SP_SHUFFLE(sp_doubles, b, d, 0, 1, 4, 5); \
        c = SP_SHUFFLE(sp_doubles, a, c, 2, 3, 6, 7), d = SP_SHUFFLE(sp_doubles, b, d, 2, 3, 6, 7);              \
        a = SP_SHUFFLE(sp_doubles, ac, bd, 0, 4, 2, 6), SP_ADD_TO_BOTH(sp_doubles, k, a);                        \
        a = SP_SHUFFLE(sp_doubles, ac, bd, 1, 5, 3, 7), SP_ADD_TO_BOTH(sp_doubles, k, a);                        \
        a = SP_SHUFFLE(sp_doubles, c, d, 0, 4, 2, 6), SP_ADD_TO_BOTH(sp_doubles, k, a);                          \
        a = SP_SHUFFLE(sp_doubles, c, d, 1, 5, 3, 7), SP_ADD_TO_BOTH(sp_doubles, k, a);                          \
    }

SP_IN_VECTORS void sp_try_doubles(const double *terms, long length, int64_t even, sp_trial_sums *sums) {
    sp_doubles_mask first = (sp_doubles_mask){0} + even;
    sp_doubles even0 = (sp_doubles)first, odd0 = (sp_doubles)(first + 1), least0 = even0, greatest0 = even0;
    sp_doubles even1 = even0, odd1 = odd0, least1 = even0, greatest1 = even0;
    for (const double *end = terms + length; terms < end; terms += 4) {
        SP_ADD_FOUR_DOUBLES(0, terms)
        SP_ADD_FOUR_DOUBLES(1, terms + 4 * length)
    }
    sums->doubles[0][0] = even0;
    sums->doubles[1][0] = odd0;
    sums->doubles[2][0] = least0;
    sums->doubles[3][0] = greatest0;
    sums->doubles[0][1] = even1;
    sums->doubles[1][1] = odd1;
    sums->doubles[2][1] = least1;
    sums->doubles[3][1] = greatest1;
    SP_LEAVE_VECTORS(*sums);
}

/* Each of `a` to `d` has four terms of one segment, and then four of another. */
#define SP_ADD_FOUR_FLOATS(a, b, c, d)                                                                  \
    {                                                                                                   \
        sp_floats ab = SP_SHUFFLE(sp_floats, a, b, 0, 8, 1, 9, 4, 12, 5, 13);                           \
        sp_floats cd = SP_SHUFFLE(sp_floats, c, d, 0, 8, 1, 9, 4, 12, 5, 13), x;                        \
        x = SP_SHUFFLE(sp_floats, ab, cd, 0, 1, 8, 9, 4, 5, 12, 13), SP_ADD_TO_BOTH(sp_floats, 0, x);   \
        x = SP_SHUFFLE(sp_floats, ab, cd, 2, 3, 10, 11, 6, 7, 14, 15), SP_ADD_TO_BOTH(sp_floats, 0, x); \
        ab = SP_SHUFFLE(sp_floats, a, b, 2, 10, 3, 11, 6, 14, 7, 15);                                   \
        cd = SP_SHUFFLE(sp_floats, c, d, 2, 10, 3, 11, 6, 14, 7, 15);                                   \
        x = SP_SHUFFLE(sp_floats, ab, cd, 0, 1, 8, 9, 4, 5, 12, 13), SP_ADD_TO_BOTH(sp_floats, 0, x);   \
        x = SP_SHUFFLE(sp_floats, ab, cd, 2, 3, 10, 11, 6, 7, 14, 15), SP_ADD_TO_BOTH(sp_floats, 0, x); \
    }

#define SP_PAIR_SEGMENTS(k)                                                                \
    sp_floats low##k = *(const sp_floats *)(terms + k * length);                           \
    sp_floats late##k = *(const sp_floats *)(terms + (k + 4) * length);                    \
    sp_floats early##k = SP_SHUFFLE(sp_floats, low##k, late##k, 0, 1, 2, 3, 8, 9, 10, 11); \
    late##k = SP_SHUFFLE(sp_floats, low##k, late##k, 4, 5, 6, 7, 12, 13, 14, 15);

SP_IN_VECTORS void sp_try_floats(const float *terms, long length, int32_t even, sp_trial_sums *sums) {
    sp_floats_mask first = (sp_floats_mask){0} + even;
    sp_floats even0 = (sp_floats)first, odd0 = (sp_floats)(first + 1), least0 = even0, greatest0 = even0;
    for (const float *end = terms + length; terms < end; terms += 8) {
        SP_PAIR_SEGMENTS(0) SP_PAIR_SEGMENTS(1) SP_PAIR_SEGMENTS(2) SP_PAIR_SEGMENTS(3)
        SP_ADD_FOUR_FLOATS(early0, early1, early2, early3)
        SP_ADD_FOUR_FLOATS(late0, late1, late2, late3)
    }
    sums->floats[0] = even0, sums->floats[1] = odd0, sums->floats[2] = least0, sums->floats[3] = greatest0;
    SP_LEAVE_VECTORS(*sums);
}

typedef uint64_t sp_doubles_bits __attribute__((vector_size(32)));
typedef uint32_t sp_floats_bits __attribute__((vector_size(32)));

/* After the flip, the upper word of a term is negative unless its sign is not the sum's. */
#define SP_ADD_DEALT(k) \
    even##k += terms[k], odd##k += terms[k], against = SP_HIGHER_WORDS((sp_floats_mask)terms[k] ^ flip, against)
#define SP_END_DEALT(bits, k, fraction_bits) \
    steps += (bits)even##k - first,          \
    strays |= ((bits)odd##k - (bits)even##k - 1) | ((bits)even##k ^ first) >> fraction_bits

#define SP_DEAL(name, type, bits, width, fraction_bits)                                               \
    SP_IN_VECTORS static sp_dealt_sums name(const type *terms, long count, uint##width##_t even) {    \
        bits first = (bits){0} + even, steps = {0}, strays = {0};                                     \
        sp_floats_mask flip = ~(sp_floats_mask)first & INT32_MIN, against = ~(sp_floats_mask){0};     \
        type even0 = (type)first, even1 = even0, even2 = even0, even3 = even0;                        \
        type odd0 = (type)(first + 1), odd1 = odd0, odd2 = odd0, odd3 = odd0;                         \
        for (const type *end = terms + count / (256 / width); terms < end; terms += 4)                \
            SP_ADD_DEALT(0), SP_ADD_DEALT(1), SP_ADD_DEALT(2), SP_ADD_DEALT(3);                       \
        SP_END_DEALT(bits, 0, fraction_bits), SP_END_DEALT(bits, 1, fraction_bits);                   \
        SP_END_DEALT(bits, 2, fraction_bits), SP_END_DEALT(bits, 3, fraction_bits);                   \
        bits largest = (bits)against | (uint##width##_t)(width == 64 ? UINT32_MAX : 0);               \
        sp_dealt_sums sums = {0, 0, 0};                                                               \
        _Pragma("GCC unroll 8") for (int k = 0; k < 256 / width; k++) {                               \
            sums.has_strayed |= !!strays[k], sums.step += strays[k] ? 0 : (int##width##_t)steps[k];   \
            sums.against = (uint64_t)stayput_max((long)sums.against, (int##width##_t)largest[k]);     \
        }                                                                                             \
        SP_LEAVE_VECTORS(sums);                                                                       \
        return sums;                                                                                  \
    }

SP_DEAL(sp_deal_doubles, sp_doubles, sp_doubles_bits, 64, 52)
SP_DEAL(sp_deal_floats, sp_floats, sp_floats_bits, 32, 23)

sp_dealt_sums sp_deal_terms(int bytes, const void *terms, long count, uint64_t even) {
    return bytes == 8 ? sp_deal_doubles(terms, count, even) : sp_deal_floats(terms, count, (uint32_t)even);
}

#define SP_SURVEY_NEXT(type, k)                                                      \
    total##k += next[k], least##k = SP_LESSER(type, next[k], least##k),              \
    greatest##k = SP_GREATER(type, next[k], greatest##k)
#define SP_SURVEY_JOIN(type, k, other)                                               \
    total##k += total##other, least##k = SP_LESSER(type, least##k, least##other),    \
    greatest##k = SP_GREATER(type, greatest##k, greatest##other)

#define SP_SURVEY(name, scalar, type)                                                                      \
    SP_IN_VECTORS static sp_survey name(const scalar *terms, long count) {                                 \
        enum { LANES = sizeof(type) / sizeof(scalar) };                                                    \
        type total0 = -(type){0}, least0 = total0 + (scalar)__builtin_inf(), greatest0 = -least0;          \
        type total1 = total0, total2 = total0, total3 = total0, least1 = least0, least2 = least0;          \
        type least3 = least0, greatest1 = greatest0, greatest2 = greatest0, greatest3 = greatest0;         \
        const type *next = (const type *)terms;                                                            \
        for (; count >= 4 * LANES; count -= 4 * LANES, next += 4)                                          \
            SP_SURVEY_NEXT(type, 0), SP_SURVEY_NEXT(type, 1), SP_SURVEY_NEXT(type, 2),                     \
                SP_SURVEY_NEXT(type, 3);                                                                   \
        for (; count >= LANES; count -= LANES, next++)                                                     \
            SP_SURVEY_NEXT(type, 0);                                                                       \
        SP_SURVEY_JOIN(type, 0, 2), SP_SURVEY_JOIN(type, 1, 3), SP_SURVEY_JOIN(type, 0, 1);                \
        terms = (const scalar *)next;                                                                      \
        scalar lanes[3][LANES], least = (scalar)__builtin_inf(), greatest = -least, total = (scalar)-0.0;  \
        *(type *)lanes[0] = least0, *(type *)lanes[1] = greatest0, *(type *)lanes[2] = total0;             \
        SP_LEAVE_VECTORS(lanes);                                                                           \
        for (long k = -LANES; k < count; k++) {                                                            \
            scalar low = k < 0 ? lanes[0][k + LANES] : terms[k], high = k < 0 ? lanes[1][k + LANES] : low; \
            least = low < least ? low : least, greatest = high > greatest ? high : greatest;               \
            total += k < 0 ? lanes[2][k + LANES] : low;                                                    \
        }                                                                                                  \
        return (sp_survey){least, greatest, total};                                                        \
    }

SP_SURVEY(sp_survey_doubles, double, sp_doubles)
SP_SURVEY(sp_survey_floats, float, sp_floats)

sp_survey sp_survey_of(int bytes, const void *terms, long count) {
    return bytes == 8 ? sp_survey_doubles(terms, count) : sp_survey_floats(terms, count);
}
