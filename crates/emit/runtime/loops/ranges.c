#include "loops/ranges.h"

#include "include/shared_loops.h"
#include "loops/blocks.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int sp_is_point(sp_range range) { return range.lo == range.hi; }

int sp_is_bounded(sp_range range) { return range.lo > -STAYPUT_FAR && range.hi < STAYPUT_FAR; }

int sp_is_true(sp_range range) { return range.lo > 0 || range.hi < 0; }

int sp_is_false(sp_range range) { return !range.lo && !range.hi; }

sp_range sp_either(sp_range a, sp_range b) { return (sp_range){stayput_min(a.lo, b.lo), stayput_max(a.hi, b.hi)}; }

static sp_range sp_quotient(sp_range a, sp_range b) {
    if (!sp_is_true(b) || !sp_is_bounded(a) || !sp_is_bounded(b))
        return sp_anything;
    sp_range low = {a.lo / b.lo, a.lo / b.hi}, high = {a.hi / b.lo, a.hi / b.hi};
    return (sp_range){stayput_min(stayput_min(low.lo, low.hi), stayput_min(high.lo, high.hi)),
                      stayput_max(stayput_max(low.lo, low.hi), stayput_max(high.lo, high.hi))};
}

static sp_range sp_remainder(sp_range a, sp_range b) {
    if (!sp_is_bounded(b) || sp_is_false(b))
        return sp_anything;
    if (sp_is_point(b) && sp_is_bounded(a) && a.lo / b.lo == a.hi / b.lo)
        return (sp_range){a.lo % b.lo, a.hi % b.lo};
    long most = stayput_max(labs(b.lo), labs(b.hi)) - 1;
    return (sp_range){a.lo < 0 ? -most : 0, a.hi > 0 ? most : 0};
}

static sp_range sp_bitwise(int op, sp_range a, sp_range b) {
    if (sp_is_point(a) && sp_is_point(b)) {
        long bits = op == STAYPUT_AND ? a.lo & b.lo : op == STAYPUT_OR ? a.lo | b.lo : a.lo ^ b.lo;
        return sp_between(bits, bits);
    }
    if (op == STAYPUT_AND && sp_is_point(a))
        return sp_bitwise(op, b, a);
    int is_low_mask = op == STAYPUT_AND && sp_is_point(b) && b.lo >= 0 && !(b.lo & (b.lo + 1));
    if (is_low_mask && sp_is_bounded(a) && (a.lo | b.lo) == (a.hi | b.lo))
        return (sp_range){a.lo & b.lo, a.hi & b.lo};
    if (op == STAYPUT_AND && (a.lo >= 0 || b.lo >= 0))
        return (sp_range){0, stayput_min(a.lo >= 0 ? a.hi : STAYPUT_FAR, b.lo >= 0 ? b.hi : STAYPUT_FAR)};
    if (a.lo < 0 || b.lo < 0)
        return sp_anything;
    return (sp_range){op == STAYPUT_OR ? stayput_max(a.lo, b.lo) : 0, sp_sum(a, b).hi};
}

static sp_range sp_apply(int op, sp_range a, sp_range b) {
    switch (op) {
    case STAYPUT_ADD:
        return sp_sum(a, b);
    case STAYPUT_MULTIPLY:
        return sp_product(a, b);
    case STAYPUT_DIVIDE:
        return sp_quotient(a, b);
    case STAYPUT_REMAINDER:
        return sp_remainder(a, b);
    case STAYPUT_MINIMUM:
        return (sp_range){stayput_min(a.lo, b.lo), stayput_min(a.hi, b.hi)};
    case STAYPUT_MAXIMUM:
        return (sp_range){stayput_max(a.lo, b.lo), stayput_max(a.hi, b.hi)};
    case STAYPUT_SHIFT_LEFT:
        return b.lo < 0 || b.hi > 57 ? sp_anything : sp_product(a, (sp_range){1L << b.lo, 1L << b.hi});
    case STAYPUT_SHIFT_RIGHT:
        if (b.lo < 0 || b.hi > 63 || !sp_is_bounded(a))
            return sp_anything;
        return (sp_range){stayput_min(a.lo >> b.lo, a.lo >> b.hi), stayput_max(a.hi >> b.lo, a.hi >> b.hi)};
    case STAYPUT_LESS:
        return (sp_range){a.hi < b.lo, a.lo < b.hi};
    case STAYPUT_EQUAL:
        return (sp_range){sp_is_point(a) && sp_is_point(b) && a.lo == b.lo, a.lo <= b.hi && b.lo <= a.hi};
    case STAYPUT_EXCEPT:
        return sp_is_point(a) || !sp_is_point(b) ? a : (sp_range){a.lo + (a.lo == b.lo), a.hi - (a.hi == b.lo)};
    default:
        return sp_bitwise(op, a, b);
    }
}

