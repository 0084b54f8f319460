/* The machine's figures: the cost model's own, unless STAYPUT_MACHINE names a file of `stayput calibrate`. */
#ifndef SP_CORE_MACHINE_H
#define SP_CORE_MACHINE_H

#include "core/linkage.h"

/* The fields of `plan::cost::Machine`, which holds their meanings and their defaults. Times are in cycles. */
SP_STATE struct {
    double cycle_seconds, thread_start, rank_start, latency, byte, memory_byte, cache_bytes;
} sp_machine = SP_DEFAULT_MACHINE;

enum { SP_MACHINE_VERSION = 1, SP_MACHINE_FIGURES = 7, SP_LONGEST_MACHINE = 1 << 16 };

/* In a file, times are in seconds. */
SP_STATE const struct {
    const char *name;
    double *value;
    int in_cycles;
} sp_figures[SP_MACHINE_FIGURES] = {
    {"cycle_seconds", &sp_machine.cycle_seconds, 0},    {"thread_start_seconds", &sp_machine.thread_start, 1},
    {"rank_start_seconds", &sp_machine.rank_start, 1},  {"latency_seconds", &sp_machine.latency, 1},
    {"network_byte_seconds", &sp_machine.byte, 1},      {"memory_byte_seconds", &sp_machine.memory_byte, 1},
    {"cache_bytes", &sp_machine.cache_bytes, 0},
};

SP_INTERNAL void sp_read_machine(void);

#endif
