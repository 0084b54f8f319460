/* The calls that frame a stay. They do nothing but on the thread that leads other ranks. */
#include "stayput.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    stayput_footprint *footprint;
} sp_named_footprint;
static SP_LIST(sp_named_footprint) sp_footprints;

/* The current call, if it runs on rank 0 and is worth timing. Each such call leaves the earlier ones this much weight. */
static struct {
    long started;
    double work;
} sp_timed;
#define SP_RECALL 0.75

static double sp_cycles_since(long started) { return (double)(sp_nanoseconds() - started) * 1e-9 / sp_machine.cycle_seconds; }

/* Set if there are other ranks. */
static void (*sp_bring_back)(void);

STAYPUT_API void stayput_register_footprint(const char *name, stayput_footprint *footprint) {
    SP_APPEND(sp_footprints, ((sp_named_footprint){sp_duplicate_text(name), footprint}));
}

STAYPUT_API void stayput_enter(const stayput_visit *visit) {
    sp_is_in_stay = visit != NULL;
    if (!sp_leads_ranks)
        return;
    sp_environment program = sp_set_aside();
    if (sp_visit && sp_timed.started) {
        stayput_stay *stay = sp_visit->stay;
        stay->took = stay->took * SP_RECALL + sp_cycles_since(sp_timed.started);
        stay->work = stay->work * SP_RECALL + sp_timed.work;
        sp_timed.started = 0;
    }
    sp_visit = visit;
    /* On ranks, even a call that is too small to be looked at would cost a command and an answer. */
    if (sp_visit && !sp_is_out)
        sp_visit->stay->gain -= 2 * sp_machine.latency;
    sp_set_environment(&program);
}

STAYPUT_API void stayput_settle(stayput_stay *stay) {
    /* Under a check the source runs after each kernel, on arrays that it has kept up to date itself. */
    if (sp_is_out && !sp_pending.kernel) {
        sp_environment program = sp_set_aside();
        sp_bring_back();
        sp_set_environment(&program);
    }
    if (stay && sp_leads_ranks && stay->gain) {
        stay->last_gain = stay->gain;
        stay->gain = 0;
    }
}
