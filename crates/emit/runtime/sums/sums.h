/* Adds an array of terms to a floating sum, with the bits and the flags that adding them one by one would give. */
#ifndef SP_SUMS_SUMS_H
#define SP_SUMS_SUMS_H

#include "core/linkage.h"
#include "core/environment.h"
#include "sums/digests.h"
#include "sums/vectors.h"

#include <stdint.h>
#include <string.h>

/* The bytes of a sum and of its terms: 4 or 8. Terms that are wider than the sum have no digests. */
typedef struct {
    int bytes, term_bytes;
} sp_summands;

/* In terms. A block is no power of two, so that its segments fall into different sets of the cache. */
enum { SP_BLOCK = SP_SEGMENTS * 200, SP_SHORTEST_BLOCK = SP_SEGMENTS * 16, SP_LONGEST_RESPITE = 12 * SP_BLOCK };

/* Digests do not pay while a sum hovers near zero. Each failure in a row adds to the terms that go without. */
typedef struct {
    long left, length;
} sp_respite;

SP_INTERNAL uint64_t sp_bits_of(int bytes, double value);
SP_INTERNAL double sp_value_of(int bytes, uint64_t bits);
SP_INTERNAL void sp_add_one_by_one(sp_summands kind, void *sum, const void *terms, long count);
SP_INTERNAL void sp_add_up(sp_summands kind, void *sum, const char *terms, long count, sp_respite *respite);

/* Before the sum is known. A wrong guess costs time, and never a bit. */
/* About what the terms will add. It raises no flag. */
SP_INTERNAL double sp_estimate_sum(sp_summands kind, const void *terms, long count);

/* A sum of floats that has come to rest on a power of two is likely to stay there. */
SP_INTERNAL int sp_is_at_rest(int bytes, uint64_t sum);

/* Makes a digest of each whole block, for a sum whose bits will be about `guess`, and gives the guess after them. If it
 * `mends`, it keeps the digests that are for the right binade. It raises no flag. */
SP_INTERNAL uint64_t sp_digest_from(sp_summands kind, uint64_t guess, const char *terms, long count, sp_digest *digests,
                                    int mends);

/* As sp_add_up, with the digests that sp_digest_ahead made of the terms. */
SP_INTERNAL void sp_add_digested(sp_summands kind, void *sum, const char *terms, long count, const sp_digest *digests,
                                 sp_respite *respite);

static inline sp_format sp_format_of(int bytes) { return bytes == 8 ? (sp_format){52, 11} : (sp_format){23, 8}; }

static inline uint64_t sp_bits_at(int bytes, const void *number) {
    return bytes == 8 ? *(uint64_t *)memcpy(&(uint64_t){0}, number, 8) : *(uint32_t *)memcpy(&(uint32_t){0}, number, 4);
}

static inline void sp_put_bits(int bytes, void *number, uint64_t bits) {
    if (bytes == 8)
        memcpy(number, &bits, 8);
    else
        memcpy(number, &(uint32_t){(uint32_t)bits}, 4);
}

/* As sp_digest_from, for a sum that will be about `earlier`, the bits of a value that it had, plus `pending`. */
static inline void sp_digest_ahead(sp_summands kind, uint64_t earlier, double pending, const char *terms, long count,
                                   sp_digest *digests) {
    sp_environment program = sp_set_aside();
    volatile uint64_t guess = sp_is_at_rest(kind.bytes, earlier)
                                  ? earlier
                                  : sp_bits_of(kind.bytes, sp_value_of(kind.bytes, earlier) + pending);
    sp_set_environment(&program);
    sp_digest_from(kind, guess, terms, count, digests, 0);
}

#endif