static sp_range sp_wrapped(sp_range value, long bits, int is_signed) {
    if (bits > 57)
        return is_signed || (value.lo >= 0 && sp_is_bounded(value)) ? value : (sp_range){0, STAYPUT_FAR};
    long least = is_signed ? -(1L << (bits - 1)) : 0, turns = (value.lo - least) >> bits;
    if (!sp_is_bounded(value) || turns != (value.hi - least) >> bits)
        return (sp_range){least, least + (1L << bits) - 1};
    return (sp_range){value.lo - turns * (1L << bits), value.hi - turns * (1L << bits)};
}

sp_range sp_operate(const stayput_node *node, sp_range a, sp_range b) {
    return node->op == STAYPUT_WRAP ? sp_wrapped(a, node->c, node->b) : sp_apply(node->op, a, b);
}

int sp_can_append(sp_inspector *inspector, void *list, size_t count, size_t *room, size_t size) {
    void *items;
    if (count < *room)
        return 1;
    memcpy(&items, list, sizeof items);
    if (!(items = realloc(items, (2 * *room + 16) * size)))
        return (int)(inspector->fuel = 0);
    memcpy(list, &items, sizeof items);
    *room = 2 * *room + 16;
    return 1;
}

/* A reading never grows into another page. So whoever compares them in order, and stops at the first that differs,
 * touches only pages that the program does. */
static void sp_note_reading(sp_inspector *inspector, sp_memo *memo, const char *first, int bytes, int is_doubtful) {
    sp_reading *last = memo->reading ? &inspector->readings[memo->reading - 1] : NULL;
    uintptr_t at = (uintptr_t)first, start = last ? (uintptr_t)last->first : 0;
    if (last && start <= at && at <= start + (uintptr_t)last->bytes &&
        (at + (uintptr_t)bytes - 1) / SP_LEAST_PAGE == start / SP_LEAST_PAGE) {
        last->bytes = (int)stayput_max(last->bytes, (long)(at - start) + bytes);
        last->is_doubtful |= is_doubtful;
    } else if (sp_can_append(inspector, &inspector->readings, inspector->reading_count, &inspector->reading_room,
                             sizeof *inspector->readings)) {
        inspector->readings[inspector->reading_count] = (sp_reading){first, bytes, is_doubtful, NULL, 0};
        memo->reading = (long)++inspector->reading_count;
    }
}

int sp_is_block(sp_inspector *inspector, int node, long address) {
    const char *witness = sp_witness_of_block(address);
    if (witness)
        sp_note_reading(inspector, &inspector->memos[node], witness, sizeof(long), 0);
    return !!witness;
}

void sp_forget_readings(sp_inspector *inspector) {
    if (inspector->reading_count) {
        for (int k = 0; k < inspector->plan->node_count; k++)
            inspector->memos[k].reading = 0;
        memset(inspector->readable, 0, sizeof inspector->readable);
    }
    inspector->reading_count = 0;
}

double sp_cycles_to_compare(const sp_inspector *inspector) {
    enum { FOR_A_READING = 40, FOR_A_DOUBT = 150, BYTES_IN_A_CYCLE = 16 };
    double cycles = 0;
    for (size_t k = 0; k < inspector->reading_count; k++)
        cycles += FOR_A_READING + FOR_A_DOUBT * inspector->readings[k].is_doubtful +
                  inspector->readings[k].bytes / BYTES_IN_A_CYCLE;
    return cycles;
}

long sp_recollect(sp_recollection *to, const sp_inspector *inspector) {
    size_t listed = inspector->reading_count * sizeof *inspector->readings, bytes = listed + 1;
    for (size_t k = 0; k < inspector->reading_count; k++)
        bytes += (size_t)inspector->readings[k].bytes;
    if (!(to->readings = malloc(bytes)))
        return 0;
    char *read = (char *)to->readings + listed;
    for (size_t k = 0; k < inspector->reading_count; read += inspector->readings[k++].bytes) {
        to->readings[k] = inspector->readings[k];
        to->readings[k].copy = memcpy(read, inspector->readings[k].first, (size_t)inspector->readings[k].bytes);
    }
    to->count = inspector->reading_count, to->epoch = 0;
    return (long)bytes;
}

