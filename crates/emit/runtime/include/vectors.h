/* Loops in explicit vectors, as emit's `vectors` module writes them.
 *
 * All vectors of one loop have as many `lanes` as those of its widest type, whose `bytes` are 4 or 8. A mask has such
 * lanes, each of all ones or all zeros. `type` is a vector's, and `bits` is that of integers of its size. */
#ifndef STAYPUT_VECTORS_H
#define STAYPUT_VECTORS_H

#include "include/stayput.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

#ifdef __AVX2__
#define STAYPUT_LANES_4(each, ...) STAYPUT_LANES_8(each, __VA_ARGS__), \
    each(4, __VA_ARGS__), each(5, __VA_ARGS__), each(6, __VA_ARGS__), each(7, __VA_ARGS__)
#define STAYPUT_LANES_8(each, ...) \
    each(0, __VA_ARGS__), each(1, __VA_ARGS__), each(2, __VA_ARGS__), each(3, __VA_ARGS__)
enum { STAYPUT_MASK_BYTES = 32 };
#else
#define STAYPUT_LANES_4(each, ...) STAYPUT_LANES_8(each, __VA_ARGS__), each(2, __VA_ARGS__), each(3, __VA_ARGS__)
#define STAYPUT_LANES_8(each, ...) each(0, __VA_ARGS__), each(1, __VA_ARGS__)
enum { STAYPUT_MASK_BYTES = 16 };
#endif
typedef float stayput_mask_floats __attribute__((vector_size(STAYPUT_MASK_BYTES)));
typedef int stayput_mask_ints __attribute__((vector_size(STAYPUT_MASK_BYTES)));

#define STAYPUT_VECTOR(element, type) \
    typedef element type __attribute__((vector_size(lanes * sizeof(element)), aligned(sizeof(element))))

/* A vector of an expression's values for each `lane`, and the same for the sake of its effects. */
#define STAYPUT_AT_LANE(number, ...) __extension__({ enum { lane = number }; __VA_ARGS__; })
#define STAYPUT_BY_LANE(bytes, type, ...) ((type){STAYPUT_LANES_##bytes(STAYPUT_AT_LANE, __VA_ARGS__)})
#define STAYPUT_FOR_LANES(bytes, ...) ((void)(STAYPUT_LANES_##bytes(STAYPUT_AT_LANE, __VA_ARGS__)))
#define STAYPUT_SPLAT(bytes, type, x) \
    __extension__({ \
        const __auto_type sp_same = x; \
        STAYPUT_BY_LANE(bytes, type, sp_same); \
    })

/* A bit for each four bytes of a mask. */
#ifdef __AVX2__
#define STAYPUT_SIGNS(mask) __builtin_ia32_movmskps256((stayput_mask_floats)(mask))
#elif defined(__SSE2__)
#define STAYPUT_SIGNS(mask) __builtin_ia32_movmskps((stayput_mask_floats)(mask))
#else
#define STAYPUT_SIGNS(mask) \
    __extension__({ \
        const stayput_mask_ints sp_set = (stayput_mask_ints)(mask) & (stayput_mask_ints){1, 2, 4, 8}; \
        sp_set[0] | sp_set[1] | sp_set[2] | sp_set[3]; \
    })
#endif
#define STAYPUT_ANY(mask) (STAYPUT_SIGNS(mask) != 0)
#define STAYPUT_ALL(mask) (STAYPUT_SIGNS(mask) == (1 << STAYPUT_MASK_BYTES / 4) - 1)

#define STAYPUT_MAGNITUDES(type, bits, x) ((type)((bits)(x) & ~(bits)(-(type){0})))
#define STAYPUT_KEEP(type, bits, mask, x) ((type)((bits)(x) & __builtin_convertvector(mask, bits)))
#define STAYPUT_BLEND(type, bits, mask, x, y) \
    ((type)(((bits)(x) & __builtin_convertvector(mask, bits)) | ((bits)(y) & ~__builtin_convertvector(mask, bits))))

/* Every other element, from two vectors that end with the first and the last of them. */
#if __has_builtin(__builtin_shufflevector) && defined(__AVX2__) /* within the halves first, which is much quicker */
#define STAYPUT_ALTERNATE_4(low, high) \
    __builtin_shufflevector(__builtin_shufflevector(low, high, 0, 2, 9, 11, 4, 6, 13, 15), low, 0, 1, 4, 5, 2, 3, 6, 7)
#define STAYPUT_ALTERNATE_8(low, high) \
    __builtin_shufflevector(__builtin_shufflevector(low, high, 0, 5, 2, 7), low, 0, 2, 1, 3)
#define STAYPUT_LOAD_ALTERNATE(bytes, type, at) \
    STAYPUT_ALTERNATE_##bytes(*(const type *)(at), *(const type *)(at + lanes - 1))
