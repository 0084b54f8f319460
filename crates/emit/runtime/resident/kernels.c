#include "resident/kernels.h"

#include "core/machine.h"
#include "core/settings.h"
#include "include/stayput.h"
#include "kernels/context.h"
#include "kernels/stand_ins.h"
#include "loops/chunks.h"
#include "mpi/context.h"
#include "resident/directory.h"
#include "resident/heap.h"
#include "resident/ledger.h"
#include "resident/traps.h"

/* A kernel without a plan for ranks is seldom so many times as fast as its source. */
static int sp_is_outnumbered(stayput_kernel *kernel) {
    enum { RANKS = 4 };
    return !kernel->axes && sp_stand_ins_of(kernel) && (sp_mpi.size >= RANKS || sp_settings.force);
}

static int sp_is_long(stayput_kernel *kernel, double work, double bytes) {
    return !sp_is_short_of_memory && sp_stand_ins_of(kernel) != SP_SWEEP && !sp_is_outnumbered(kernel) &&
           sp_seconds_of(work - SP_TRIPS_IN_LONG_CALL * bytes * sp_machine.byte) > SP_LEAST_FARE;
}

/* The first call is timed, if the kernel stands a chance. Trials then come ever more seldom, since the stand-ins may
 * decline. */
static int sp_is_time_for_trial(stayput_kernel *kernel, double work, double bytes) {
    double cycles = kernel->pace ? kernel->pace * work * 1e-9 / sp_machine.cycle_seconds : work / sp_mpi.most_threads;
    if (kernel->rounds_otherwise || kernel->check || sp_has_given_up || !sp_stand_ins_of(kernel) ||
        kernel->calls_at_home++ + sp_is_outnumbered(kernel) <= kernel->next_trial || sp_is_long(kernel, work, bytes) ||
        !sp_earns_trip(cycles))
        return 0;
    kernel->next_trial = 2 * kernel->calls_at_home;
    return 1;
}

int sp_weigh_trip(stayput_kernel *kernel, double work, double bytes) {
    if (!sp_is_host || sp_me.call || sp_piece_in_hand)
        return 0;
    if (sp_kernels.loops_are_away &&
        (kernel->rounds_otherwise || sp_is_long(kernel, work, (double)sp_bytes_away())))
        return sp_come_home(), 0;
    return sp_kernels.loops_are_away || sp_is_time_for_trial(kernel, work, bytes);
}

long sp_time_at_home(const stayput_kernel *loop, long nanoseconds) {
    if (loop->stand_in)
        sp_kernels.allowance -= nanoseconds = stayput_min(nanoseconds, sp_kernels.allowance);
    return nanoseconds;
}
