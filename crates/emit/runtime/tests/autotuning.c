#include "policy/autotuning.h"

#include <assert.h>

static long pace_time = 1;
static long pace_clock(void) { return pace_time; }

/* Runs two loops in turn, whose calls take so many nanoseconds in a team and alone. Counts those that run alone. */
static long run_in_turn(sp_timings all_timings[2], const long times[2][2], long calls) {
    long alone = 0;
    for (long k = 0; k < calls; k++) {
        int is_alone = sp_autotune(&all_timings[k % 2], (sp_tuning_hints){0}, 2, pace_clock) == SP_AS_WRITTEN;
        pace_time += times[k % 2][is_alone] + 1000;
        all_timings[k % 2].in_team = is_alone ? all_timings[k % 2].in_team : times[k % 2][0];
        alone += is_alone;
    }
    return alone;
}

/* Calls a loop that may lose when long, which takes so many milliseconds in a team and alone. Counts the calls that run
 * alone. */
static long run_long_calls(sp_timings *timings, long in_team, long by_itself, long calls) {
    long alone = 0;
    for (long k = 0; k < calls; k++) {
        int is_alone = sp_autotune(timings, (sp_tuning_hints){.may_lose_when_long = 1}, 2, pace_clock) == SP_AS_WRITTEN;
        pace_time += (is_alone ? by_itself : in_team) * 1000000;
        timings->in_team = is_alone ? timings->in_team : in_team * 1000000;
        alone += is_alone;
    }
    return alone;
}

/* The original of a loop shares the loops within it, which takes `by_itself` milliseconds in all. */
static sp_variant run_nested_calls(long in_team, long by_itself) {
    sp_timings outer = {0}, inner = {.in_team = 1000000};
    for (long k = 0; k < 40; k++) {
        sp_tuning_hints hints = {.may_lose_when_long = 1, .marks_end = 1};
        if (sp_autotune(&outer, hints, 2, pace_clock) == SP_IN_TEAM) {
            pace_time += outer.in_team = in_team * 1000000;
            continue;
        }
        for (long pass = 0; pass < by_itself; pass++, pace_time += 1000000)
            assert(sp_autotune(&inner, (sp_tuning_hints){0}, 2, pace_clock) == SP_IN_TEAM);
        sp_autotuner.depth = 0;
    }
    return outer.way;
}

static void test_autotuning(void) {
    assert(run_nested_calls(9, 12) == SP_IN_TEAM && run_nested_calls(12, 9) == SP_AS_WRITTEN);
    sp_autotuner.calls = sp_autotuner.gain = 0;
    sp_timings slow = {0};
    assert(run_long_calls(&slow, 5, 9, 16) == 0 && run_long_calls(&slow, 5, 9, 40) == 1);
    assert(run_long_calls(&slow, 9, 5, 150) > 130 && run_long_calls(&slow, 5, 9, 800) < 60);
    /* One call that was held up leaves a loop short. */
    sp_timings held_up = {0};
    sp_note_time_in_team(&held_up, 200000), sp_note_time_in_team(&held_up, 4000000);
    assert(held_up.in_team == 225000);
    sp_timings all_timings[2] = {{0}, {0}};
    run_in_turn(all_timings, (const long[2][2]){{9000, 4000}, {35000, 60000}}, 200);
    assert(all_timings[0].way == SP_AS_WRITTEN && all_timings[1].way == SP_IN_TEAM);
    /* A later trial notices a change, and trials take a small part of all calls. */
    assert(run_in_turn(all_timings, (const long[2][2]){{7000, 12000}, {35000, 60000}}, 100000) < 2500);
    assert(all_timings[0].way == SP_IN_TEAM && all_timings[1].way == SP_IN_TEAM);
    /* A loop that loses a little follows the rest, either way. */
    run_in_turn(all_timings, (const long[2][2]){{7000, 6000}, {35000, 60000}}, 400000);
    assert(all_timings[0].way == SP_IN_TEAM && all_timings[1].way == SP_IN_TEAM);
    run_in_turn(all_timings, (const long[2][2]){{7000, 8500}, {35000, 20000}}, 1600000);
    assert(all_timings[0].way == SP_AS_WRITTEN && all_timings[1].way == SP_AS_WRITTEN);
    sp_autotuner.calls = 0, sp_autotuner.trial = SP_BEFORE_TRIALS;
    sp_timings light = {.in_team = 9000};
    for (long k = 0; k < 1000; k++)
        pace_time += (const long[]){9000, 17000,
                                    6000}[sp_autotune(&light, (sp_tuning_hints){.may_gain_alone = 1}, 2, pace_clock)];
    assert(light.way == SP_ALONE);

    /* An original that is far behind is given up early, and a team that is quick only now and then loses. */
    sp_autotuner.calls = 0, sp_autotuner.trial = SP_BEFORE_TRIALS;
    assert(run_in_turn((sp_timings[2]){{0}, {0}}, (const long[2][2]){{9000, 90000}, {9000, 90000}}, 200) <= 6);
    sp_autotuner.calls = 0, sp_autotuner.trial = SP_BEFORE_TRIALS, sp_autotuner.timed = NULL, sp_autotuner.gain = 0;
    sp_timings uneven = {.in_team = 9000};
    for (long k = 0; k < 200; k++)
        pace_time += sp_autotune(&uneven, (sp_tuning_hints){0}, 2, pace_clock) == SP_AS_WRITTEN ? 10000
                     : k % 8                                                                    ? 12000
                                                                                                : 8000;
    assert(uneven.way == SP_AS_WRITTEN);
    sp_autotuner.timed = NULL;
}
