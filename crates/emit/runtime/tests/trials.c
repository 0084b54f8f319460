/* Whether a trial ends with the source, if calls of 30 µs of work follow each other after so many nanoseconds. */
static int source_wins(sp_trial *trial, long by_kernel, long by_source, int *source_calls) {
    long now = 0, due = trial->due;
    int uses_source = *source_calls = 0;
    for (trial->repeats = due; trial->due == due; trial->repeats++) {
        *source_calls += uses_source;
        uses_source = sp_step_trial(trial, now += uses_source ? by_source : by_kernel);
    }
    assert(uses_source == (trial->source_up_to == trial->work));
    return uses_source;
}

static void test_trials(void) {
    sp_trial trial = {.work = 1e5, .due = 1};
    int calls;
    assert(source_wins(&trial, 30000, 29000, &calls) && calls == SP_TRIAL_CALLS);
    assert(!source_wins(&trial, 30000, 31000, &calls) && calls == SP_TRIAL_CALLS);
    /* A source that is far behind is given up early, and one that is lost among other code is not tried. */
    assert(!source_wins(&trial, 30000, 60000, &calls) && calls == 2);
    assert(!source_wins(&trial, 30000, 200000, &calls) && calls == 1);
    assert(!source_wins(&trial, 900000, 800000, &calls) && calls == 0);
}
