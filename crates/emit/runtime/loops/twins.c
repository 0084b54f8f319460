#include "loops/twins.h"

#include "core/modules.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "kernels/context.h"
#include "loops/chunks.h"
#include "loops/coverage.h"
#include "loops/dependences.h"
#include "loops/ranges.h"
#include "loops/verdicts.h"
#include "loops/writes.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The calls with the same inputs that are checked. */
enum { SP_CHECKED_CALLS = 3 };

int sp_is_twin(void) { return sp_twin.plan && !sp_twin.child; }

/* The twin sends these bytes, and its parent compares them. */
static void sp_hold_against_twin(const char *first, long bytes) {
    char theirs[SP_LEAST_PAGE];
    for (long length; bytes > 0; first += length, bytes -= length) {
        length = stayput_min(bytes, SP_LEAST_PAGE - (long)((uintptr_t)first % SP_LEAST_PAGE));
        if (!stayput_is_readable(first, length))
            continue;
        if (sp_twin.child)
            length = read(sp_twin.pipe, theirs, (size_t)length);
        else
            length = write(sp_twin.pipe, first, (size_t)length);
        if (!sp_twin.child && length <= 0)
            _exit(EXIT_FAILURE);
        if (sp_twin.child && (length <= 0 || memcmp(theirs, first, (size_t)length))) {
            fprintf(stderr, "%s:%d: the results of this shared loop differ\n", sp_twin.plan->file, sp_twin.plan->line);
            sp_twin.plan->record->differs = 1;
            exit(EXIT_FAILURE);
        }
    }
}

static void sp_hold_all_against_twin(void) {
    for (const sp_group *group = sp_twin.writes.groups; group < sp_twin.writes.groups + SP_GROUPS; group++)
        for (const sp_written *written = group->at; written < group->at + group->count; written++)
            if (written->owner.row >= 0 && written->end - written->first < STAYPUT_FAR / 2)
                sp_hold_against_twin((const char *)written->first, written->end - written->first);
    const sp_privacy *copies = sp_twin.verdict->copies;
    for (const sp_privacy *privacy = copies; privacy < copies + sp_twin.plan->scratch_count; privacy++)
        for (size_t k = privacy->exposed; k < privacy->count; k++)
            sp_hold_against_twin(privacy->original + privacy->stretches[k].first,
                                 privacy->stretches[k].end - privacy->stretches[k].first);
}

static long sp_fork_quietly(void) { return sp_system_call(SYS_clone, 0L, 0L, 0L, 0L, 0L); }

int sp_begin_twin(sp_site *site, const stayput_shared_loop *plan, const sp_verdict *verdict) {
    int ends[2];
    if (plan->has_rare_paths || plan->row_bytes || verdict->calls >= SP_CHECKED_CALLS ||
        !sp_begin_proof(&sp_twin.writes, &site->inspector, verdict->cuts))
        return 0;
    sp_reset_inspector(&site->inspector, plan, verdict->inputs);
    sp_set_level(&sp_twin.writes, verdict->level);
    sp_run_phase(&sp_twin.writes, SP_LISTING, verdict->copies);
    if (pipe(ends) ||
        (sp_twin.child = sp_kernels.loops_are_away ? sp_ranks.around_fork(sp_fork_quietly) : sp_fork_quietly()) < 0)
        sp_fail("cannot start a process to check %s:%d against: %s", plan->file, plan->line, strerror(errno));
    close(ends[!!sp_twin.child]);
    sp_twin.plan = plan, sp_twin.verdict = verdict, sp_twin.pipe = ends[!sp_twin.child], sp_twin.depth = 0;
    sp_settings.forked |= !sp_twin.child;
    return !sp_twin.child;
}

void sp_end_twin(void) {
    enum { ANY_KIND_OF_CHILD = 0x40000000 };
    if (!sp_twin.plan)
        return;
    sp_step_into_runtime(1);
    sp_hold_all_against_twin();
    close(sp_twin.pipe);
    waitpid((pid_t)sp_twin.child, NULL, ANY_KIND_OF_CHILD);
    sp_step_into_runtime(0);
    sp_end_proof(&sp_twin.writes);
    sp_twin.plan->record->checked++;
    sp_twin.plan = NULL;
}

void sp_end_original_of_twin(void) {
    if (!sp_is_twin() || sp_twin.depth--)
        return;
    sp_hold_all_against_twin();
    _exit(EXIT_SUCCESS);
}
