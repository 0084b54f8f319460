/* The one policy for kernels and shared loops: calls are timed each way that they can run, and the quickest way is kept.
 *
 * Neighbouring loops hand each other their data through the caches, so one loop cannot be timed apart from the others.
 * In a trial all of a thread's short calls first get teams, and then all run alone. Trials become ever rarer. The runtime
 * does not see the original end, so a call is timed up to the next one of any loop, and its entry counts with it. */
#include "stayput.h"

/* In nanoseconds: the longest call that takes part in the trials of all loops, and by how much a team must win. */
enum { SP_LONGEST_TRIED = 300000, SP_LEAST_GAIN = 500 };
/* In calls: before the first trial, and the shortest and the longest half of one. */
enum { SP_BEFORE_TRIALS = 96, SP_SHORTEST_HALF = 32, SP_LONGEST_HALF = 1024 };
/* The sizes of a loop's calls that are told apart. Each is a quarter larger than the one before, from so many cycles. */
enum { SP_SIZES = 64, SP_LEAST_SIZE = 12000 };

/* How a call runs. On one thread it has a team of one, and it is tried alone only if it may gain so. */
typedef enum { SP_IN_TEAM, SP_AS_WRITTEN, SP_ALONE, SP_WAYS } sp_way;

/* What cannot be told of a loop without trying. */
typedef struct {
    int may_lose_when_long; /* some of its cost grows with its work, and is not shared */
    int may_gain_alone;
} sp_doubts;

/* Of the calls of one loop that have about the same work. */
typedef struct {
    long trial;                                          /* when the last one that it took part in began */
    long least[SP_WAYS], total[SP_WAYS], timed[SP_WAYS]; /* the times and the number of calls in that */
    long in_team;                                        /* the time of the last call in a team, up to its own end */
    long gain;                                           /* its part of that of all loops */
    long long_calls, long_trial;
    _Atomic sp_way way;
} sp_pace;

static _Thread_local struct {
    long calls, trial;
    long gain, teams_gain; /* the time that teams save in all loops together; whether they did in the last trial */
    sp_pace *timed;        /* the call that is being timed */
    long started;
    sp_way way;
} sp_pacing = {.trial = SP_BEFORE_TRIALS};

static sp_pace *sp_pace_for(sp_pace paces[SP_SIZES], double work) {
    int size = 0;
    for (long most = SP_LEAST_SIZE; (double)most < work && size < SP_SIZES - 1; most += most / 4)
        size++;
    return &paces[size];
}

static void sp_clear_times(sp_pace *pace) {
    for (int way = 0; way < SP_WAYS; way++)
        pace->least[way] = STAYPUT_FAR, pace->total[way] = pace->timed[way] = 0;
    pace->gain = 0;
}

static sp_way sp_time_call(sp_pace *pace, sp_way way, long now) {
    sp_pacing.timed = pace, sp_pacing.started = now;
    return sp_pacing.way = way;
}

/* Now and then two long calls are timed as they run, and one the other way. That one may take `threads` times as long,
 * so the first trial waits for eight times so many calls. */
static sp_way sp_step_long_pace(sp_pace *pace, int threads, long now) {
    pace->long_trial = pace->long_trial ? pace->long_trial : 8 * threads;
    long since = pace->long_calls++ - pace->long_trial, *least = pace->least;
    if (since == 0)
        sp_clear_times(pace);
    if (since == 3) {
        pace->way = least[SP_AS_WRITTEN] < least[SP_IN_TEAM] - least[SP_IN_TEAM] / 16 ? SP_AS_WRITTEN : SP_IN_TEAM;
        pace->long_trial *= 4;
    }
    if (since < 0 || since > 2)
        return pace->way;
    return sp_time_call(pace, (pace->way == SP_AS_WRITTEN) == (since < 2) ? SP_AS_WRITTEN : SP_IN_TEAM, now);
}

