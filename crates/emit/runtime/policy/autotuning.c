#include "policy/autotuning.h"

#include "include/stayput.h"

/* In nanoseconds: the longest call that takes part in the trials of all loops, and by how much a team must win. */
enum { SP_LONGEST_TRIED = 300000, SP_LEAST_GAIN = 500 };

sp_timings *sp_timings_for(sp_timings all_timings[SP_SIZES], double work) {
    int size = 0;
    for (long most = SP_LEAST_SIZE; (double)most < work && size < SP_SIZES - 1; most += most / 4)
        size++;
    return &all_timings[size];
}

void sp_note_time_in_team(sp_timings *timings, long nanoseconds) {
    long before = timings->in_team;
    timings->in_team = before ? stayput_min(nanoseconds, before + before / 8) : nanoseconds;
}

static void sp_clear_times(sp_timings *timings) {
    for (int way = 0; way < SP_VARIANTS; way++)
        timings->least[way] = STAYPUT_FAR, timings->total[way] = timings->timed[way] = 0;
    timings->gain = 0;
}

static sp_variant sp_time_call(sp_timings *timings, sp_variant way, long now) {
    sp_autotuner.timed = timings, sp_autotuner.started = now;
    return sp_autotuner.way = way;
}

/* Now and then two long calls are timed as they run, and one the other way. That one may take `threads` times as long,
 * so the first trial waits for eight times so many calls. */
static sp_variant sp_autotune_long(sp_timings *timings, int threads, long now) {
    timings->long_trial = timings->long_trial ? timings->long_trial : 8 * threads;
    long since = timings->long_calls++ - timings->long_trial, *least = timings->least;
    if (since == 0)
        sp_clear_times(timings);
    if (since == 3) {
        /* One call alone does not show what its neighbours then pay for their data. */
        long margin = stayput_max(least[SP_IN_TEAM] / 16, stayput_min(least[SP_IN_TEAM] / 3, SP_LONGEST_TRIED));
        timings->way = least[SP_AS_WRITTEN] < least[SP_IN_TEAM] - margin ? SP_AS_WRITTEN : SP_IN_TEAM;
        timings->long_trial *= 4;
    }
    if (since < 0 || since > 2)
        return timings->way;
    return sp_time_call(timings, (timings->way == SP_AS_WRITTEN) == (since < 2) ? SP_AS_WRITTEN : SP_IN_TEAM, now);
}

/* A team's times scatter more than one thread's, so the least would flatter it. The first call finds cold caches. */
static long sp_usual_time(const sp_timings *timings, sp_variant way) {
    return timings->timed[way] > 1 ? timings->total[way] / (timings->timed[way] - 1) : STAYPUT_FAR;
}

static sp_variant sp_quickest_alone(const sp_timings *timings) {
    return sp_usual_time(timings, SP_ALONE) < sp_usual_time(timings, SP_AS_WRITTEN) ? SP_ALONE : SP_AS_WRITTEN;
}

static int sp_was_tried(const sp_timings *timings) {
    return timings->timed[SP_IN_TEAM] > 1 && timings->timed[sp_quickest_alone(timings)] > 1;
}

static long sp_gain_of_team(const sp_timings *timings) {
    return sp_usual_time(timings, sp_quickest_alone(timings)) - sp_usual_time(timings, SP_IN_TEAM) - SP_LEAST_GAIN;
}

/* A loop that goes another way than the rest moves their data between caches, which no trial has timed. It must gain
 * much. */
static sp_variant sp_quickest_variant(const sp_timings *timings) {
    long bias = sp_usual_time(timings, SP_IN_TEAM) / (sp_autotuner.teams_gain ? 2 : -2);
    return !sp_was_tried(timings)                ? timings->way
           : sp_gain_of_team(timings) + bias > 0 ? SP_IN_TEAM
                                                 : sp_quickest_alone(timings);
}

/* What takes more than half as long again as the quickest call has been held up by something else. */
static void sp_end_timed_call(sp_timings *timings, long now) {
    sp_variant way = sp_autotuner.way;
    long time = now - sp_autotuner.started,
         most = (timings->least[way] = stayput_min(timings->least[way], time)) * 3 / 2;
    timings->total[way] = stayput_min(timings->total[way] + stayput_min(time, most), most * timings->timed[way]);
    timings->timed[way]++;
    long gain = sp_was_tried(timings) ? sp_gain_of_team(timings) * timings->timed[SP_IN_TEAM] : 0;
    sp_autotuner.gain += gain - timings->gain, timings->gain = gain;
}

/* Whether the original has shown that it is so much slower that no further call need try it. */
static int sp_is_far_behind(const sp_timings *timings) {
    long calls = timings->timed[SP_AS_WRITTEN], least = timings->least[SP_AS_WRITTEN];
    return (calls > 1 && least / 3 > timings->least[SP_IN_TEAM]) ||
           (calls > 3 && least - least / 4 > sp_usual_time(timings, SP_IN_TEAM));
}

static sp_variant sp_choose_variant(sp_timings *timings, sp_tuning_hints hints, int threads, long (*read_clock)(void)) {
    sp_timings *last = sp_autotuner.timed;
    long now = last ? read_clock() : 0;
    if (last)
        sp_end_timed_call(last, now);
    sp_autotuner.timed = NULL;
    if (timings->in_team > SP_LONGEST_TRIED && hints.may_lose_when_long)
        return sp_autotune_long(timings, threads, now ? now : read_clock());
    if (timings->in_team > SP_LONGEST_TRIED && timings->way == SP_IN_TEAM)
        return sp_autotuner.gain += timings->in_team / 2, SP_IN_TEAM;
    long half = stayput_min(SP_SHORTEST_HALF + sp_autotuner.trial / 32, SP_LONGEST_HALF),
         since = sp_autotuner.calls++ - sp_autotuner.trial;
    if (since >= 2 * half)
        sp_autotuner.trial *= 4, sp_autotuner.teams_gain = sp_autotuner.gain > 0, sp_autotuner.gain = 0;
    if (timings->trial != sp_autotuner.trial) {
        timings->way = sp_quickest_variant(timings);
        timings->trial = sp_autotuner.trial;
        sp_clear_times(timings);
    }
    if (since < 0 || since >= 2 * half || !timings->in_team)
        return timings->way;
    if (sp_is_far_behind(timings))
        return SP_IN_TEAM;
    sp_variant alone = hints.may_gain_alone && timings->timed[SP_ALONE] < timings->timed[SP_AS_WRITTEN] ? SP_ALONE
                                                                                                        : SP_AS_WRITTEN;
    return sp_time_call(timings, since < half ? SP_IN_TEAM : alone, now ? now : read_clock());
}

sp_variant sp_autotune(sp_timings *timings, sp_tuning_hints hints, int threads, long (*read_clock)(void)) {
    if (sp_autotuner.depth && timings != sp_autotuner.timed)
        return timings->way;
    sp_variant way = sp_choose_variant(timings, hints, threads, read_clock);
    sp_autotuner.depth = hints.marks_end && way == SP_AS_WRITTEN && sp_autotuner.timed;
    return way;
}
