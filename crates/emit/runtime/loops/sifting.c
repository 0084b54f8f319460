#include "loops/sifting.h"

#include "core/environment.h"
#include "include/shared_loops.h"
#include "loops/lanes.h"
#include "sums/digests.h"
#include "sums/sums.h"
#include "sums/vectors.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int bytes, wants_greatest;
    const char *terms;
    long count;
    long kept[SP_MOST_SIFTED], kept_count;
} sp_sieve;

static double sp_candidate(const sp_sieve *own, long k) {
    return own->bytes == 8 ? ((const double *)own->terms)[k] : (double)((const float *)own->terms)[k];
}

/* Keeps them in order, and each once. */
static void sp_keep_candidate(sp_sieve *own, long k) {
    long at = 0;
    while (at < own->kept_count && own->kept[at] < k)
        at++;
    if (k < 0 || k >= own->count || (at < own->kept_count && own->kept[at] == k))
        return;
    memmove(own->kept + at + 1, own->kept + at, (size_t)(own->kept_count++ - at) * sizeof *own->kept);
    own->kept[at] = k;
}

static sp_survey sp_survey_candidates(const sp_sieve *own, long first, long end) {
    sp_survey all = {__builtin_inf(), -__builtin_inf(), 0};
    if (sp_has_vectors())
        return sp_survey_of(own->bytes, own->terms + first * own->bytes, end - first);
    for (long k = first; k < end; k++) {
        double x = sp_candidate(own, k);
        all = (sp_survey){x < all.least ? x : all.least, x > all.greatest ? x : all.greatest, all.total + x};
    }
    return all;
}

/* Keeps the first and the last extreme from `first` on, and says whether a NaN may be among those candidates. Each strip
 * is surveyed in vectors, and only the best ones are searched. */
static int sp_keep_extremes(sp_sieve *own, long first, int wants_place) {
    long strip = wants_place ? 256 : own->count, strips[2] = {-1, -1};
    double best = 0, total = 0;
    for (long at = first; at < own->count; at += strip) {
        sp_survey all = sp_survey_candidates(own, at, stayput_min(at + strip, own->count));
        double extreme = own->wants_greatest ? all.greatest : all.least;
        if (all.least <= all.greatest && (strips[0] < 0 || (own->wants_greatest ? extreme > best : extreme < best)))
            best = extreme, strips[0] = at;
        strips[1] = all.least <= all.greatest && extreme == best ? at : strips[1];
        total += all.total;
    }
    /* Equal normal numbers have equal bits, so the extreme may as well take the first candidate's place. */
    uint64_t bits = sp_bits_of(own->bytes, best);
    if (!wants_place && sp_is_normal(sp_format_of(own->bytes), bits) && total == total) {
        sp_put_bits(own->bytes, (char *)own->terms, bits);
        return 0;
    }
    for (int is_last = 0; is_last < 2 && strips[0] >= 0; is_last++) {
        long k = is_last ? stayput_min(strips[1] + strip, own->count) - 1 : strips[0];
        while (sp_candidate(own, k) != best)
            k += is_last ? -1 : 1;
        sp_keep_candidate(own, k);
    }
    return total != total;
}

/* The last NaN, or the last one that signals. Gives -1 without one. */
static long sp_last_not_a_number(const sp_sieve *own, int signals) {
    sp_format format = sp_format_of(own->bytes);
    for (long k = own->count; k-- > 0;) {
        uint64_t bits = sp_bits_at(own->bytes, own->terms + k * own->bytes), top = (1UL << format.exponent_bits) - 1;
        long fraction = sp_fraction_of(format, bits);
        if ((sp_binade_of(format, bits) & top) == top && fraction && !(signals && fraction >> (format.fraction_bits - 1)))
            return k;
    }
    return -1;
}

void sp_sift(const stayput_lane *rows, sp_lane *lanes, int followers) {
    sp_sieve own = {rows->bytes, rows->purpose == STAYPUT_HIGHEST, lanes->open.at, lanes->open.count, {0}, 1};
    if (own.count <= SP_MOST_SIFTED)
        return;
    sp_environment program = sp_set_aside();
    for (int signals = 0, has_more = sp_keep_extremes(&own, 0, followers); signals < 2 && has_more; signals++) {
        long last = sp_last_not_a_number(&own, signals);
        sp_keep_candidate(&own, last);
        if ((has_more = last >= 0))
            sp_keep_extremes(&own, last + 1, 1);
    }
    program.flags |= sp_get_environment().flags & SP_SUBNORMAL_OPERAND;
    sp_set_environment(&program);
    for (int k = 0; k <= followers; k++)
        for (long n = 0, bytes = rows[k].bytes; n < own.kept_count; n++)
            memmove((char *)lanes[k].open.at + n * bytes, (char *)lanes[k].open.at + own.kept[n] * bytes, (size_t)bytes);
    lanes->open.count = own.kept_count;
}

void sp_regroup(const stayput_lane *row, stayput_buffer *terms) {
    sp_environment program = sp_get_environment();
    if (terms->count < 2)
        return;
    if (sp_has_vectors() && !sp_traps(&program)) {
        sp_put_bits(row->bytes, terms->at, sp_bits_of(row->bytes, sp_survey_of(row->bytes, terms->at, terms->count).total));
    } else {
        sp_add_one_by_one((sp_summands){row->bytes, row->bytes}, terms->at, (char *)terms->at + row->bytes, terms->count - 1);
    }
    terms->count = 1;
}