/* A team's times scatter more than one thread's, so the least would flatter it. The first call finds cold caches. */
static long sp_usual_time(const sp_pace *pace, sp_way way) {
    return pace->timed[way] > 1 ? pace->total[way] / (pace->timed[way] - 1) : STAYPUT_FAR;
}

static sp_way sp_quickest_alone(const sp_pace *pace) {
    return sp_usual_time(pace, SP_ALONE) < sp_usual_time(pace, SP_AS_WRITTEN) ? SP_ALONE : SP_AS_WRITTEN;
}

static int sp_was_tried(const sp_pace *pace) { return pace->timed[SP_IN_TEAM] > 1 && pace->timed[sp_quickest_alone(pace)] > 1; }

static long sp_gain_of_team(const sp_pace *pace) {
    return sp_usual_time(pace, sp_quickest_alone(pace)) - sp_usual_time(pace, SP_IN_TEAM) - SP_LEAST_GAIN;
}

/* A loop that goes another way than the rest moves their data between caches, which no trial has timed. It must gain much. */
static sp_way sp_quickest_way(const sp_pace *pace) {
    long bias = sp_pacing.teams_gain ? pace->in_team / 3 : -pace->in_team / 3;
    return !sp_was_tried(pace) ? pace->way : sp_gain_of_team(pace) + bias > 0 ? SP_IN_TEAM : sp_quickest_alone(pace);
}

/* What takes more than half as long again as the quickest call has been held up by something else. */
static void sp_end_timed_call(sp_pace *pace, long now) {
    sp_way way = sp_pacing.way;
    long time = now - sp_pacing.started, most = (pace->least[way] = stayput_min(pace->least[way], time)) * 3 / 2;
    pace->total[way] = stayput_min(pace->total[way] + stayput_min(time, most), most * pace->timed[way]);
    pace->timed[way]++;
    long gain = sp_was_tried(pace) ? sp_gain_of_team(pace) * pace->timed[SP_IN_TEAM] : 0;
    sp_pacing.gain += gain - pace->gain, pace->gain = gain;
}

/* Whether the original has shown that it is so much slower that no further call need try it. */
static int sp_is_far_behind(const sp_pace *pace) {
    return pace->timed[SP_AS_WRITTEN] > 1 && pace->least[SP_AS_WRITTEN] / 3 > pace->least[SP_IN_TEAM];
}

/* Counts a call at the time that `read_clock` gives. `threads` are those that it could have. */
static sp_way sp_step_pace(sp_pace *pace, sp_doubts doubts, int threads, long (*read_clock)(void)) {
    sp_pace *last = sp_pacing.timed;
    long now = last ? read_clock() : 0;
    if (last)
        sp_end_timed_call(last, now);
    sp_pacing.timed = NULL;
    if (pace->in_team > SP_LONGEST_TRIED && doubts.may_lose_when_long)
        return sp_step_long_pace(pace, threads, now ? now : read_clock());
    if (pace->in_team > SP_LONGEST_TRIED && pace->way == SP_IN_TEAM)
        return sp_pacing.gain += pace->in_team / 2, SP_IN_TEAM;
    long half = stayput_min(SP_SHORTEST_HALF + sp_pacing.trial / 32, SP_LONGEST_HALF), since = sp_pacing.calls++ - sp_pacing.trial;
    if (since >= 2 * half)
        sp_pacing.trial *= 4, sp_pacing.teams_gain = sp_pacing.gain > 0, sp_pacing.gain = 0;
    if (pace->trial != sp_pacing.trial) {
        pace->way = sp_quickest_way(pace);
        pace->trial = sp_pacing.trial;
        sp_clear_times(pace);
    }
    if (since < 0 || since >= 2 * half || !pace->in_team)
        return pace->way;
    if (sp_is_far_behind(pace))
        return SP_IN_TEAM;
    sp_way alone = doubts.may_gain_alone && pace->timed[SP_ALONE] < pace->timed[SP_AS_WRITTEN] ? SP_ALONE : SP_AS_WRITTEN;
    return sp_time_call(pace, since < half ? SP_IN_TEAM : alone, now ? now : read_clock());
}
