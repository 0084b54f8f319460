#include "loops/sifting.h"

#include "core/environment.h"
#include "include/shared_loops.h"
#include "loops/lanes.h"
#include "sums/digests.h"
#include "sums/sums.h"
#include "sums/vectors.h"

#include <stdint.h>
#include <string.h>

typedef struct {
    int bytes, wants_greatest;
    const char *terms;
    long count;
    long kept[SP_MOST_SIFTED], kept_count;
} sp_sieve;

static double sp_candidate(const sp_sieve *sieve, long k) {
    return sieve->bytes == 8 ? ((const double *)sieve->terms)[k] : (double)((const float *)sieve->terms)[k];
}

/* Keeps them in order, and each once. */
static void sp_keep_candidate(sp_sieve *sieve, long k) {
    long at = 0;
    while (at < sieve->kept_count && sieve->kept[at] < k)
        at++;
    if (k < 0 || k >= sieve->count || (at < sieve->kept_count && sieve->kept[at] == k))
        return;
    memmove(sieve->kept + at + 1, sieve->kept + at, (size_t)(sieve->kept_count++ - at) * sizeof *sieve->kept);
    sieve->kept[at] = k;
}

static sp_survey sp_survey_candidates(const sp_sieve *sieve, long first, long end) {
    sp_survey survey = {__builtin_inf(), -__builtin_inf(), 0};
    if (sp_has_vectors())
        return sp_survey_of(sieve->bytes, sieve->terms + first * sieve->bytes, end - first);
    for (long k = first; k < end; k++) {
        double x = sp_candidate(sieve, k);
        survey.least = x < survey.least ? x : survey.least;
        survey.greatest = x > survey.greatest ? x : survey.greatest;
        survey.total += x;
    }
    return survey;
}

/* Keeps the first and the last extreme from `first` on, and says whether a NaN may be among those candidates. Each
 * strip is surveyed in vectors, and only the best ones are searched. */
static int sp_keep_extremes(sp_sieve *sieve, long first, int wants_place) {
    long strip = wants_place ? 256 : sieve->count, strips[2] = {-1, -1};
    double best = 0, total = 0;
    for (long at = first; at < sieve->count; at += strip) {
        sp_survey survey = sp_survey_candidates(sieve, at, stayput_min(at + strip, sieve->count));
        double extreme = sieve->wants_greatest ? survey.greatest : survey.least;
        if (survey.least <= survey.greatest &&
            (strips[0] < 0 || (sieve->wants_greatest ? extreme > best : extreme < best)))
            best = extreme, strips[0] = at;
        strips[1] = survey.least <= survey.greatest && extreme == best ? at : strips[1];
        total += survey.total;
    }
    /* Equal normal numbers have equal bits, so the extreme may as well take the first candidate's place. */
    uint64_t bits = sp_bits_of(sieve->bytes, best);
    if (!wants_place && sp_is_normal(sp_format_of(sieve->bytes), bits) && total == total) {
        sp_put_bits(sieve->bytes, (char *)sieve->terms, bits);
        return 0;
    }
    for (int is_last = 0; is_last < 2 && strips[0] >= 0; is_last++) {
        long k = is_last ? stayput_min(strips[1] + strip, sieve->count) - 1 : strips[0];
        while (sp_candidate(sieve, k) != best)
            k += is_last ? -1 : 1;
        sp_keep_candidate(sieve, k);
    }
    return total != total;
}

/* The last NaN, or the last one that signals. Gives -1 without one. */
static long sp_last_not_a_number(const sp_sieve *sieve, int signals) {
    sp_format format = sp_format_of(sieve->bytes);
    for (long k = sieve->count; k-- > 0;) {
        uint64_t bits = sp_bits_at(sieve->bytes, sieve->terms + k * sieve->bytes);
        uint64_t top = (1UL << format.exponent_bits) - 1;
        long fraction = sp_fraction_of(format, bits);
        if ((sp_binade_of(format, bits) & top) == top && fraction &&
            !(signals && fraction >> (format.fraction_bits - 1)))
            return k;
    }
    return -1;
}

void sp_sift(const stayput_lane *rows, sp_lane *lanes, int followers) {
    sp_sieve sieve = {rows->bytes, rows->purpose == STAYPUT_HIGHEST, lanes->open.at, lanes->open.count, {0}, 1};
    if (sieve.count <= SP_MOST_SIFTED)
        return;
    sp_environment program = sp_set_aside();
    for (int signals = 0, has_more = sp_keep_extremes(&sieve, 0, followers); signals < 2 && has_more; signals++) {
        long last = sp_last_not_a_number(&sieve, signals);
        sp_keep_candidate(&sieve, last);
        if ((has_more = last >= 0))
            sp_keep_extremes(&sieve, last + 1, 1);
    }
    if (sp_set_environment(&program).flags & ~program.flags & SP_SUBNORMAL_OPERAND)
        program.flags |= SP_SUBNORMAL_OPERAND, sp_set_environment(&program);
    for (int k = 0; k <= followers; k++)
        for (long n = 0, bytes = rows[k].bytes; n < sieve.kept_count; n++)
            memmove((char *)lanes[k].open.at + n * bytes, (char *)lanes[k].open.at + sieve.kept[n] * bytes,
                    (size_t)bytes);
    lanes->open.count = sieve.kept_count;
}

void sp_regroup(const stayput_lane *row, stayput_buffer *terms) {
    sp_environment program = sp_get_environment();
    if (terms->count < 2)
        return;
    if (sp_has_vectors() && !sp_traps(&program)) {
        double total = sp_survey_of(row->bytes, terms->at, terms->count).total;
        sp_put_bits(row->bytes, terms->at, sp_bits_of(row->bytes, total));
    } else {
        sp_summands kind = {row->bytes, row->bytes};
        sp_add_one_by_one(kind, terms->at, (char *)terms->at + row->bytes, terms->count - 1);
    }
    terms->count = 1;
}
