/* Evaluates an inspector's expressions over ranges of integers, and remembers the memory that it read. */
#ifndef SP_LOOPS_RANGES_H
#define SP_LOOPS_RANGES_H

#include "core/linkage.h"
#include "include/shared_loops.h"

#include <stdint.h>

/* An end at STAYPUT_FAR is no end at all. */
typedef struct {
    long lo, hi;
} sp_range;

__extension__ typedef __int128 sp_wide;

SP_STATE const sp_range sp_anything = {-STAYPUT_FAR, STAYPUT_FAR};

/* Bytes that the inspector read, within one page. */
typedef struct {
    const char *first;
    int bytes;
    int is_doubtful;     /* the program may not read them */
    const char *copy;    /* in a recollection */
    /* The first reading from this one on that can be written without ending the recollection's epoch. */
    size_t next_exposed;
} sp_reading;

/* Each page is a multiple of this. */
enum { SP_LEAST_PAGE = 4096, SP_REMEMBERED_PAGES = 64, SP_LONGEST_TABLE = 8 << 20 };

typedef struct {
    sp_range value;
    long stamp;   /* when it was computed */
    long reading; /* of a load: one more than the number of the reading that it last added to */
    sp_range scanned; /* of a load whose value is that of many elements: their addresses; otherwise zeros */
} sp_memo;

typedef struct {
    const stayput_shared_loop *plan;
    const long *inputs;
    int scratch_count; /* of the plan, which an unloaded library takes with it */
    sp_memo *memos;
    sp_range *counters, *carried;
    long *changed; /* for each nest, when its counter last did */
    long *steps;   /* for each nest: how far apart the values in its counter's range are */
    int has_negative_remainder; /* of something that varies, whose sign may change */
    long clock, began;
    long fuel;  /* the operations that are left. Running out of memory uses them up */
    int doubts; /* the conditions around the current step that may or may not hold */
    int is_fine, scans; /* see STAYPUT_EACH_IF_FINE, and sp_load */
    int is_tracing;     /* footprints, for which any dense set of elements is worth a scan */
    sp_reading *readings;
    size_t reading_count, reading_room;
    uintptr_t readable[SP_REMEMBERED_PAGES];
} sp_inspector;

/* What some result rests on: the memory that an inspector read for it. It is freed by freeing `readings`. */
typedef struct {
    sp_reading *readings;
    size_t count;
    long epoch;
} sp_recollection;

/* Only arrays that live on ranks can be watched. */
SP_STATE long sp_epoch = 1;
SP_STATE _Thread_local void (*sp_watch)(sp_recollection *recollection);

SP_INTERNAL int sp_is_point(sp_range range);
SP_INTERNAL int sp_is_bounded(sp_range range);
SP_INTERNAL int sp_is_true(sp_range range);
SP_INTERNAL int sp_is_false(sp_range range);
SP_INTERNAL sp_range sp_either(sp_range a, sp_range b);

/* For a node from STAYPUT_ADD to STAYPUT_WRAP, whose operands lie in these ranges. */
SP_INTERNAL sp_range sp_operate(const stayput_node *node, sp_range a, sp_range b);

/* Of so many bytes, with a sign. */
static inline long sp_integer_at(const char *at, long bytes) {
    return bytes == 8   ? *(const volatile int64_t *)at
           : bytes == 4 ? *(const volatile int32_t *)at
           : bytes == 2 ? *(const volatile int16_t *)at
                        : *(const volatile int8_t *)at;
}

/* A power of two that divides the difference of any two values of a node; zero if it has only one. */
SP_INTERNAL unsigned long sp_step_of(sp_inspector *inspector, int number);

/* Makes room for one more item, or uses up the fuel. */
SP_INTERNAL int sp_can_append(sp_inspector *inspector, void *list, size_t count, size_t *room, size_t size);

/* Whether a node's value is known to be the start of a block from malloc. That counts as a reading. */
SP_INTERNAL int sp_is_block(sp_inspector *inspector, int node, long address);

SP_INTERNAL void sp_forget_readings(sp_inspector *inspector);

/* About what sp_still_holds would take for its readings. */
SP_INTERNAL double sp_cycles_to_compare(const sp_inspector *inspector);

/* Gives the memory that it takes, or zero if there is none. */
SP_INTERNAL long sp_recollect(sp_recollection *to, const sp_inspector *inspector);

SP_INTERNAL int sp_still_holds(sp_recollection *recollection);
SP_INTERNAL sp_range sp_evaluate_in_doubt(sp_inspector *inspector, int number);
SP_INTERNAL sp_range sp_compute(sp_inspector *inspector, const stayput_node *node, sp_memo *memo);
SP_INTERNAL void sp_set_counter(sp_inspector *inspector, int nest, sp_range range);

/* Zero without memory. It is freed by freeing `memos` and `readings`. */
SP_INTERNAL int sp_make_inspector(sp_inspector *inspector, const stayput_shared_loop *plan);

SP_INTERNAL void sp_reset_inspector(sp_inspector *inspector, const stayput_shared_loop *plan, const long *inputs);

static inline sp_range sp_between(sp_wide lo, sp_wide hi) {
    if (lo >= STAYPUT_FAR || hi <= -STAYPUT_FAR)
        return sp_anything;
    return (sp_range){lo < -STAYPUT_FAR ? -STAYPUT_FAR : (long)lo, hi > STAYPUT_FAR ? STAYPUT_FAR : (long)hi};
}

static inline sp_range sp_sum(sp_range a, sp_range b) {
    return sp_between(a.lo == -STAYPUT_FAR || b.lo == -STAYPUT_FAR ? -STAYPUT_FAR : a.lo + b.lo,
                      a.hi == STAYPUT_FAR || b.hi == STAYPUT_FAR ? STAYPUT_FAR : a.hi + b.hi);
}

static inline sp_range sp_product(sp_range a, sp_range b) {
    long point;
    if (sp_is_point(a) && sp_is_point(b) && !__builtin_mul_overflow(a.lo, b.lo, &point) &&
        point > -STAYPUT_FAR && point < STAYPUT_FAR)
        return (sp_range){point, point};
    sp_wide corners[] = {(sp_wide)a.lo * b.hi, (sp_wide)a.hi * b.lo, (sp_wide)a.hi * b.hi};
    sp_wide lo = (sp_wide)a.lo * b.lo;
    sp_wide hi = lo;
    for (int k = 0; k < 3; k++)
        lo = corners[k] < lo ? corners[k] : lo, hi = corners[k] > hi ? corners[k] : hi;
    return lo > -STAYPUT_FAR && hi < STAYPUT_FAR ? sp_between(lo, hi) : sp_anything; /* it may have wrapped around */
}

static inline __attribute__((always_inline)) sp_range sp_evaluate(sp_inspector *inspector, int number) {
    const stayput_node *node = &inspector->plan->nodes[number];
    sp_memo *memo = &inspector->memos[number];
    if (memo->stamp < (node->nest < 0 ? inspector->began : inspector->changed[node->nest])) {
        inspector->fuel -= node->op != STAYPUT_CONSTANT;
        memo->value = sp_compute(inspector, node, memo);
        memo->stamp = inspector->clock;
    }
    return memo->value;
}

#endif
