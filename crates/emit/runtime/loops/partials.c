#include "loops/partials.h"

#include "include/shared_loops.h"
#include "loops/chunks.h"
#include "loops/gathering.h"
#include "loops/ranges.h"
#include "sums/sums.h"

#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

sp_partial *sp_partials_of(const sp_shared_call *call, int reduction) {
    return call->partials + reduction * (call->chunks + 1);
}

STAYPUT_API void stayput_loop_start(void *loop, int reduction, const void *value) {
    const sp_shared_call *call = loop;
    memcpy(sp_partials_of(call, reduction), value, (size_t)call->plan->reductions[reduction].bytes);
}

STAYPUT_API void stayput_loop_partial(int reduction, const void *value) {
    size_t bytes = (size_t)sp_me.call->plan->reductions[reduction].bytes;
    memcpy(sp_partials_of(sp_me.call, reduction) + 1 + sp_current_chunk(), value, bytes);
}

STAYPUT_API void stayput_loop_aim(void *loop, int lane, void *sum) {
    sp_gathering *gathering = &((sp_shared_call *)loop)->gathering;
    gathering->totals[lane].at = sum;
    gathering->totals[lane].first = sp_bits_at(gathering->plan->lanes[lane].sum_bytes, sum);
    atomic_init(&gathering->totals[lane].seen, gathering->totals[lane].first);
}

STAYPUT_API stayput_buffer *stayput_loop_gathered(void *loop, int lane) {
    sp_gathering *gathering = &((sp_shared_call *)loop)->gathering;
    sp_finish_gathering(gathering);
    return &gathering->totals[lane].result;
}

#define SP_AS(type, partial) (*(type *)memcpy(&(type){0}, partial, sizeof(type)))

static sp_wide sp_integer_of(const stayput_reduction *reduction, const sp_partial *value) {
    int bits = 8 * reduction->bytes;
    long number = bits == 64   ? SP_AS(int64_t, value)
                  : bits == 32 ? SP_AS(int32_t, value)
                  : bits == 16 ? SP_AS(int16_t, value)
                               : SP_AS(int8_t, value);
    return number + (reduction->kind == 'u' && number < 0 ? (sp_wide)1 << bits : 0);
}

static void sp_set_integer(const stayput_reduction *reduction, sp_partial *value, uint64_t number) {
    const void *narrowed = reduction->bytes == 8   ? (void *)&number
                           : reduction->bytes == 4 ? (void *)&(uint32_t){(uint32_t)number}
                           : reduction->bytes == 2 ? (void *)&(uint16_t){(uint16_t)number}
                                                   : (void *)&(uint8_t){(uint8_t)number};
    memcpy(value, narrowed, (size_t)reduction->bytes);
}

/* In the value's own type, so that the program's flush-to-zero applies as it does in the loop. It raises no
 * exception. */
static int sp_is_below(const stayput_reduction *reduction, const sp_partial *a, const sp_partial *b) {
    if (reduction->kind != 'f')
        return sp_integer_of(reduction, a) < sp_integer_of(reduction, b);
    if (reduction->bytes == 4)
        return isless(SP_AS(float, a), SP_AS(float, b));
    return isless(SP_AS(double, a), SP_AS(double, b));
}

/* By its bits, which no flag of the compiler's changes. */
static int sp_is_not_a_number(const stayput_reduction *reduction, const sp_partial *value) {
    if (reduction->kind != 'f')
        return 0;
    if (reduction->bytes == 4)
        return SP_AS(uint32_t, value) << 1 > 0xff000000U;
    return SP_AS(uint64_t, value) << 1 > 0xffeUL << 52;
}

void sp_step_induction(const stayput_reduction *reduction, sp_partial *value, long growth, long distance) {
    sp_set_integer(reduction, value, (uint64_t)sp_integer_of(reduction, value) + (uint64_t)growth * (uint64_t)distance);
}

sp_partial sp_seed_of(const sp_shared_call *call, int reduction) {
    const stayput_reduction *row = &call->plan->reductions[reduction];
    const sp_partial *before = sp_partials_of(call, reduction);
    const sp_chunking *cut = call->verdict->cuts;
    uint64_t sign = row->reducer == STAYPUT_FMAX ? 1UL << (8 * row->bytes - 1) : 0;
    sp_partial seed = *before;
    if (row->reducer == STAYPUT_SUM)
        sp_set_integer(row, &seed, 0);
    else if (row->reducer == STAYPUT_INDUCTION)
        sp_step_induction(row, &seed, call->verdict->growths[reduction], sp_me.row * cut->size * cut->step);
    else if (row->takes_later && !sp_is_not_a_number(row, before))
        sp_set_integer(row, &seed, sign | (row->bytes == 4 ? 0xffUL << 23 : 0x7ffUL << 52)); /* an infinity */
    return seed;
}

STAYPUT_API void stayput_loop_seed(int reduction, void *value) {
    sp_partial seed = sp_seed_of(sp_me.call, reduction);
    memcpy(value, &seed, (size_t)sp_me.call->plan->reductions[reduction].bytes);
}

static int sp_replaces(const stayput_reduction *reduction, const sp_partial *piece, const sp_partial *combined) {
    int takes_least = reduction->reducer == STAYPUT_LEAST || reduction->reducer == STAYPUT_FMIN;
    const sp_partial *low = takes_least ? piece : combined, *high = takes_least ? combined : piece;
    if ((reduction->reducer == STAYPUT_FMIN || reduction->reducer == STAYPUT_FMAX) &&
        sp_is_not_a_number(reduction, combined))
        return 1;
    if (reduction->takes_later)
        return !sp_is_not_a_number(reduction, piece) && !sp_is_below(reduction, high, low);
    return sp_is_below(reduction, low, high);
}

void sp_join_partials(const stayput_reduction *reduction, const sp_partial *before, sp_partial *combined,
                      const sp_partial *next) {
    if (reduction->reducer == STAYPUT_SUM)
        sp_set_integer(reduction, combined,
                       (uint64_t)(sp_integer_of(reduction, combined) + sp_integer_of(reduction, next)));
    else if (reduction->reducer == STAYPUT_INDUCTION)
        *combined = *next;
    else if (reduction->reducer == STAYPUT_FLAG ? memcmp(next, before, (size_t)reduction->bytes)
                                                : sp_replaces(reduction, next, combined))
        *combined = *next;
}

sp_partial sp_combined(const sp_shared_call *call, int reduction, sp_partial combined) {
    const sp_partial *before = sp_partials_of(call, reduction);
    for (const sp_partial *piece = before + 1; piece <= before + call->chunks; piece++)
        sp_join_partials(&call->plan->reductions[reduction], before, &combined, piece);
    return combined;
}

STAYPUT_API int stayput_loop_result(void *loop, int reduction, void *value) {
    const sp_shared_call *call = loop;
    size_t bytes = (size_t)call->plan->reductions[reduction].bytes;
    sp_partial combined = sp_combined(call, reduction, *sp_partials_of(call, reduction));
    return !!memcmp(memcpy(value, &combined, bytes), sp_partials_of(call, reduction), bytes);
}
