/* Passes over an array of floats or doubles in vectors. They raise whatever flags they like, so callers set those
 * aside. None may be called unless sp_has_vectors. */
#ifndef SP_SUMS_VECTORS_H
#define SP_SUMS_VECTORS_H

#include "core/linkage.h"

#include <stdint.h>

typedef double sp_doubles __attribute__((vector_size(32), aligned(4), may_alias));
typedef float sp_floats __attribute__((vector_size(32), aligned(4), may_alias));
#ifdef __x86_64__
#define SP_IN_VECTORS __attribute__((target("avx2"), noinline))
#else
#define SP_IN_VECTORS __attribute__((noinline))
#endif

/* A block of terms is this many segments, one for each lane. A segment is a whole number of vectors. */
enum { SP_SEGMENTS = 8 };

/* For each segment: what became of an even and an odd sum, and the lowest and the highest words of the even one. */
typedef union {
    sp_doubles doubles[4][2];
    sp_floats floats[4];
    uint64_t wide[4][SP_SEGMENTS];
    uint32_t narrow[4][SP_SEGMENTS];
} sp_trial_sums;

/* What sp_digest_without_ties takes, unless a pair of sums has strayed from its conditions. */
typedef struct {
    int has_strayed;
    long step;
    uint64_t against;
} sp_dealt_sums;

/* The extremes pass over NaNs, which the total does not. */
typedef struct {
    double least, greatest, total;
} sp_survey;

SP_INTERNAL int sp_has_vectors(void);

/* `even` has the bits of the first even sum. */
SP_IN_VECTORS SP_INTERNAL void sp_try_doubles(const double *terms, long length, int64_t even, sp_trial_sums *sums);

SP_IN_VECTORS SP_INTERNAL void sp_try_floats(const float *terms, long length, int32_t even, sp_trial_sums *sums);

/* Deals the terms to four vectors of even sums, and to four of odd ones. `count` is a multiple of four vectors. */
SP_INTERNAL sp_dealt_sums sp_deal_terms(int bytes, const void *terms, long count, uint64_t even);

SP_INTERNAL sp_survey sp_survey_of(int bytes, const void *terms, long count);

#endif
