/* The runtime's side of a shared loop, on two threads that take iterations in turn. A wavefront gets one.
   Reductions are sums of 32-bit integers. It reports on standard error what it was asked. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static struct { long bounds[6], trips; int threads, entered, sums[4]; } loop;
static int loops, turns, privates, comparisons, probes, is_busy;
static __thread long next;

static long larger(long a, long b) { return a > b ? a : b; }

static void *share(int threads, const long *bounds) {
    if (is_busy) return 0;
    loop = (__typeof__(loop)){.threads = threads, .trips = larger(0, (bounds[1] - bounds[0] + bounds[2]) / bounds[2])};
    for (int k = 0; k < 6; k++) loop.bounds[k] = bounds[k];
    is_busy = ++loops;
    return &loop;
}

void *decline(const long *inputs) { return 0; }
int stayput_loop_threads(void *own) { return loop.threads; }
void stayput_loop_enter(void *own) { next = __sync_fetch_and_add(&loop.entered, 1); }
void stayput_loop_private(int k, void *copy) { __sync_fetch_and_add(&privates, 1); }

int stayput_loop_next(long *bounds) {
    for (int k = 0; k < 6; k++) bounds[k] = loop.bounds[k];
    bounds[0] = bounds[1] = loop.bounds[0] + next * loop.bounds[2];
    return (next += loop.threads) - loop.threads < loop.trips;
}

void stayput_loop_start(void *own, int k, void *value) { loop.sums[k] = *(int *)value; }
void stayput_loop_seed(int k, void *value) { *(int *)value = 0; }
void stayput_loop_partial(int k, void *value) { __sync_fetch_and_add(&loop.sums[k], *(int *)value); }
int stayput_loop_result(void *own, int k, void *value) { return *(int *)value = loop.sums[k], 1; }
long stayput_loop_close(void *own) { return is_busy = 0, loop.bounds[0] + loop.trips * loop.bounds[2]; }
void stayput_loop_ended(void) { comparisons++; }
void stayput_turn(void) { __sync_fetch_and_add(&turns, 1); }

/* An inspector predicts what the next probe is given. */
static long predicted, predicting_line;

static void probe(long actual) {
    if (actual != predicted) {
        fprintf(stderr, "line %ld: the IR has %ld, and gfortran %ld\n", predicting_line, predicted, actual);
        exit(1);
    }
    probes++;
}

void at_(void *address) { probe((long)address); }
void is_(long value) { probe(value); }

__attribute__((destructor)) static void report(void) {
    fprintf(stderr, "%d loops, %d turns, %d privates, %d comparisons, %d probes",
            loops, turns, privates, comparisons, probes);
}

/* No loop here runs with lanes. */
int stayput_loop_defers(void) { return 0; }
#define NEVER(name) void stayput_loop_##name(void) { __builtin_trap(); }
NEVER(aim) NEVER(lane) NEVER(spill) NEVER(gathered) NEVER(defer_double) NEVER(defer_float) NEVER(defer_long)
