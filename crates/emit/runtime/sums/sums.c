#include "sums/sums.h"

#include "core/environment.h"
#include "include/stayput.h"
#include "sums/digests.h"
#include "sums/vectors.h"

#include <stdint.h>
#include <string.h>

uint64_t sp_bits_of(int bytes, double value) {
    return bytes == 8 ? sp_bits_at(8, &value) : sp_bits_at(4, &(float){(float)value});
}

double sp_value_of(int bytes, uint64_t bits) {
    union { double twice; float single; } number;
    sp_put_bits(bytes, &number, bits);
    return bytes == 8 ? number.twice : (double)number.single;
}

#define SP_ONE_BY_ONE(type, term)                                       \
    {                                                                   \
        type total;                                                     \
        memcpy(&total, sum, sizeof total);                              \
        for (const term *at = terms, *end = at + count; at < end; at++) \
            total += *at;                                               \
        memcpy(sum, &total, sizeof total);                              \
    }

void sp_add_one_by_one(sp_summands kind, void *sum, const void *terms, long count) {
    if (kind.bytes == 8)
        SP_ONE_BY_ONE(double, double)
    else if (kind.term_bytes == 8)
        SP_ONE_BY_ONE(float, double)
    else
        SP_ONE_BY_ONE(float, float)
}

static int sp_can_digest(sp_summands kind, const sp_environment *program) {
    return kind.bytes == kind.term_bytes && !sp_traps(program) && sp_has_vectors();
}

/* Otherwise a trial has raised a flag that `program` does not have, which is lowered again: only the true additions may
 * raise it. */
static int sp_has_same_flags(const sp_environment *program) {
    return sp_set_environment(program).flags == program->flags;
}

/* The digest of a whole block, which is quicker than its segments', if it has no tie and fits `sum`. Each failure in a
 * row doubles the blocks that go without a try. */
static int sp_digest_quickly(int bytes, uint64_t sum, const void *terms, long count, const sp_environment *program,
                             sp_digest *digest) {
    static _Thread_local sp_respite respite;
    if (!sp_rounds_to_nearest(program) || respite.left-- > 0)
        return 0;
    sp_format format = sp_format_of(bytes);
    uint64_t binade = sp_binade_of(format, sum);
    sp_dealt_sums dealt = sp_deal_terms(bytes, terms, count, sp_middle_of(format, binade));
    *digest = sp_digest_without_ties(format, binade, dealt.step, count, dealt.against);
    int fits = sp_has_same_flags(program) && !dealt.has_strayed && sp_digest_fits(format, digest, sum);
    respite.left = fits ? 0 : respite.length / 4;
    respite.length = fits ? 0 : stayput_min(2 * respite.length + 1, 32);
    return fits;
}

/* The digests of a block's segments, for sums near `sum`. Zero if making them raised a flag. */
static int sp_digest_segments(int bytes, uint64_t sum, const void *terms, long length, const sp_environment *program,
                              sp_digest *digests) {
    sp_format format = sp_format_of(bytes);
    uint64_t binade = sp_binade_of(format, sum), middle = sp_middle_of(format, binade);
    sp_trial_sums trial;
    if (bytes == 8)
        sp_try_doubles(terms, length, (int64_t)middle, &trial);
    else
        sp_try_floats(terms, length, (int32_t)middle, &trial);
    /* A sum of floats often comes to rest on a power of two, where its terms have become too small to count. */
    int only_grows = 0;
    if (sp_fraction_of(format, sum) < 2) {
        sp_survey survey = sp_survey_of(bytes, terms, SP_SEGMENTS * length);
        only_grows = binade >> format.exponent_bits ? survey.greatest <= 0 : survey.least >= 0;
    }
    for (int k = 0; k < SP_SEGMENTS && bytes == 8; k++)
        digests[k] = sp_digest_of(sp_format_of(8), binade, (uint64_t[]){trial.wide[0][k], trial.wide[1][k]},
                                  (uint64_t[]){trial.wide[2][k] & ~0xffffffffUL, trial.wide[3][k] | 0xffffffffUL},
                                  only_grows);
    for (int k = 0; k < SP_SEGMENTS && bytes == 4; k++)
        digests[k] = sp_digest_of(sp_format_of(4), binade, (uint64_t[]){trial.narrow[0][k], trial.narrow[1][k]},
                                  (uint64_t[]){trial.narrow[2][k], trial.narrow[3][k]}, only_grows);
    return sp_has_same_flags(program);
}

/* Those leave a positive zero as it is. It raises no flag. */
static int sp_are_zeros(int bytes, const void *terms, long count, const sp_environment *program) {
    sp_survey survey = sp_survey_of(bytes, terms, count);
    volatile int are_zeros = survey.least == 0 && survey.greatest == 0 && survey.total == 0;
    return sp_has_same_flags(program) && are_zeros;
}

