/* When the arrays of a stay go out to the ranks, and on which grids its kernels then run.
 *
 * Nobody knows how many passes are to come. So the loop begins on rank 0, and the arrays go out once ranks would have
 * saved twice what the journey costs. They go at once if the last stretch saved that much or one call alone pays, and
 * come back if the clock shows that ranks lose time. */
#include "stayput.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A grid of an earlier call, for those with nearly the same cells: other cuts would move whole rows in every pass. */
typedef struct {
    const stayput_kernel *kernel;
    stayput_estimate whole;
    sp_grid grid;
    long *cuts;
} sp_pattern;

static struct {
    stayput_stay *stay;
    stayput_kernel *kernel;  /* the last to run */
    double gain_before;      /* the stay's, when the arrays went out */
    double least_work;       /* stayput_least_work then */
    SP_LIST(sp_pattern) patterns;
} sp_outing;

enum { SP_MOST_PATTERNS = 32, SP_MOST_FAILURES = 30 };

/* Notes what ranks would have saved in this call, and says whether it is time for the arrays to go out. */
static int sp_is_time(stayput_stay *stay, sp_choice *choice, int ranks, double work) {
    sp_grid best = sp_alone;
    for (int count = ranks; count > 1; count /= 2) {
        sp_grid grid = sp_choose_shape(choice, count, 0);
        if (sp_grid_size(&best) == 1 || sp_predict_inside(choice, &grid) < sp_predict_inside(choice, &best))
            best = grid;
    }
    if (sp_grid_size(&best) == 1)
        return 0;
    if (sp_predict_ends(choice, &best) >= stay->cost)
        stay->cost = sp_predict_ends(choice, &best), stay->ranks = sp_grid_size(&best);
    stay->gain = fmax(0, stay->gain) + work / choice->threads - sp_predict_inside(choice, &best);
    if (!stay->failures && sp_pays(choice, &best, work))
        return 1;
    return stay->work && fmax(stay->gain, stay->last_gain) > stay->cost * (double)(2L << stay->failures);
}

static int sp_suits(const sp_pattern *pattern, const sp_choice *choice) {
    const stayput_estimate *whole = &choice->whole;
    const long *cuts = pattern->cuts;
    int suits = pattern->kernel == choice->kernel || !(pattern->kernel->task_count || choice->kernel->task_count);
    for (int k = 0; k < STAYPUT_AXES; cuts += pattern->grid.shape[k++] + 1) {
        long slack = 2 + sp_cells(whole, k) / 16, boxes = pattern->grid.shape[k];
        suits &= boxes == 1 || (k < choice->kernel->axes && whole->first[k] < cuts[1] && cuts[boxes - 1] <= whole->last[k] &&
                                labs(whole->first[k] - pattern->whole.first[k]) <= slack &&
                                labs(whole->last[k] - pattern->whole.last[k]) <= slack);
    }
    return suits && !choice->dealing->axes;
}

/* The command for a call on at most `ranks`, with `more` bytes of room. Null if a rank would have several boxes. */
static sp_command *sp_command_in_stay(sp_choice *choice, int ranks, size_t more, size_t *size) {
    const sp_pattern *pattern = NULL;
    for (size_t k = 0; k < sp_outing.patterns.count && !pattern; k++)
        pattern = sp_suits(&sp_outing.patterns.at[k], choice) ? &sp_outing.patterns.at[k] : NULL;
    sp_grid grid = pattern ? pattern->grid : sp_choose_shape(choice, ranks, 0);
    if (pattern || sp_grid_size(&grid) == 1)
        sp_furnish(choice, &grid, pattern && pattern->kernel == choice->kernel && pattern->grid.depth == 1);
    if (grid.rounds > 1)
        return NULL;
    sp_command *command = sp_new_command(choice, &grid, more, size);
    long *cuts = (long *)(command + 1);
    size_t bytes = (size_t)sp_cut_count(&grid) * sizeof *cuts;
    if (pattern) {
        memcpy(cuts, pattern->cuts, bytes);
        for (int k = 0; k < STAYPUT_AXES; cuts += grid.shape[k++] + 1)
            sp_cut_ends(&choice->whole, &grid, k, cuts);
    } else {
        sp_choose_cuts(choice, &grid, cuts);
        if (sp_grid_size(&grid) > 1 && sp_outing.patterns.count < SP_MOST_PATTERNS)
            SP_APPEND(sp_outing.patterns, ((sp_pattern){choice->kernel, choice->whole, grid, sp_duplicate(cuts, bytes)}));
    }
    return command;
}

static void sp_forget_patterns(void) {
    while (sp_outing.patterns.count)
        free(sp_outing.patterns.at[--sp_outing.patterns.count].cuts);
}

/* Kernels that share a grid with a sum would make its terms travel by a cut across rows, so that counts as dearer than
 * any other. */
static void sp_keep_to_strips(stayput_stay *stay, sp_choice *choice) {
    if (choice->kernel->adds_in_strips && !stay->in_strips)
        stay->in_strips = 1, sp_forget_patterns();
    for (int k = 1; k < STAYPUT_AXES && stay->in_strips; k++)
        choice->whole.cut_bytes[k] += choice->whole.held_bytes;
}

static void sp_note_departure(stayput_stay *stay) {
    sp_outing.stay = stay;
    sp_outing.gain_before = stay->gain;
    sp_outing.least_work = stayput_least_work;
    stayput_least_work = -STAYPUT_FAR;
    sp_is_out = 1;
}

/* For a call on ranks that `took` so many cycles. The model knows nothing of ranks that share cores or memory, nor of
 * values that lie elsewhere because the call before had another grid. */
static void sp_note_saving(const sp_choice *choice, double work, double took) {
    stayput_stay *stay = sp_outing.stay;
    stay->gain += work / choice->threads * (stay->work ? stay->took / stay->work : 1) - took;
}

/* Whether the calls since the arrays went out have lost more than it would cost to go out again. */
static int sp_is_futile(void) {
    return !sp_settings.force && sp_outing.stay->gain - sp_outing.gain_before < -sp_outing.stay->cost;
}

/* Each outing that does not pay doubles the saving that the next must promise. */
static void sp_note_failure(stayput_stay *stay) { stay->failures = (int)stayput_min(stay->failures + 1, SP_MOST_FAILURES); }

static void sp_note_return(void) {
    stayput_stay *stay = sp_outing.stay;
    if (stay->gain - sp_outing.gain_before > stay->cost)
        stay->failures = 0;
    else
        sp_note_failure(stay);
    stay->last_gain = stay->gain;
    stay->gain = 0;
    stayput_least_work = sp_outing.least_work;
    sp_is_out = 0;
    sp_forget_patterns();
}
