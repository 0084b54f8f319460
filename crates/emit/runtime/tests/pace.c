static long pace_time = 1;
static long pace_clock(void) { return pace_time; }

/* Runs two loops in turn, whose calls take so many nanoseconds in a team and alone. Counts those that run alone. */
static long run_in_turn(sp_pace paces[2], const long times[2][2], long calls) {
    long alone = 0;
    for (long k = 0; k < calls; k++) {
        int is_alone = sp_step_pace(&paces[k % 2], 0, pace_clock);
        pace_time += times[k % 2][is_alone] + 1000;
        paces[k % 2].in_team = is_alone ? paces[k % 2].in_team : times[k % 2][0];
        alone += is_alone;
    }
    return alone;
}

static void test_pace(void) {
    sp_pace paces[2] = {{0}, {0}};
    run_in_turn(paces, (const long[2][2]){{9000, 6000}, {35000, 60000}}, 200);
    assert(paces[0].is_alone && !paces[1].is_alone);
    /* A later trial notices a change, and trials take a small part of all calls. */
    assert(run_in_turn(paces, (const long[2][2]){{7000, 12000}, {35000, 60000}}, 100000) < 2500);
    assert(!paces[0].is_alone && !paces[1].is_alone);
    sp_pacing.timed = NULL;
}
