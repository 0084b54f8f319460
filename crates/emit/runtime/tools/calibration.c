/* Measures the machine's figures with the runtime's own threads and messages, and prints them as a machine file.
 * Each is the least of several tries, since other programs only ever add time. */
#include "core/context.h"
#include "core/environment.h"
#include "core/machine.h"
#include "core/settings.h"
#include "core/support.h"
#include "distributed/calls.h"
#include "grid/call.h"
#include "include/stayput.h"
#include "mpi/context.h"
#include "mpi/messages.h"
#include "threads/context.h"

#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>
#include <unistd.h>

enum { SP_TRIES = 7, SP_ROW = 1024, SP_SWEEPS = 2000, SP_EXCHANGES = 20, SP_SENT = 8 << 20, SP_STREAMED = 128 << 20 };

/* The cost model's cycles for a point of `sp_sweep`: three loads and three operations, in vectors of four. */
#define SP_POINT_CYCLES (6 * 0.4 / 4)

static char *sp_memory;

static double sp_least_seconds(void (*job)(void)) {
    long least = STAYPUT_FAR;
    for (int k = 0; k < SP_TRIES; k++) {
        long started = sp_nanoseconds();
        job();
        least = stayput_min(least, sp_nanoseconds() - started);
    }
    return 1e-9 * (double)stayput_max(1, least);
}

__attribute__((noinline)) static void sp_sweep(double *restrict to, const double *restrict from) {
    for (int k = 1; k < SP_ROW - 1; k++)
        to[k] = 0.25 * (from[k - 1] + from[k] + from[k + 1]);
}

static void sp_compute(void) {
    double *rows = (double *)sp_memory;
    for (int k = 0; k < SP_SWEEPS; k++)
        sp_sweep(rows + k % 2 * (SP_ROW + 64), rows + !(k % 2) * (SP_ROW + 64));
}

static void sp_stream(void) {
    for (long *word = (long *)sp_memory; word < (long *)(sp_memory + SP_STREAMED); word++)
        ++*word;
}

/* After a pause, as between two kernels. */
static double sp_thread_start(void) {
    double least = 1;
    for (int k = 0; k < SP_TRIES; k++) {
        thrd_sleep(&(struct timespec){.tv_nsec = 200000}, NULL);
        long started = sp_nanoseconds();
#pragma omp parallel num_threads(2)
        sp_threading_tls.was_parallel = 0;
        least = fmin(least, 1e-9 * (double)(sp_nanoseconds() - started + 1));
    }
    return least;
}

/* There and back between the first rank and the last, which are the likeliest to be on different machines. */
static void sp_bounce(long bytes) {
    sp_call call = {0};
    for (int back = 0; back < 2; back++) {
        stayput_exchange exchange = {.ranks = &call.ranks,
                                     .kind = STAYPUT_ENTRY,
                                     .peer = sp_mpi.rank ? 0 : sp_mpi.size - 1,
                                     .sending = back == (sp_mpi.rank > 0)};
        sp_pack_or_unpack(&exchange, sp_memory, bytes / 8, 1, 8);
        sp_flush(&exchange);
        sp_wait_for_sends(0);
    }
}

static void sp_bounce_words(void) {
    for (int k = 0; k < SP_EXCHANGES; k++)
        sp_bounce(8);
}

static void sp_bounce_arrays(void) { sp_bounce(SP_SENT); }

static void sp_print_machine(void) {
    printf("# Measured by `stayput calibrate`. A built program reads this file if STAYPUT_MACHINE names it.\n");
    printf("version = %d\n", SP_MACHINE_VERSION);
    for (int k = 0; k < SP_MACHINE_FIGURES; k++)
        printf(*sp_figures[k].value < 1 ? "%s = %.3g\n" : "%s = %.0f\n", sp_figures[k].name, *sp_figures[k].value);
}

/* This is a kernel of its own kind, so that the other ranks sleep until it starts, as they do in a program. */
static void sp_measure_network(const void *values, const stayput_array *arrays, stayput_ranks *ranks) {
    (void)arrays, (void)ranks;
    if (!*(const int *)values || (sp_mpi.rank && sp_mpi.rank != sp_mpi.size - 1))
        return;
    if (sp_mpi.rank)
        sp_memory = memset(sp_allocate(SP_SENT), 0, SP_SENT);
    sp_machine.latency = sp_least_seconds(sp_bounce_words) / (2 * SP_EXCHANGES);
    sp_machine.byte = sp_least_seconds(sp_bounce_arrays) / (2.0 * SP_SENT);
}

static void sp_one_cell_each(const void *values, const long *box, stayput_estimate *estimate) {
    (void)values;
    *estimate = (stayput_estimate){.shared_work = stayput_span(box[0], box[1]), .last = {sp_mpi.size - 1}};
}

static void sp_no_storage(const void *values, stayput_array *arrays, const stayput_ranks *ranks) {
    (void)values, (void)arrays, (void)ranks;
}

__attribute__((constructor(101))) static void sp_register_network(void) {
    stayput_register(&(stayput_kernel){.name = "network",
                                       .file = "",
                                       .source = "",
                                       .values_size = sizeof(int),
                                       .axes = 1,
                                       .estimate = sp_one_cell_each,
                                       .storage = sp_no_storage,
                                       .distributed = sp_measure_network});
}

/* The mean, since a rank wakes at any point of its nap. */
static double sp_rank_start(void) {
    long total = 0;
    for (int k = 0; k < SP_TRIES; k++) {
        thrd_sleep(&(struct timespec){.tv_nsec = 8000000 + 137000 * k}, NULL);
        long started = sp_nanoseconds();
        sp_lead(sp_core.kernels, &(int){0}, NULL, 0);
        total += sp_nanoseconds() - started;
    }
    return 1e-9 * (double)total / SP_TRIES;
}

int main(void) {
    if (sp_mpi.size < 2)
        sp_fail("the launcher started only one rank, and measuring messages takes two");
    sp_settings.force = 1;
    sp_core_tls.program = sp_set_aside();
    sp_memory = memset(sp_allocate(SP_STREAMED), 0, SP_STREAMED);
    sp_machine.cycle_seconds = sp_least_seconds(sp_compute) / (SP_POINT_CYCLES * SP_ROW * SP_SWEEPS);
    sp_machine.memory_byte = sp_least_seconds(sp_stream) / (2.0 * SP_STREAMED);
    sp_machine.rank_start = sp_rank_start();
    sp_lead(sp_core.kernels, &(int){1}, NULL, 0);
    /* Work pays for a thread when its half takes longer than the start, with a margin for cold caches. */
    sp_machine.thread_start = 4 * sp_thread_start();
#ifdef _SC_LEVEL2_CACHE_SIZE
    if (sysconf(_SC_LEVEL2_CACHE_SIZE) > 0)
        sp_machine.cache_bytes = (double)sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
    sp_print_machine();
    return 0;
}
