#include "kernel_residency/policy.h"

#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "kernel_residency/context.h"
#include "kernels/context.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SP_MOST_PATTERNS = 32, SP_MOST_FAILURES = 30 };

int sp_is_time(stayput_residency *residency, sp_choice *choice, int ranks, double work) {
    sp_grid best = sp_alone;
    for (int count = ranks; count > 1; count /= 2) {
        sp_grid grid = sp_choose_shape(choice, count, 0);
        if (sp_grid_size(&best) == 1 || sp_predict_inside(choice, &grid) < sp_predict_inside(choice, &best))
            best = grid;
    }
    if (sp_grid_size(&best) == 1)
        return 0;
    if (sp_predict_ends(choice, &best) >= residency->cost)
        residency->cost = sp_predict_ends(choice, &best), residency->ranks = sp_grid_size(&best);
    residency->gain = fmax(0, residency->gain) + work / choice->threads - sp_predict_inside(choice, &best);
    if (!residency->failures && sp_pays(choice, &best, work))
        return 1;
    return residency->work &&
           fmax(residency->gain, residency->last_gain) > residency->cost * (double)(2L << residency->failures);
}

static int sp_suits(const sp_pattern *pattern, const sp_choice *choice) {
    const stayput_estimate *whole = &choice->whole;
    const long *cuts = pattern->cuts;
    int suits = pattern->kernel == choice->kernel || !(pattern->kernel->task_count || choice->kernel->task_count);
    for (int k = 0; k < STAYPUT_AXES; cuts += pattern->grid.shape[k++] + 1) {
        long slack = 2 + sp_cells(whole, k) / 16, boxes = pattern->grid.shape[k];
        suits &= boxes == 1 ||
                 (k < choice->kernel->axes && whole->first[k] < cuts[1] && cuts[boxes - 1] <= whole->last[k] &&
                  labs(whole->first[k] - pattern->whole.first[k]) <= slack &&
                  labs(whole->last[k] - pattern->whole.last[k]) <= slack);
    }
    return suits && !choice->distribution->axes;
}

sp_command *sp_resident_command(sp_choice *choice, int ranks, size_t more, size_t *size) {
    const sp_pattern *pattern = NULL;
    for (size_t k = 0; k < sp_residency.patterns.count && !pattern; k++)
        pattern = sp_suits(&sp_residency.patterns.at[k], choice) ? &sp_residency.patterns.at[k] : NULL;
    sp_grid grid = pattern ? pattern->grid : sp_choose_shape(choice, ranks, 0);
    if (pattern || sp_grid_size(&grid) == 1)
        sp_complete_grid(choice, &grid, pattern && pattern->kernel == choice->kernel && pattern->grid.depth == 1);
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
        if (sp_grid_size(&grid) > 1 && sp_residency.patterns.count < SP_MOST_PATTERNS)
            SP_APPEND(sp_residency.patterns,
                      ((sp_pattern){choice->kernel, choice->whole, grid, sp_duplicate(cuts, bytes)}));
    }
    return command;
}

void sp_forget_patterns(void) {
    while (sp_residency.patterns.count)
        free(sp_residency.patterns.at[--sp_residency.patterns.count].cuts);
}

void sp_keep_to_strips(stayput_residency *residency, sp_choice *choice) {
    if (choice->kernel->adds_in_strips && !residency->in_strips)
        residency->in_strips = 1, sp_forget_patterns();
    for (int k = 1; k < STAYPUT_AXES && residency->in_strips; k++)
        choice->whole.cut_bytes[k] += choice->whole.held_bytes;
}

void sp_note_period_start(stayput_residency *residency) {
    sp_residency.current = residency;
    sp_residency.gain_before = residency->gain;
    sp_residency.least_work = stayput_least_work;
    stayput_least_work = -STAYPUT_FAR;
    sp_kernels_tls.has_resident_arrays = 1;
}

void sp_note_saving(const sp_choice *choice, double work, double took) {
    stayput_residency *residency = sp_residency.current;
    residency->gain += work / choice->threads * (residency->work ? residency->took / residency->work : 1) - took;
}

int sp_is_futile(void) {
    return !sp_settings.force && sp_residency.current->gain - sp_residency.gain_before < -sp_residency.current->cost;
}

void sp_note_failure(stayput_residency *residency) {
    residency->failures = (int)stayput_min(residency->failures + 1, SP_MOST_FAILURES);
}

void sp_note_period_end(void) {
    stayput_residency *residency = sp_residency.current;
    if (residency->gain - sp_residency.gain_before > residency->cost)
        residency->failures = 0;
    else
        sp_note_failure(residency);
    residency->last_gain = residency->gain;
    residency->gain = 0;
    stayput_least_work = sp_residency.least_work;
    sp_kernels_tls.has_resident_arrays = 0;
    sp_forget_patterns();
}