/* One system call asks for all the readings that follow each other without a gap. Zero if they cannot be read. */
static int sp_widen_readable(sp_range *readable, const sp_reading *next, const sp_reading *end) {
    const char *first = next->first, *last = first + next->bytes;
    if (readable->lo <= (long)first && (long)last <= readable->hi)
        return 1;
    while (++next < end && next->first == last)
        last += next->bytes;
    *readable = (sp_range){(long)first, (long)last};
    return stayput_is_readable(first, last - first);
}

int sp_still_holds(sp_recollection *recollection) {
    int is_watched = recollection->epoch == sp_epoch;
    sp_range readable = {0, 0};
    for (size_t k = 0; k < recollection->count; k++) {
        if (is_watched)
            k = recollection->readings[k].next_exposed;
        if (k >= recollection->count)
            break;
        const sp_reading *next = &recollection->readings[k];
        if ((next->is_doubtful && !sp_widen_readable(&readable, next, recollection->readings + recollection->count)) ||
            memcmp(next->first, next->copy, (size_t)next->bytes))
            return 0;
    }
    if (sp_watch && recollection->epoch != sp_epoch)
        sp_watch(recollection);
    return 1;
}

#define SP_SCAN(type)                                                                           \
    for (const volatile type *at = (const type *)first; at < (const type *)end; at++) {         \
        long value = *at;                                                                       \
        all = (sp_range){value < all.lo ? value : all.lo, value > all.hi ? value : all.hi};     \
    }

/* Widens `values` by the elements from `first` up to `end`, which lie in one page. Zero if it cannot be read. */
static int sp_read_page(sp_inspector *inspector, const stayput_node *node, sp_memo *memo, const char *first,
                        const char *end, sp_range *values) {
    int is_doubtful = node->b & STAYPUT_ANY || (inspector->doubts && !(node->b & STAYPUT_DECLARED));
    uintptr_t page = (uintptr_t)first / SP_LEAST_PAGE, *known = &inspector->readable[page % SP_REMEMBERED_PAGES];
    if (is_doubtful && *known != page && (inspector->fuel -= 50, !stayput_is_readable(first, 1)))
        return 0;
    *known = page;
    if (!(node->b & STAYPUT_UNCHANGED))
        sp_note_reading(inspector, memo, first, (int)(end - first), is_doubtful);
    inspector->fuel -= (end - first) / node->c / 10;
    sp_range all = *values;
    if (node->c == 4)
        SP_SCAN(int32_t)
    else if (node->c == 8)
        SP_SCAN(int64_t)
    else if (node->c == 2)
        SP_SCAN(int16_t)
    else
        SP_SCAN(int8_t)
    *values = all;
    return 1;
}

/* At least as many as the values that a node takes, if it is made of counters; and otherwise zero. */
static double sp_count_values(sp_inspector *inspector, int number) {
    const stayput_node *node = &inspector->plan->nodes[number];
    sp_range value = sp_evaluate(inspector, number);
    if (sp_is_point(value) || node->op == STAYPUT_COUNTER)
        return sp_is_bounded(value) ? (double)(value.hi - value.lo + 1) : 0;
    if (node->op == STAYPUT_ADD || node->op == STAYPUT_MULTIPLY)
        return inspector->fuel-- > 0 ? sp_count_values(inspector, node->a) * sp_count_values(inspector, node->b) : 0;
    return node->op == STAYPUT_WRAP || node->op == STAYPUT_WITHIN ? sp_count_values(inspector, node->a) : 0;
}

unsigned long sp_step_of(sp_inspector *inspector, int number) {
    const stayput_node *node = &inspector->plan->nodes[number];
    if (sp_is_point(sp_evaluate(inspector, number)))
        return 0;
    if (node->op != STAYPUT_ADD && node->op != STAYPUT_MULTIPLY)
        return 1;
    unsigned long a = sp_step_of(inspector, node->a), b = sp_step_of(inspector, node->b), step = a | b;
    if (node->op == STAYPUT_MULTIPLY)
        step = a && b ? 1 : step * (unsigned long)sp_evaluate(inspector, a ? node->b : node->a).lo;
    return step ? step & -step : 1;
}

