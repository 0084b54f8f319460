#include "sums/terms.h"

#include "core/environment.h"
#include "include/stayput.h"
#include "sums/digests.h"
#include "sums/sums.h"

#include <stdatomic.h>
#include <string.h>

sp_summands sp_kind_of_terms(const stayput_terms *terms) { return (sp_summands){terms->bytes, terms->term_bytes}; }

static inline long sp_keep_taken(char *to, const char *from, const unsigned char *taken, long count, long size) {
    long kept = 0;
    for (long k = 0; k < count; kept += taken[k++])
        memmove(to + kept * size, from + k * size, (size_t)size);
    return kept;
}

STAYPUT_API void stayput_list_terms(stayput_terms *terms, void *total, void *first, const unsigned char *taken,
                                    long count) {
    if (!terms->first)
        terms->total = total, terms->first = first;
    char *end = terms->first + terms->count * terms->term_bytes;
    if (taken)
        count = terms->term_bytes == 8 ? sp_keep_taken(end, first, taken, count, 8)
                                       : sp_keep_taken(end, first, taken, count, 4);
    else if (end != first)
        memmove(end, first, (size_t)(count * terms->term_bytes));
    terms->count += count;
}

STAYPUT_API void stayput_add_terms(const stayput_terms *terms) {
    if (terms->count)
        sp_add_up(sp_kind_of_terms(terms), terms->total, terms->first, terms->count, &(sp_respite){0});
}

enum { SP_MOST_BLOCKS_AHEAD = 256, SP_SAMPLED_TERMS = 256 };

/* Makes digests as if each tile since the last that was added came to as much as this one. Gives the terms that they
 * cover. */
static long sp_digest_tile(const stayput_terms *terms, const stayput_running *running, const stayput_tile *tile,
                           sp_digest *digests) {
    long added = running->tile, count = stayput_min(terms->count, SP_MOST_BLOCKS_AHEAD * SP_BLOCK);
    if (!added || added == tile->number - 1 || running->hovers || count < SP_BLOCK)
        return 0;
    sp_environment program = sp_set_aside();
    volatile double sample = sp_estimate_sum(sp_kind_of_terms(terms), terms->first, SP_SAMPLED_TERMS);
    volatile double pending = sample / SP_SAMPLED_TERMS * (double)terms->count * (double)(tile->number - 1 - added);
    sp_set_environment(&program);
    sp_digest_ahead(sp_kind_of_terms(terms), running->bits, pending, terms->first, count, digests);
    return count;
}

STAYPUT_API void stayput_add_in_turn(const stayput_terms *terms, stayput_running *running, const stayput_tiles *tiles,
                                     const stayput_tile *tile, long which) {
    sp_digest digests[SP_MOST_BLOCKS_AHEAD];
    sp_summands kind = sp_kind_of_terms(terms);
    long digested = sp_digest_tile(terms, running, tile, digests);
    stayput_wait(tiles, tile, which);
    if (terms->count) {
        sp_respite respite = {running->respite[0], running->respite[1]};
        sp_add_digested(kind, terms->total, terms->first, digested, digests, &respite);
        sp_add_up(kind, terms->total, terms->first + digested * kind.term_bytes, terms->count - digested, &respite);
        running->respite[0] = respite.left, running->respite[1] = respite.length;
        atomic_store_explicit(&running->hovers, respite.left > SP_BLOCK, memory_order_relaxed);
        atomic_store_explicit(&running->bits, sp_bits_at(kind.bytes, terms->total), memory_order_relaxed);
        atomic_store_explicit(&running->tile, tile->number, memory_order_relaxed);
    }
    stayput_post(tiles, tile, which);
}
