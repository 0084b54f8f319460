/* Short calls that repeat are timed both ways, and the source runs if it is the quicker.
 *
 * Near the point where a kernel begins to pay, the estimate of its work cannot tell. The runtime does not see the source
 * end, so it times from one call to the next. That also counts what threads do to the caches of the code in between. */
#include "stayput.h"

#include <stdatomic.h>

typedef struct {
    _Atomic double source_up_to; /* the most work for which the source has won */
    double work;                 /* of the last call */
    long repeats, due;           /* the calls in a row with that work, and how many of them precede the next trial */
    long first_due;
    long last_call, least[2]; /* in nanoseconds: the least time from call to call, for the kernel and for the source */
} sp_trial;

/* Longer calls than this many cycles gain for certain, and running the source for a trial would cost much. */
#define SP_MOST_TRIED 4e5

/* The first trial comes when threads have been created, and each further one after four times as many calls. */
enum { SP_FIRST_TRIAL = 80, SP_TRIAL_CALLS = 6, SP_TRIAL_GAP = 4 };

/* Kernels that are called in turn have their trials at different times. */
static void sp_begin_trials(sp_trial *trial, int number) {
    *trial = (sp_trial){.first_due = SP_FIRST_TRIAL + 2 * (SP_TRIAL_CALLS + 1) * (number % 4)};
}

/* Whether the source should run for this call of a trial, at the time `now`. */
static int sp_step_trial(sp_trial *trial, long now) {
    long step = trial->repeats - trial->due, *least = trial->least;
    if (!step)
        least[0] = least[1] = STAYPUT_FAR;
    else
        least[step > SP_TRIAL_CALLS] = stayput_min(least[step > SP_TRIAL_CALLS], now - trial->last_call);
    trial->last_call = now;
    /* If other code takes most of the time, its noise would decide. The first call of the source finds cold caches. */
    int is_lost = step >= SP_TRIAL_CALLS && (double)least[0] * 1e-9 > 8 * trial->work * sp_machine.cycle_seconds;
    is_lost |= step > SP_TRIAL_CALLS && 2 * least[1] > (step == SP_TRIAL_CALLS + 1 ? 6 : 3) * least[0];
    if (!is_lost && step < 2 * SP_TRIAL_CALLS)
        return step >= SP_TRIAL_CALLS;
    int has_won = !is_lost && least[1] < least[0];
    if (has_won != (trial->work <= trial->source_up_to))
        trial->source_up_to = has_won ? trial->work : 0;
    trial->due *= SP_TRIAL_GAP;
    return has_won;
}

/* Only the first thread that comes here makes trials. The others follow their results. */
static int sp_prefers_source(sp_trial *trial, double work) {
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    static _Thread_local enum { SP_NEW, SP_TRIES, SP_FOLLOWS } role;
    if (work > SP_MOST_TRIED)
        return 0;
    if (role == SP_NEW)
        role = atomic_flag_test_and_set(&is_taken) ? SP_FOLLOWS : SP_TRIES;
    if (role == SP_TRIES && work != trial->work)
        trial->work = work, trial->repeats = 0, trial->due = trial->first_due;
    else if (role == SP_TRIES && ++trial->repeats >= trial->due)
        return sp_step_trial(trial, sp_nanoseconds());
    return work <= trial->source_up_to;
}