/* Gives the number of terms that it added, which is a whole number of segments. */
static long sp_add_by_digests(int bytes, void *sum, const void *terms, long length, const sp_environment *program) {
    uint64_t bits = sp_bits_at(bytes, sum);
    sp_digest digests[SP_SEGMENTS];
    int done = 0;
    if (!bits && sp_rounds_to_nearest(program))
        return sp_are_zeros(bytes, terms, SP_SEGMENTS * length, program) * SP_SEGMENTS * length;
    if (!sp_is_normal(sp_format_of(bytes), bits))
        return 0;
    if (sp_digest_quickly(bytes, bits, terms, SP_SEGMENTS * length, program, digests))
        done = SP_SEGMENTS * sp_apply_digest(sp_format_of(bytes), digests, &bits);
    else if (sp_digest_segments(bytes, bits, terms, length, program, digests))
        while (done < SP_SEGMENTS && sp_apply_digest(sp_format_of(bytes), &digests[done], &bits))
            done++;
    sp_put_bits(bytes, sum, bits);
    return done * length;
}

void sp_add_up(sp_summands kind, void *sum, const char *terms, long count, sp_respite *respite) {
    sp_environment program = sp_get_environment();
    for (int can = sp_can_digest(kind, &program); can && count >= SP_SHORTEST_BLOCK;) {
        long most = respite->length > SP_BLOCK / 16 ? SP_BLOCK : 5 * SP_BLOCK / 2, in_vector = kind.bytes == 8 ? 4 : 8;
        long length = stayput_min(count, most) / SP_SEGMENTS & -in_vector, done = stayput_min(respite->left, count);
        if (done) {
            sp_add_one_by_one(kind, sum, terms, done);
            respite->left -= done, program = sp_get_environment();
        } else if ((done = sp_add_by_digests(kind.bytes, sum, terms, length, &program)) == SP_SEGMENTS * length) {
            respite->length /= 2;
        } else {
            respite->left = length + (done < 2 * length ? respite->length : 0);
            if (done < 2 * length)
                respite->length = stayput_min(respite->length + respite->length / 4 + length, SP_LONGEST_RESPITE);
        }
        terms += done * kind.term_bytes, count -= done;
    }
    sp_add_one_by_one(kind, sum, terms, count);
}

double sp_estimate_sum(sp_summands kind, const void *terms, long count) {
    sp_environment program = sp_get_environment();
    volatile double total = sp_can_digest(kind, &program) ? sp_survey_of(kind.bytes, terms, count).total : 0;
    sp_set_environment(&program);
    return total;
}

int sp_is_at_rest(int bytes, uint64_t sum) {
    return bytes == 4 && sp_is_normal(sp_format_of(4), sum) && !sp_fraction_of(sp_format_of(4), sum);
}

static sp_digest sp_digest_block(int bytes, uint64_t guess, const char *terms, const sp_environment *program) {
    sp_digest parts[SP_SEGMENTS];
    if (!sp_is_normal(sp_format_of(bytes), guess))
        return sp_no_digest;
    if (sp_digest_quickly(bytes, guess, terms, SP_BLOCK, program, parts))
        return parts[0];
    if (!sp_digest_segments(bytes, guess, terms, SP_BLOCK / SP_SEGMENTS, program, parts))
        return sp_no_digest;
    for (int k = 1; k < SP_SEGMENTS; k++)
        parts[0] = sp_join_digests(&parts[0], &parts[k]);
    return parts[0];
}

uint64_t sp_digest_from(sp_summands kind, uint64_t guess, const char *terms, long count, sp_digest *digests,
                        int mends) {
    sp_environment program = sp_get_environment();
    sp_format format = sp_format_of(kind.bytes);
    int can = sp_can_digest(kind, &program);
    for (; count >= SP_BLOCK; count -= SP_BLOCK, terms += SP_BLOCK * kind.bytes, digests++) {
        if (!mends || digests->binade != sp_binade_of(format, guess))
            *digests = can ? sp_digest_block(kind.bytes, guess, terms, &program) : sp_no_digest;
        if (can && !sp_apply_digest(format, digests, &guess)) {
            volatile uint64_t next = sp_bits_of(kind.bytes, sp_value_of(kind.bytes, guess) +
                                                sp_survey_of(kind.bytes, terms, SP_BLOCK).total);
            sp_set_environment(&program);
            guess = next;
        }
    }
    return guess;
}

void sp_add_digested(sp_summands kind, void *sum, const char *terms, long count, const sp_digest *digests,
                     sp_respite *respite) {
    for (; count >= SP_BLOCK; count -= SP_BLOCK, terms += SP_BLOCK * kind.term_bytes) {
        uint64_t bits = sp_bits_at(kind.bytes, sum);
        if (sp_apply_digest(sp_format_of(kind.bytes), digests++, &bits))
            sp_put_bits(kind.bytes, sum, bits);
        else
            sp_add_up(kind, sum, terms, SP_BLOCK, respite);
    }
    sp_add_up(kind, sum, terms, count, respite);
}
