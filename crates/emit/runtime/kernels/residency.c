#include "kernels/residency.h"

#include "arrays/context.h"
#include "core/environment.h"
#include "core/machine.h"
#include "core/support.h"
#include "include/stayput.h"
#include "kernels/check.h"
#include "kernels/context.h"

#include <stdlib.h>

/* Each call that is timed leaves the earlier ones this much weight. */
#define SP_RECALL 0.75

double sp_cycles_since(long started) { return (double)(sp_nanoseconds() - started) * 1e-9 / sp_machine.cycle_seconds; }

STAYPUT_API void stayput_register_footprint(const char *name, stayput_footprint *footprint) {
    SP_APPEND(sp_kernels.footprints, ((sp_named_footprint){sp_duplicate_text(name), footprint}));
}

STAYPUT_API void stayput_enter_residency(const stayput_resident_call *call) {
    sp_kernels_tls.is_in_residency = call != NULL;
    if (!sp_arrays_tls.leads_ranks)
        return;
    sp_environment program = sp_set_aside();
    if (sp_kernels_tls.resident_call && sp_kernels.timed.started) {
        stayput_residency *residency = sp_kernels_tls.resident_call->residency;
        residency->took = residency->took * SP_RECALL + sp_cycles_since(sp_kernels.timed.started);
        residency->work = residency->work * SP_RECALL + sp_kernels.timed.work;
        sp_kernels.timed.started = 0;
    }
    sp_kernels_tls.resident_call = call;
    /* On ranks, even a call that is too small to be looked at would cost a command and an answer. */
    if (sp_kernels_tls.resident_call && !sp_kernels_tls.has_resident_arrays)
        sp_kernels_tls.resident_call->residency->gain -= 2 * sp_machine.latency;
    sp_set_environment(&program);
}

STAYPUT_API void stayput_gather_resident(stayput_residency *residency) {
    /* Under a check the source runs after each kernel, on arrays that it has kept up to date itself. */
    if (sp_kernels_tls.has_resident_arrays && !sp_pending_check.kernel) {
        sp_environment program = sp_set_aside();
        sp_kernels.gather_resident();
        sp_set_environment(&program);
    }
    if (residency && sp_arrays_tls.leads_ranks && residency->gain) {
        residency->last_gain = residency->gain;
        residency->gain = 0;
    }
}
