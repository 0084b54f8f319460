/* Whether short calls of a shared loop are quicker on one thread.
 *
 * Neighbouring loops hand each other their data through the caches, so one loop cannot be timed apart from the others.
 * In a trial all of a thread's short calls first get teams, and then all run alone. Trials become ever rarer. The runtime
 * does not see the original end, so a call is timed up to the next one of any loop. */
#include "loops.h"

/* In nanoseconds: the longest call that takes part in trials, and by how much a team must win. */
enum { SP_LONGEST_TRIED = 300000, SP_LEAST_GAIN = 500 };
/* In calls: before the first trial, and the shortest and the longest half of one. */
enum { SP_BEFORE_TRIALS = 96, SP_SHORTEST_HALF = 32, SP_LONGEST_HALF = 1024 };

/* How a call runs. On one thread the copy is a team of one, and it is tried alone only if it may gain so. */
typedef enum { SP_IN_TEAM, SP_AS_WRITTEN, SP_ALONE, SP_WAYS } sp_way;

/* Of the calls of one loop that have about the same work. */
typedef struct {
    long trial;                          /* when the last one that it took part in began */
    long least[SP_WAYS], timed[SP_WAYS]; /* the least time and the number of calls in that */
    long in_team;                        /* the time of the last call in a team, up to its own end */
    long gain;                           /* its part of that of all loops */
    long long_calls, long_trial;
    sp_way way;
} sp_pace;

static _Thread_local struct {
    long calls, trial;
    long gain, teams_gain; /* the time that teams save in all loops together; whether they did in the last trial */
    sp_pace *timed; /* the call that is being timed */
    long started;
    sp_way way;
} sp_pacing = {.trial = SP_BEFORE_TRIALS};

static void sp_clear_times(sp_pace *pace) {
    for (int way = 0; way < SP_WAYS; way++)
        pace->least[way] = STAYPUT_FAR, pace->timed[way] = 0;
    pace->gain = 0;
}

static sp_way sp_time_call(sp_pace *pace, sp_way way, long now) {
    sp_pacing.timed = pace, sp_pacing.started = now;
    return sp_pacing.way = way;
}

/* Long calls of a loop with lanes may lose too. Now and then two are timed as they run, and one the other way. That one
 * may take `threads` times as long, so the first trial waits for eight times so many calls. */
static sp_way sp_step_long_pace(sp_pace *pace, int threads, long now) {
    pace->long_trial = pace->long_trial ? pace->long_trial : 8 * threads;
    long since = pace->long_calls++ - pace->long_trial, *least = pace->least;
    if (since == 0)
        sp_clear_times(pace);
    if (since == 3)
        pace->way = least[SP_AS_WRITTEN] < least[SP_IN_TEAM] - least[SP_IN_TEAM] / 16 ? SP_AS_WRITTEN : SP_IN_TEAM, pace->long_trial *= 4;
    if (since < 0 || since > 2)
        return pace->way;
    return sp_time_call(pace, (pace->way == SP_AS_WRITTEN) == (since < 2) ? SP_AS_WRITTEN : SP_IN_TEAM, now);
}

static sp_way sp_quickest_alone(const sp_pace *pace) {
    return pace->timed[SP_ALONE] > 1 && pace->least[SP_ALONE] < pace->least[SP_AS_WRITTEN] ? SP_ALONE : SP_AS_WRITTEN;
}

static int sp_was_tried(const sp_pace *pace) { return pace->timed[SP_IN_TEAM] > 1 && pace->timed[sp_quickest_alone(pace)] > 1; }

static long sp_gain_of_team(const sp_pace *pace) { return pace->least[sp_quickest_alone(pace)] - pace->least[SP_IN_TEAM] - SP_LEAST_GAIN; }

/* A loop that goes another way than the rest moves their data between caches, which no trial has timed. It must gain much. */
static sp_way sp_quickest_way(const sp_pace *pace) {
    long bias = sp_pacing.teams_gain ? pace->in_team / 3 : -pace->in_team / 3;
    return !sp_was_tried(pace) ? pace->way : sp_gain_of_team(pace) + bias > 0 ? SP_IN_TEAM : sp_quickest_alone(pace);
}

static void sp_end_timed_call(sp_pace *pace, long now) {
    pace->least[sp_pacing.way] = stayput_min(pace->least[sp_pacing.way], now - sp_pacing.started), pace->timed[sp_pacing.way]++;
    long gain = sp_was_tried(pace) ? sp_gain_of_team(pace) * pace->timed[SP_IN_TEAM] : 0;
    sp_pacing.gain += gain - pace->gain, pace->gain = gain;
}

/* Counts a call at the time that `clock` gives. `threads` are those that it could have. */
static sp_way sp_step_pace(sp_pace *pace, const stayput_shared_loop *plan, int threads, long (*clock)(void)) {
    sp_pace *last = sp_pacing.timed;
    long now = last ? clock() : 0;
    if (last)
        sp_end_timed_call(last, now);
    sp_pacing.timed = NULL;
    if (pace->in_team > SP_LONGEST_TRIED && plan->lane_count)
        return sp_step_long_pace(pace, threads, now ? now : clock());
    if (pace->in_team > SP_LONGEST_TRIED && pace->way == SP_IN_TEAM)
        return sp_pacing.gain += pace->in_team / 2, SP_IN_TEAM;
    long half = stayput_min(SP_SHORTEST_HALF + sp_pacing.trial / 32, SP_LONGEST_HALF), since = sp_pacing.calls++ - sp_pacing.trial;
    if (since >= 2 * half)
        sp_pacing.trial *= 4, sp_pacing.teams_gain = sp_pacing.gain > 0, sp_pacing.gain = 0;
    if (pace->trial != sp_pacing.trial) {
        pace->way = sp_quickest_way(pace), pace->trial = sp_pacing.trial;
        sp_clear_times(pace);
    }
    if (since < 0 || since >= 2 * half || !pace->in_team)
        return pace->way;
    sp_way alone = plan->gains_alone && pace->timed[SP_ALONE] < pace->timed[SP_AS_WRITTEN] ? SP_ALONE : SP_AS_WRITTEN;
    return sp_time_call(pace, since < half ? SP_IN_TEAM : alone, now ? now : clock());
}