#elif __has_builtin(__builtin_shufflevector)
#define STAYPUT_ALTERNATE(lane, ...) 2 * lane + (2 * lane >= lanes)
#define STAYPUT_LOAD_ALTERNATE(bytes, type, at) \
    __builtin_shufflevector(*(const type *)(at), *(const type *)(at + lanes - 1), \
                            STAYPUT_LANES_##bytes(STAYPUT_ALTERNATE, ))
#else
#define STAYPUT_LOAD_ALTERNATE(bytes, type, at) STAYPUT_BY_LANE(bytes, type, at[2 * lane])
#endif

/* The elements from `first` on, `step` elements apart. */
#define STAYPUT_LOAD(bytes, type, first, step) \
    __extension__({ \
        const __auto_type sp_from = first; \
        (step) == 1 ? *(const type *)sp_from \
        : __builtin_constant_p(step) && (step) == 2 ? (type)STAYPUT_LOAD_ALTERNATE(bytes, type, sp_from) \
        : STAYPUT_BY_LANE(bytes, type, sp_from[lane * (step)]); \
    })
#define STAYPUT_STORE(bytes, type, first, step, x) \
    ((step) == 1 ? (void)(*(type *)(first) = x) : STAYPUT_FOR_LANES(bytes, (first)[lane * (step)] = x[lane]))

/* To an `element` whose place depends on the `lane` in any way. */
#define STAYPUT_SCATTER(bytes, element, x) STAYPUT_FOR_LANES(bytes, element = x[lane]; 0)
#define STAYPUT_SCATTER_SOME(bytes, element, mask, x) STAYPUT_FOR_LANES(bytes, if (mask[lane]) element = x[lane]; 0)

/* Loads and stores in the lanes of a mask. The others load zeros, and touch no element. */
#define STAYPUT_LOAD_SOME(bytes, type, first, step, mask) \
    __extension__({ \
        const __auto_type sp_from = first; \
        STAYPUT_BY_LANE(bytes, type, mask[lane] ? sp_from[lane * (step)] : 0); \
    })
#ifdef __AVX2__
#define STAYPUT_LOAD_SOME_WIDEST(bytes, type, first, step, mask) \
    ((step) != 1 ? STAYPUT_LOAD_SOME(bytes, type, first, step, mask) \
               : (type)__builtin_ia32_maskloadps256((const stayput_mask_floats *)(first), (stayput_mask_ints)mask))
#else
#define STAYPUT_LOAD_SOME_WIDEST STAYPUT_LOAD_SOME
#endif
/* Branches on a mask are hard to predict, so the others store to a spare element. Compilers make a branch of `?:`, and
 * lose track of an address that is computed as a number. */
#define STAYPUT_STORE_SOME(bytes, type, first, step, mask, x) \
    __extension__({ \
        __typeof__(*(first)) sp_spare[lanes], *const sp_to = first, *const sp_either[2] = {sp_spare, sp_to}; \
        STAYPUT_FOR_LANES(bytes, \
                          sp_either[mask[lane] & 1][(step) == 1 ? lane : lane * (step) & mask[lane]] = x[lane]); \
    })

/* `suffix` is that of the C library's function, and `kind` that of the instruction. */
#ifdef __SSE2__
#ifdef __AVX__
#define STAYPUT_ROOT_INSTRUCTION "vsqrtp"
#else
#define STAYPUT_ROOT_INSTRUCTION "sqrtp"
#endif
#define STAYPUT_ROOTS(bytes, type, suffix, kind, x) \
    __extension__({ \
        type sp_roots = x; \
        __asm__ volatile(STAYPUT_ROOT_INSTRUCTION #kind " %0, %0" : "+x"(sp_roots)); \
        sp_roots; \
    })
#else
#define STAYPUT_ROOTS(bytes, type, suffix, kind, x) STAYPUT_BY_LANE(bytes, type, sqrt##suffix(x[lane]))
#endif

#ifdef __AVX__
#define STAYPUT_WHOLES(bytes, type, name, kind, mode, x) \
    __extension__({ \
        type sp_wholes = x; \
        __asm__ volatile("vroundp" #kind " {%1, %0, %0|%0, %0, %1}" : "+x"(sp_wholes) : "i"(mode)); \
        sp_wholes; \
    })
#else
#define STAYPUT_WHOLES(bytes, type, name, kind, mode, x) STAYPUT_BY_LANE(bytes, type, name(x[lane]))
#endif

#define STAYPUT_NOTE_ROOTS(x, roots) \
    if (__builtin_expect(STAYPUT_ANY(__builtin_convertvector(roots != roots, v_mask)), 0) && \
        STAYPUT_ANY(__builtin_convertvector((roots != roots) & (x == x), v_mask))) \
        errno = EDOM

/* `fmax` or `fmin`. Only a NaN, or zeros of both signs, need the library. Tests for equality raise no flag. */
#define STAYPUT_EXTREMES(bytes, type, bits, name, beats, x, y) \
    (STAYPUT_ALL(__builtin_convertvector((x == x) & (y == y) & ((x != y) | ((bits)x == (bits)y)), v_mask)) \
         ? STAYPUT_BLEND(type, bits, x beats y, x, y) \
         : STAYPUT_BY_LANE(bytes, type, name(x[lane], y[lane])))

/* The iterations of a loop from `first` to `last`, in which the conditions on its counter do not change. It is an
 * interior if the subscripts move on with the counter. */
typedef struct {
    long first, last, is_interior, short_ones;
} stayput_stretch;

/* The last iteration in which a number keeps its sign, if it is `value` in the first and grows by `step` in each. */
static inline long stayput_keeps_sign(long first, long last, long value, long step) {
    long more = (value >= 0 ? value : ~value) / labs(step);
    return (value >= 0) == (step > 0) ? last : first + stayput_min(last - first, more);
}

/* The greatest multiple of `period` that is not above `value`, where both are positive. */
static inline long stayput_whole_periods(long value, long period) { return period > 0 ? value - value % period : 0; }

/* Where stretches keep being too short for vectors, ever more iterations run as written before the next is sought. */
static inline void stayput_weigh_stretch(stayput_stretch *stretch, long last, long lanes) {
    stretch->is_interior &= stretch->last - stretch->first >= lanes - 1;
    stretch->short_ones = stretch->is_interior ? 0 : stretch->short_ones + 1;
    stretch->last = stayput_min(last, stretch->last + stretch->short_ones / 8);
}

#endif
