/* What generated kernels need besides the runtime.
 *
 * In their code, the variables of the source keep their names, with an underscore added if a name is taken. The loops
 * of a schedule are numbered by their depth: `at3` is a counter, and `lo2` and `hi2` are the ends of a tile. The first
 * of those on a rank are the corners of its box. `exists0` says whether the set that some bounds are of has any point.
 *
 * A macro's own variables begin with `sp_`, so that they hide none of the user's from its arguments. */
#ifndef STAYPUT_KERNELS_H
#define STAYPUT_KERNELS_H

#include "include/stayput.h"

#include <math.h>
#include <stdlib.h>

#if defined(__GNUC__) && !defined(__clang__)
/* gcc's vectoriser fuses complex products even under -ffp-contract=off. */
#define STAYPUT_SCALAR __attribute__((optimize("no-tree-vectorize")))
/* Long formulas for bounds and costs gain little from more optimisation, and it would take half of the build's time. */
#define STAYPUT_BOOKKEEPING __attribute__((optimize("O1")))
#else
#define STAYPUT_SCALAR
#define STAYPUT_BOOKKEEPING
#endif

/* A product that is rounded before it is used. gcc 12 fuses sums and differences that alternate in a vector. */
#if __GNUC__ == 12 && !defined(__clang__)
#define STAYPUT_ROUNDED __builtin_assoc_barrier
#else
#define STAYPUT_ROUNDED
#endif

/* Inlined among the bounds of tiles and boxes, an inner loop loses its registers to them and reloads its pointers from
 * the stack in every iteration. */
#define STAYPUT_NOINLINE __attribute__((__noinline__))

/* The functions that the user's code calls. */
#define STAYPUT_HIDDEN __attribute__((visibility("hidden")))

/* Stands in each generated function. gcc 12 may rewrite a loop's addresses as offsets from null, conclude that the
 * stores never happen, and drop every call to the function. */
#define STAYPUT_KEEP_CALLS __asm__ volatile("" ::: "memory")

/* On x86-64, gcc calls the library for each fmax and fmin. Only a NaN, or zeros of both signs, need that. */
#if defined(__x86_64__) && !defined(__clang__) && !__FINITE_MATH_ONLY__
#define STAYPUT_EXTREME(type, name, beats) \
    static inline type stayput_##name(type a, type b) { \
        if (islessgreater(a, b)) \
            return a beats b ? a : b; \
        return a == b && !signbit(a) == !signbit(b) ? a : name(a, b); \
    }
#else
#define STAYPUT_EXTREME(type, name, beats) \
    static inline type stayput_##name(type a, type b) { return name(a, b); }
#endif
STAYPUT_EXTREME(double, fmax, >)
STAYPUT_EXTREME(double, fmin, <)
STAYPUT_EXTREME(float, fmaxf, >)
STAYPUT_EXTREME(float, fminf, <)

/* Minima and maxima in vectors. The last two gather the lanes in `all`, and are zero if the best tie with different
 * bits. */
#define STAYPUT_EACH_LANE(lanes) for (unsigned lane = 0; lane < sizeof lanes / sizeof *lanes; lane++)
#define STAYPUT_FILL_LANES(lanes, all) STAYPUT_EACH_LANE(lanes) lanes[lane] = all
#define STAYPUT_BITS_OF_LANES(lanes, all) __extension__({ STAYPUT_EACH_LANE(lanes) all |= lanes[lane]; 1; })
#define STAYPUT_BEST_OF_LANES(lanes, beats, all) \
    __extension__({ \
        int sp_agree = 1; \
        STAYPUT_EACH_LANE(lanes) all = lanes[lane] beats all ? lanes[lane] : all; \
        if (all == 0) \
            STAYPUT_EACH_LANE(lanes) \
                sp_agree &= lanes[lane] != 0 || !__builtin_memcmp(&lanes[lane], &all, sizeof all); \
        sp_agree; \
    })

/* A number, or zero for a NaN. gcc 12 turns quiet comparisons into vector ones that raise a flag, so these use none. */
#define STAYPUT_NUMBERS(type, bits, infinity) \
    static inline bits stayput_nan_bit_##type(type x) { \
        const union { type real; bits whole; } in = {x}; \
        return (infinity - (in.whole & (bits)-1 >> 1)) >> (8 * sizeof x - 1); \
    } \
    static inline int stayput_is_nan_##type(type x) { return (int)stayput_nan_bit_##type(x); } \
    static inline type stayput_number_##type(type x) { \
        union { type real; bits whole; } cleared = {x}; \
        cleared.whole &= stayput_nan_bit_##type(x) - 1; \
        return cleared.real; \
    }
STAYPUT_NUMBERS(float, unsigned, 0x7f800000u)
STAYPUT_NUMBERS(double, unsigned long, 0x7ff0000000000000ul)

/* What the user's compiler does with arguments that it knows. `is_constant` says whether it knows the exponent. */
#define STAYPUT_POWERS_2(powi, k) case k: return powi(x, k); case k + 1: return powi(x, k + 1);
#define STAYPUT_POWERS_8(powi, k) \
    STAYPUT_POWERS_2(powi, k) STAYPUT_POWERS_2(powi, k + 2) STAYPUT_POWERS_2(powi, k + 4) STAYPUT_POWERS_2(powi, k + 6)
