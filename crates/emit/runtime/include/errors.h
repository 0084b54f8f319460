/* How kernels keep the errno of mathematical functions. emit's `errors` module says where each of these is used. */
#ifndef STAYPUT_ERRORS_H
#define STAYPUT_ERRORS_H

#include "include/stayput.h"

#include <errno.h>
#include <math.h>

#if __FINITE_MATH_ONLY__ /* the user has promised that there are no errors */
#define STAYPUT_NOTE_ERRNO(...)
#define STAYPUT_IS_NEGATIVE(x) 0
#else
/* The compiler takes the calls for pure, and would move them past the test. */
#define STAYPUT_NOTE_ERRNO(...) \
    do { \
        __asm__ volatile("" ::: "memory"); \
        if (__builtin_expect(errno, 0)) \
            stayput_note_errno(sizeof((long[]){__VA_ARGS__}) / sizeof(long), (long[]){__VA_ARGS__}); \
    } while (0)
#define STAYPUT_IS_NEGATIVE(x) __builtin_expect(isless(x, 0), 0)
#endif

/* The barrier keeps the branch a branch. */
#define STAYPUT_ROOT(type, name) \
    static inline type stayput_##name(type x) { \
        if (STAYPUT_IS_NEGATIVE(x)) { \
            __asm__ volatile("" ::: "memory"); \
            errno = EDOM; \
        } \
        return name(x); \
    }
STAYPUT_ROOT(float, sqrtf)
STAYPUT_ROOT(double, sqrt)
STAYPUT_ROOT(long double, sqrtl)

/* Makes `errors` negative if a number's root is none. SSE2 has no other test that is quiet and stays in vectors. */
#define STAYPUT_GATHERED_ROOT(type, name, bits, infinity) \
    static inline type stayput_gathered_##name(type x, bits *errors) { \
        const union { type real; unsigned bits whole; } in = {x}, out = {name(x)}; \
        const unsigned bits magnitude = (unsigned bits)-1 >> 1; \
        if (!__FINITE_MATH_ONLY__) \
            *errors |= (bits)((infinity - (out.whole & magnitude)) & ((in.whole & magnitude) - infinity - 1)); \
        return out.real; \
    }
STAYPUT_GATHERED_ROOT(float, sqrtf, int, 0x7f800000u)
STAYPUT_GATHERED_ROOT(double, sqrt, long, 0x7ff0000000000000ul)

#define STAYPUT_BEGIN_ROOTS int float_errors = 0; long double_errors = 0
#define STAYPUT_SQRTF(x) stayput_gathered_sqrtf(x, &float_errors)
#define STAYPUT_SQRT(x) stayput_gathered_sqrt(x, &double_errors)
#define STAYPUT_END_ROOTS if (float_errors < 0 || double_errors < 0) errno = EDOM

#endif