/* Where a dependence test asks for it, a whole loop's worth of elements gives their least and their greatest. */
static sp_range sp_load(sp_inspector *inspector, const stayput_node *node, sp_memo *memo, sp_range address) {
    long bytes = node->c, length = address.hi - address.lo, end = address.hi + bytes;
    sp_range values = {INT64_MAX, INT64_MIN};
    sp_range passes = node->b >= STAYPUT_DENSE && inspector->scans ? inspector->counters[node->nest] : (sp_range){0, 0};
    int is_whole = node->b & STAYPUT_ANY ? length <= SP_LONGEST_TABLE
                                         : length == (passes.hi - passes.lo) * bytes * (node->b / STAYPUT_DENSE);
    if (!is_whole && inspector->is_tracing && sp_is_bounded(address))
        is_whole = (double)length < 2 * (double)bytes * sp_count_values(inspector, node->a) &&
                   !(sp_step_of(inspector, node->a) % (unsigned long)bytes);
    int is_known = is_whole && sp_is_bounded(address) && address.lo >= SP_LEAST_PAGE && !(address.lo % bytes);
    for (long at = address.lo, next; is_known && at < end; at = next) {
        next = stayput_min(end, (at / SP_LEAST_PAGE + 1) * SP_LEAST_PAGE);
        is_known = inspector->fuel > 0 &&
                   sp_read_page(inspector, node, memo, (const char *)at, (const char *)next, &values);
    }
    memo->scanned = is_known && length ? address : (sp_range){0, 0};
    return sp_wrapped(is_known ? sp_between(values.lo, values.hi) : sp_anything, 8 * bytes, node->b & STAYPUT_SIGNED);
}

sp_range sp_evaluate_in_doubt(sp_inspector *inspector, int number) {
    inspector->doubts++;
    sp_range value = sp_evaluate(inspector, number);
    inspector->doubts--;
    return value;
}

sp_range sp_compute(sp_inspector *inspector, const stayput_node *node, sp_memo *memo) {
    switch (node->op) {
    case STAYPUT_CONSTANT:
        return sp_between(node->c, node->c);
    case STAYPUT_INPUT:
        return sp_between(inspector->inputs[node->c], inspector->inputs[node->c]);
    case STAYPUT_UNKNOWN:
        return sp_anything;
    case STAYPUT_COUNTER:
        return inspector->counters[node->nest];
    case STAYPUT_CARRIED:
        return inspector->carried[node->c];
    }
    sp_range a = sp_evaluate(inspector, node->a);
    switch (node->op) {
    case STAYPUT_LOAD:
        return sp_load(inspector, node, memo, a);
    case STAYPUT_WRAP:
        return sp_wrapped(a, node->c, node->b);
    case STAYPUT_SELECT:
        if (sp_is_true(a) || sp_is_false(a))
            return sp_evaluate(inspector, sp_is_true(a) ? node->b : (int)node->c);
        a = sp_evaluate_in_doubt(inspector, node->b);
        return sp_either(a, sp_evaluate_in_doubt(inspector, (int)node->c));
    case STAYPUT_WITHIN: {
        if (sp_is_point(a))
            return a;
        long least = sp_evaluate_in_doubt(inspector, node->b).lo;
        long greatest = sp_evaluate_in_doubt(inspector, (int)node->c).hi;
        sp_range both = {stayput_max(a.lo, least), stayput_min(a.hi, greatest)};
        return both.lo <= both.hi ? both : a;
    }
    default:
        inspector->has_negative_remainder |= node->op == STAYPUT_REMAINDER && node->nest >= 0 && a.lo < 0;
        return sp_apply(node->op, a, sp_evaluate(inspector, node->b));
    }
}

void sp_set_counter(sp_inspector *inspector, int nest, sp_range range) {
    inspector->counters[nest] = range, inspector->steps[nest] = 1;
    inspector->changed[nest] = ++inspector->clock;
}

int sp_make_inspector(sp_inspector *inspector, const stayput_shared_loop *plan) {
    size_t nodes = (size_t)plan->node_count;
    size_t nests = (size_t)plan->nest_count;
    size_t carried = 2 * (size_t)plan->carried_count;
    *inspector = (sp_inspector){.scratch_count = plan->scratch_count};
    size_t bytes = nodes * sizeof(sp_memo) + (nests + carried) * sizeof(sp_range) + 2 * nests * sizeof(long);
    if (!(inspector->memos = calloc(1, bytes)))
        return 0;
    inspector->counters = (sp_range *)(inspector->memos + nodes);
    inspector->carried = inspector->counters + nests;
    inspector->changed = (long *)(inspector->carried + carried);
    inspector->steps = inspector->changed + nests;
    return 1;
}

void sp_reset_inspector(sp_inspector *inspector, const stayput_shared_loop *plan, const long *inputs) {
    inspector->plan = plan;
    sp_forget_readings(inspector);
    inspector->inputs = inputs;
    inspector->fuel = STAYPUT_FAR;
    inspector->doubts = inspector->is_fine = inspector->scans = inspector->is_tracing = 0;
    inspector->began = ++inspector->clock;
    for (int k = 0; k < inspector->plan->nest_count; k++)
        sp_set_counter(inspector, k, sp_anything);
}
