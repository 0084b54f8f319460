#include "policy/autotuning.h"

#include "include/stayput.h"

/* In nanoseconds: the longest call that takes part in the trials of all loops, and by how much a team must win. */
enum { SP_LONGEST_TRIED = 300000, SP_LEAST_GAIN = 500 };

sp_timings *sp_timings_for(sp_timings paces[SP_SIZES], double work) {
    int size = 0;
    for (long most = SP_LEAST_SIZE; (double)most < work && size < SP_SIZES - 1; most += most / 4)
        size++;
    return &paces[size];
}

static void sp_clear_times(sp_timings *pace) {
    for (int way = 0; way < SP_VARIANTS; way++)
        pace->least[way] = STAYPUT_FAR, pace->total[way] = pace->timed[way] = 0;
    pace->gain = 0;
}

static sp_variant sp_time_call(sp_timings *pace, sp_variant way, long now) {
    sp_autotuner.timed = pace, sp_autotuner.started = now;
    return sp_autotuner.way = way;
}

/* Now and then two long calls are timed as they run, and one the other way. That one may take `threads` times as long,
 * so the first trial waits for eight times so many calls. */
static sp_variant sp_autotune_long(sp_timings *pace, int threads, long now) {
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
static long sp_usual_time(const sp_timings *pace, sp_variant way) {
    return pace->timed[way] > 1 ? pace->total[way] / (pace->timed[way] - 1) : STAYPUT_FAR;
}

static sp_variant sp_quickest_alone(const sp_timings *pace) {
    return sp_usual_time(pace, SP_ALONE) < sp_usual_time(pace, SP_AS_WRITTEN) ? SP_ALONE : SP_AS_WRITTEN;
}

static int sp_was_tried(const sp_timings *pace) { return pace->timed[SP_IN_TEAM] > 1 && pace->timed[sp_quickest_alone(pace)] > 1; }

static long sp_gain_of_team(const sp_timings *pace) {
    return sp_usual_time(pace, sp_quickest_alone(pace)) - sp_usual_time(pace, SP_IN_TEAM) - SP_LEAST_GAIN;
}

/* A loop that goes another way than the rest moves their data between caches, which no trial has timed. It must gain much. */
static sp_variant sp_quickest_variant(const sp_timings *pace) {
    long bias = sp_autotuner.teams_gain ? pace->in_team / 3 : -pace->in_team / 3;
    return !sp_was_tried(pace) ? pace->way : sp_gain_of_team(pace) + bias > 0 ? SP_IN_TEAM : sp_quickest_alone(pace);
}

/* What takes more than half as long again as the quickest call has been held up by something else. */
static void sp_end_timed_call(sp_timings *pace, long now) {
    sp_variant way = sp_autotuner.way;
    long time = now - sp_autotuner.started, most = (pace->least[way] = stayput_min(pace->least[way], time)) * 3 / 2;
    pace->total[way] = stayput_min(pace->total[way] + stayput_min(time, most), most * pace->timed[way]);
    pace->timed[way]++;
    long gain = sp_was_tried(pace) ? sp_gain_of_team(pace) * pace->timed[SP_IN_TEAM] : 0;
    sp_autotuner.gain += gain - pace->gain, pace->gain = gain;
}

/* Whether the original has shown that it is so much slower that no further call need try it. */
static int sp_is_far_behind(const sp_timings *pace) {
    return pace->timed[SP_AS_WRITTEN] > 1 && pace->least[SP_AS_WRITTEN] / 3 > pace->least[SP_IN_TEAM];
}

sp_variant sp_autotune(sp_timings *pace, sp_tuning_hints doubts, int threads, long (*read_clock)(void)) {
    sp_timings *last = sp_autotuner.timed;
    long now = last ? read_clock() : 0;
    if (last)
        sp_end_timed_call(last, now);
    sp_autotuner.timed = NULL;
    if (pace->in_team > SP_LONGEST_TRIED && doubts.may_lose_when_long)
        return sp_autotune_long(pace, threads, now ? now : read_clock());
    if (pace->in_team > SP_LONGEST_TRIED && pace->way == SP_IN_TEAM)
        return sp_autotuner.gain += pace->in_team / 2, SP_IN_TEAM;
    long half = stayput_min(SP_SHORTEST_HALF + sp_autotuner.trial / 32, SP_LONGEST_HALF), since = sp_autotuner.calls++ - sp_autotuner.trial;
    if (since >= 2 * half)
        sp_autotuner.trial *= 4, sp_autotuner.teams_gain = sp_autotuner.gain > 0, sp_autotuner.gain = 0;
    if (pace->trial != sp_autotuner.trial) {
        pace->way = sp_quickest_variant(pace);
        pace->trial = sp_autotuner.trial;
        sp_clear_times(pace);
    }
    if (since < 0 || since >= 2 * half || !pace->in_team)
        return pace->way;
    if (sp_is_far_behind(pace))
        return SP_IN_TEAM;
    sp_variant alone = doubts.may_gain_alone && pace->timed[SP_ALONE] < pace->timed[SP_AS_WRITTEN] ? SP_ALONE : SP_AS_WRITTEN;
    return sp_time_call(pace, since < half ? SP_IN_TEAM : alone, now ? now : read_clock());
}
