/* Digests: what a run of floating additions does to any sum within one binade. docs/sums.md has the argument.
 *
 * Within a binade a number's bits count its units in the last place. An addition that begins and ends there changes
 * that count by a step that depends only on the term and, at a tie, on whether the count is odd. So adding the terms to
 * one even and one odd number of the binade tells what they do to all others. This file knows numbers only by their
 * bits. */
#ifndef SP_SUMS_DIGESTS_H
#define SP_SUMS_DIGESTS_H

#include "core/linkage.h"
#include "include/stayput.h"

#include <stdint.h>

typedef struct {
    int fraction_bits, exponent_bits;
} sp_format;

typedef struct {
    uint64_t binade; /* the bits of its sign and its exponent */
    long step[2];    /* for an even sum and for an odd one */
    long low, high;  /* no partial sum lies further from the first */
} sp_digest;

SP_STATE const sp_digest sp_no_digest = {.low = -STAYPUT_FAR};

/* Of the terms of `a`, and then those of `b`. */
SP_INTERNAL sp_digest sp_join_digests(const sp_digest *a, const sp_digest *b);

static inline uint64_t sp_binade_of(sp_format format, uint64_t bits) { return bits >> format.fraction_bits; }

static inline long sp_fraction_of(sp_format format, uint64_t bits) {
    return (long)(bits & ((1UL << format.fraction_bits) - 1));
}

/* Zeros, subnormals, infinities and NaNs have no digests. */
static inline int sp_is_normal(sp_format format, uint64_t bits) {
    return ((sp_binade_of(format, bits) + 1) & ((1UL << format.exponent_bits) - 1)) > 1;
}

/* The even number to add the terms to. The odd one is the next. */
static inline uint64_t sp_middle_of(sp_format format, uint64_t binade) {
    return (2 * binade + 1) << (format.fraction_bits - 1);
}

/* Whether the sum stays in the binade, and off its lower end, below which numbers lie closer. */
static inline int sp_digest_fits(sp_format format, const sp_digest *digest, uint64_t sum) {
    long fraction = sp_fraction_of(format, sum);
    return sp_binade_of(format, sum) == digest->binade && (fraction + digest->low > 0 || !digest->low) &&
           fraction + digest->high < 1L << format.fraction_bits;
}

/* From the two sums' last values, and the least and the greatest that the even one had, its first included. The odd one
 * is never more than one unit ahead or behind. `only_grows` if no term has the opposite sign, zeros apart. */
static inline __attribute__((always_inline)) sp_digest sp_digest_of(sp_format format, uint64_t binade,
                            const uint64_t last[2], const uint64_t extremes[2], int only_grows) {
    uint64_t middle = sp_middle_of(format, binade);
    if (sp_binade_of(format, last[0]) != binade || sp_binade_of(format, extremes[0]) != binade ||
        sp_binade_of(format, extremes[1]) != binade)
        return sp_no_digest;
    long a = (long)(extremes[0] - middle), b = (long)(extremes[1] - middle);
    sp_digest digest = {binade, {(long)(last[0] - middle), (long)(last[1] - middle - 1)},
                        only_grows ? 0 : stayput_min(a, b) - 1, stayput_max(a, b) + 1};
    int fits = sp_digest_fits(format, &digest, middle) && sp_digest_fits(format, &digest, middle + 1);
    return fits ? digest : sp_no_digest;
}

/* Without a tie a term's step does not depend on the sum, so `count` terms may be dealt to several pairs of sums in any
 * order. Each pair must have ended one unit apart, and in the binade. `step` is the total of their steps. `against` has
 * the exponent of the largest term whose sign is not the sum's, or is zero. This is for rounding to nearest, where no
 * step is more than twice its term. */
static inline sp_digest sp_digest_without_ties(sp_format format, uint64_t binade, long step, long count,
                                               uint64_t against) {
    long exponents = (1L << format.exponent_bits) - 1, half = 1L << (format.fraction_bits - 1);
    long below = ((long)binade & exponents) - (long)sp_binade_of(format, against);
    long shift = stayput_max(0, format.fraction_bits + 2 - below);
    long back = !against ? 0 : shift < format.fraction_bits && count < half >> shift ? count << shift : half;
    return back < half && step + 2 * back + 1 < half ? (sp_digest){binade, {step, step}, -back, step + back}
                                                     : sp_no_digest;
}

/* Zero if the terms must be added in another way. */
static inline int sp_apply_digest(sp_format format, const sp_digest *digest, uint64_t *sum) {
    int fits = sp_digest_fits(format, digest, *sum);
    *sum += fits ? (uint64_t)digest->step[*sum & 1] : 0;
    return fits;
}

#endif
