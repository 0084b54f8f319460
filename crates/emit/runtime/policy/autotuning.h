/* The one policy for kernels and shared loops: calls are timed each way that they can run, and the quickest way is
 * kept.
 *
 * Neighbouring loops hand each other their data through the caches, so one loop cannot be timed apart from the others.
 * In a trial all of a thread's short calls first get teams, and then all run alone. Trials become ever rarer. A
 * call is timed up to the next one of any loop that does not lie within it, and its entry counts with it. */
#ifndef SP_POLICY_AUTOTUNING_H
#define SP_POLICY_AUTOTUNING_H

#include "core/linkage.h"

/* In calls: before the first trial, and the shortest and the longest half of one. */
enum { SP_BEFORE_TRIALS = 96, SP_SHORTEST_HALF = 32, SP_LONGEST_HALF = 1024 };
/* The sizes of a loop's calls that are told apart. Each is a quarter larger than the one before, from so many
 * cycles. */
enum { SP_SIZES = 64, SP_LEAST_SIZE = 12000 };

/* How a call runs. On one thread it has a team of one, and it is tried alone only if it may gain so. */
typedef enum { SP_IN_TEAM, SP_AS_WRITTEN, SP_ALONE, SP_VARIANTS } sp_variant;

/* What cannot be told of a loop without trying. */
typedef struct {
    int may_lose_when_long; /* some of its cost grows with its work, and is not shared */
    int may_gain_alone;
    int marks_end; /* its original may hold other loops, and lowers `depth` when it ends */
} sp_tuning_hints;

/* Of the calls of one loop that have about the same work. */
typedef struct {
    long trial; /* when the last one that it took part in began */
    long least[SP_VARIANTS], total[SP_VARIANTS], timed[SP_VARIANTS]; /* the times and the number of calls in that */
    long in_team; /* about the time of the last calls in a team, up to their own ends */
    long gain; /* its part of that of all loops */
    long long_calls, long_trial;
    _Atomic sp_variant way;
} sp_timings;

SP_STATE _Thread_local struct {
    long calls, trial;
    long gain, teams_gain; /* the time that teams save in all loops together; whether they did in the last trial */
    sp_timings *timed;     /* the call that is being timed */
    int depth;             /* positive within its original, whose loops are not timed apart */
    long started;
    sp_variant way;
} sp_autotuner = {.trial = SP_BEFORE_TRIALS};

SP_INTERNAL sp_timings *sp_timings_for(sp_timings all_timings[SP_SIZES], double work);

/* One call that was held up must not make a short loop seem long. */
SP_INTERNAL void sp_note_time_in_team(sp_timings *timings, long nanoseconds);

/* Counts a call at the time that `read_clock` gives. `threads` are those that it could have. */
SP_INTERNAL sp_variant sp_autotune(sp_timings *timings, sp_tuning_hints hints, int threads, long (*read_clock)(void));

#endif