#define STAYPUT_POWERS_32(powi, k) \
    STAYPUT_POWERS_8(powi, k) \
    STAYPUT_POWERS_8(powi, k + 8) STAYPUT_POWERS_8(powi, k + 16) STAYPUT_POWERS_8(powi, k + 24)
#define STAYPUT_FOLDED(type, suffix) \
    static inline type stayput_either##suffix(int is_first, type first, type second) { \
        return is_first ? first : second; \
    } \
    static inline type stayput_pow##suffix(type x, type y, int is_constant) { \
        if (is_constant && (y == 2 || y == -1 || y == 0.5)) \
            return y == 2 ? pow##suffix(x, 2) : y == -1 ? pow##suffix(x, -1) : pow##suffix(x, 0.5); \
        return pow##suffix(x, y); \
    } \
    static inline type stayput_powi##suffix(type x, int k, int is_constant) { \
        if (is_constant) \
            switch (k) { \
                STAYPUT_POWERS_32(__builtin_powi##suffix, -32) \
                STAYPUT_POWERS_32(__builtin_powi##suffix, 0) \
                STAYPUT_POWERS_32(__builtin_powi##suffix, 32) \
            } \
        return __builtin_powi##suffix(x, k); \
    }
STAYPUT_FOLDED(float, f)
STAYPUT_FOLDED(double, )
STAYPUT_FOLDED(long double, l)

/* Takes the first stretch that some intervals {first, last} cover without a gap. Zero when none is left. */
static inline int stayput_run_of(long (*intervals)[2], int count, long *first, long *last) {
    *first = STAYPUT_FAR;
    for (int k = 0; k < count; k++)
        if (intervals[k][0] <= intervals[k][1])
            *first = stayput_min(*first, intervals[k][0]);
    *last = *first - 1;
    for (int grown = 1; grown--;)
        for (int k = 0; k < count; k++)
            if (intervals[k][0] <= intervals[k][1] && intervals[k][0] <= *last + 1) {
                *last = stayput_max(*last, intervals[k][1]);
                intervals[k][0] = intervals[k][1] + 1;
                grown = 1;
            }
    return *first <= *last;
}

/* Shortens the stretch from `first` to `last` to its longer part outside the one from `lo` to `hi`. */
static inline void stayput_avoid(long *first, long *last, long lo, long hi) {
    if (lo <= hi && lo - *first > *last - hi)
        *last = stayput_min(*last, lo - 1);
    else if (lo <= hi)
        *first = stayput_max(*first, hi + 1);
}

/* Register tiles: STAYPUT_ROWS rows of STAYPUT_VECTORS vectors stay in registers along a sum. */
#if defined(__AVX512F__)
#define STAYPUT_VECTOR_BYTES 64
enum { STAYPUT_ROWS = 8, STAYPUT_VECTORS = 3 };
#elif defined(__AVX__)
#define STAYPUT_VECTOR_BYTES 32
enum { STAYPUT_ROWS = 6, STAYPUT_VECTORS = 2 };
#elif defined(__aarch64__)
#define STAYPUT_VECTOR_BYTES 16
enum { STAYPUT_ROWS = 8, STAYPUT_VECTORS = 3 };
#else
#define STAYPUT_VECTOR_BYTES 16
enum { STAYPUT_ROWS = 4, STAYPUT_VECTORS = 2 };
#endif
/* A panel of rows this long stays in the first cache, and a block of columns this wide in the second. */
enum { STAYPUT_PANEL = 256, STAYPUT_BLOCK = STAYPUT_VECTOR_BYTES > 32 ? 192 : 96 };
typedef float stayput_floats __attribute__((vector_size(STAYPUT_VECTOR_BYTES), aligned(4), may_alias));
typedef double stayput_doubles __attribute__((vector_size(STAYPUT_VECTOR_BYTES), aligned(8), may_alias));
/* A multiply and an add, fused if the processor can. The second macro takes vectors, and numbers beside them. */
#if defined(__FP_FAST_FMA) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define STAYPUT_FMA(a, b, c) _Generic(c, float: fmaf, default: fma)(a, b, c)
#define STAYPUT_FMA_LANES(a, b, c) \
    __extension__({ \
        const __typeof__((a) * (b) + (c)) sp_zero = {0}, sp_x = (a) - sp_zero, sp_y = (b) - sp_zero, \
                                          sp_z = (c) - sp_zero; \
        __typeof__((a) * (b) + (c)) sp_sum = sp_zero; \
        _Pragma("GCC unroll 16") for (unsigned lane = 0; lane < sizeof sp_x / sizeof sp_x[0]; lane++) \
            sp_sum[lane] = STAYPUT_FMA(sp_x[lane], sp_y[lane], sp_z[lane]); \
        sp_sum; \
    })
#else
#define STAYPUT_FMA(a, b, c) ((a) * (b) + (c))
#define STAYPUT_FMA_LANES STAYPUT_FMA
#endif
#define STAYPUT_EACH_VECTOR(rows) \
    _Pragma("GCC unroll 8") for (int tile_row = 0; tile_row < rows; tile_row++) \
        _Pragma("GCC unroll 8") for (int vector = 0; vector < STAYPUT_VECTORS; vector++)

#endif
