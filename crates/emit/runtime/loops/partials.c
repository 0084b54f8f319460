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

sp_partial *sp_partials_of(const sp_shared_call *call, int reduction) { return call->partials + reduction * (call->chunks + 1); }

STAYPUT_API void stayput_loop_start(void *loop, int reduction, const void *value) {
    const sp_shared_call *call = loop;
    memcpy(sp_partials_of(call, reduction), value, (size_t)call->plan->reductions[reduction].bytes);
}

STAYPUT_API void stayput_loop_partial(int reduction, const void *value) {
    memcpy(sp_partials_of(sp_me.call, reduction) + 1 + sp_own_chunk(), value, (size_t)sp_me.call->plan->reductions[reduction].bytes);
}

STAYPUT_API void stayput_loop_aim(void *loop, int lane, void *sum) {
    sp_gathering *all = &((sp_shared_call *)loop)->gathering;
    all->totals[lane].at = sum;
    atomic_init(&all->totals[lane].seen, all->totals[lane].first = sp_bits_at(all->plan->lanes[lane].sum_bytes, sum));
}

STAYPUT_API stayput_buffer *stayput_loop_gathered(void *loop, int lane) {
    sp_gathering *all = &((sp_shared_call *)loop)->gathering;
    sp_finish_gathering(all);
    return &all->totals[lane].result;
}

#define SP_AS(type, partial) (*(type *)memcpy(&(type){0}, partial, sizeof(type)))

static sp_wide sp_integer_of(const stayput_reduction *own, const sp_partial *value) {
    int bits = 8 * own->bytes;
    long number = bits == 64 ? SP_AS(int64_t, value) : bits == 32 ? SP_AS(int32_t, value) : bits == 16 ? SP_AS(int16_t, value) : SP_AS(int8_t, value);
    return number + (own->kind == 'u' && number < 0 ? (sp_wide)1 << bits : 0);
}

static void sp_set_integer(const stayput_reduction *own, sp_partial *value, uint64_t number) {
    memcpy(value, own->bytes == 8 ? (void *)&number : own->bytes == 4 ? (void *)&(uint32_t){(uint32_t)number}
                : own->bytes == 2 ? (void *)&(uint16_t){(uint16_t)number} : (void *)&(uint8_t){(uint8_t)number}, (size_t)own->bytes);
}

/* In the value's own type, so that the program's flush-to-zero applies as it does in the loop. It raises no exception. */
static int sp_is_below(const stayput_reduction *own, const sp_partial *a, const sp_partial *b) {
    if (own->kind != 'f')
        return sp_integer_of(own, a) < sp_integer_of(own, b);
    return own->bytes == 4 ? isless(SP_AS(float, a), SP_AS(float, b)) : isless(SP_AS(double, a), SP_AS(double, b));
}

/* By its bits, which no flag of the compiler's changes. */
static int sp_is_not_a_number(const stayput_reduction *own, const sp_partial *value) {
    return own->kind == 'f' && (own->bytes == 4 ? SP_AS(uint32_t, value) << 1 > 0xff000000U : SP_AS(uint64_t, value) << 1 > 0xffeUL << 52);
}

sp_partial sp_seed_of(const sp_shared_call *call, int reduction) {
    const stayput_reduction *own = &call->plan->reductions[reduction];
    const sp_partial *before = sp_partials_of(call, reduction);
    uint64_t sign = own->reducer == STAYPUT_FMAX ? 1UL << (8 * own->bytes - 1) : 0;
    sp_partial seed = *before;
    if (own->reducer == STAYPUT_SUM)
        sp_set_integer(own, &seed, 0);
    else if (own->takes_later && !sp_is_not_a_number(own, before))
        sp_set_integer(own, &seed, sign | (own->bytes == 4 ? 0xffUL << 23 : 0x7ffUL << 52)); /* an infinity */
    return seed;
}

STAYPUT_API void stayput_loop_seed(int reduction, void *value) {
    sp_partial seed = sp_seed_of(sp_me.call, reduction);
    memcpy(value, &seed, (size_t)sp_me.call->plan->reductions[reduction].bytes);
}

static int sp_replaces(const stayput_reduction *own, const sp_partial *piece, const sp_partial *all) {
    int takes_least = own->reducer == STAYPUT_LEAST || own->reducer == STAYPUT_FMIN;
    const sp_partial *low = takes_least ? piece : all, *high = takes_least ? all : piece;
    if ((own->reducer == STAYPUT_FMIN || own->reducer == STAYPUT_FMAX) && sp_is_not_a_number(own, all))
        return 1;
    return own->takes_later ? !sp_is_not_a_number(own, piece) && !sp_is_below(own, high, low) : sp_is_below(own, low, high);
}

void sp_join_partials(const stayput_reduction *reduction, const sp_partial *before, sp_partial *all, const sp_partial *next) {
    if (reduction->reducer == STAYPUT_SUM)
        sp_set_integer(reduction, all, (uint64_t)(sp_integer_of(reduction, all) + sp_integer_of(reduction, next)));
    else if (reduction->reducer == STAYPUT_FLAG ? memcmp(next, before, (size_t)reduction->bytes) : sp_replaces(reduction, next, all))
        *all = *next;
}

sp_partial sp_combined(const sp_shared_call *call, int reduction, sp_partial all) {
    const sp_partial *before = sp_partials_of(call, reduction);
    for (const sp_partial *piece = before + 1; piece <= before + call->chunks; piece++)
        sp_join_partials(&call->plan->reductions[reduction], before, &all, piece);
    return all;
}

STAYPUT_API int stayput_loop_result(void *loop, int reduction, void *value) {
    const sp_shared_call *call = loop;
    size_t bytes = (size_t)call->plan->reductions[reduction].bytes;
    sp_partial all = sp_combined(call, reduction, *sp_partials_of(call, reduction));
    return !!memcmp(memcpy(value, &all, bytes), sp_partials_of(call, reduction), bytes);
}
