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

/* Of the calls of one loop that have about the same work. */
typedef struct {
    long trial;              /* when the last one that it took part in began */
    long least[2], timed[2]; /* the least time and the number of calls in that, alone and in a team */
    long in_team;            /* the time of the last call in a team, up to its own end */
    long long_calls, long_trial;
    int is_alone;
} sp_pace;

static _Thread_local struct {
    long calls, trial;
    sp_pace *timed; /* the call that is being timed */
    long started;
    int half;
} sp_pacing = {.trial = SP_BEFORE_TRIALS};

/* Long calls of a loop with lanes may lose too. Now and then two are timed as they run, and one the other way. That one
 * may take `threads` times as long, so the first trial waits for eight times so many calls. */
static int sp_step_long_pace(sp_pace *pace, int threads, long now) {
    pace->long_trial = pace->long_trial ? pace->long_trial : 8 * threads;
    long since = pace->long_calls++ - pace->long_trial;
    if (since == 0)
        pace->least[0] = pace->least[1] = STAYPUT_FAR;
    if (since == 3)
        pace->is_alone = pace->least[0] < pace->least[1] - pace->least[1] / 16, pace->long_trial *= 4;
    if (since < 0 || since > 2)
        return pace->is_alone;
    sp_pacing.timed = pace, sp_pacing.started = now, sp_pacing.half = pace->is_alone == (since == 2);
    return !sp_pacing.half;
}

/* Counts a call at the time that `clock` gives, and says whether it runs alone. A loop with lanes gives its `threads`. */
static int sp_step_pace(sp_pace *pace, int threads, long (*clock)(void)) {
    sp_pace *last = sp_pacing.timed;
    long now = last ? clock() : 0;
    if (last)
        last->least[sp_pacing.half] = stayput_min(last->least[sp_pacing.half], now - sp_pacing.started), last->timed[sp_pacing.half]++;
    sp_pacing.timed = NULL;
    if (pace->in_team > SP_LONGEST_TRIED && threads)
        return sp_step_long_pace(pace, threads, now ? now : clock());
    if (pace->in_team > SP_LONGEST_TRIED && !pace->is_alone)
        return 0;
    long half = stayput_min(SP_SHORTEST_HALF + sp_pacing.trial / 32, SP_LONGEST_HALF), since = sp_pacing.calls++ - sp_pacing.trial;
    if (since >= 2 * half)
        sp_pacing.trial *= 4;
    if (pace->trial != sp_pacing.trial) {
        /* Near a tie the team stays, unless it is very short: one thread draws all data into its own cache. */
        if (pace->timed[0] > 1 && pace->timed[1] > 1)
            pace->is_alone = pace->least[0] < pace->least[1] + SP_LEAST_GAIN - pace->in_team / 16;
        *pace = (sp_pace){sp_pacing.trial, {STAYPUT_FAR, STAYPUT_FAR}, {0, 0}, pace->in_team, pace->long_calls, pace->long_trial, pace->is_alone};
    }
    if (since < 0 || since >= 2 * half || !pace->in_team)
        return pace->is_alone;
    sp_pacing.timed = pace, sp_pacing.started = now ? now : clock(), sp_pacing.half = since < half;
    return since >= half;
}
