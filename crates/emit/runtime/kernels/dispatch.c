#include "kernels/dispatch.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "arrays/shadow_copies.h"
#include "arrays/snapshots.h"
#include "include/stayput.h"
#include "kernels/context.h"
#include "threads/context.h"

#include <stdlib.h>

static int sp_has_any(const stayput_kernel *kernel, const stayput_array *arrays, int flags) {
    for (int k = 0; k < kernel->arrays; k++)
        if ((arrays[k].flags & flags) == flags)
            return 1;
    return 0;
}

/* Regrouped sums read their totals even if the source would not, and a call passes null for what lies behind null. */
static int sp_lacks_scalar(const stayput_kernel *kernel, const stayput_array *arrays) {
    for (int k = 0; k < kernel->arrays; k++)
        if (!arrays[k].dimensions && !arrays[k].base && arrays[k].flags & STAYPUT_MAY_NOT_EXIST)
            return 1;
    return 0;
}

int sp_run_whole(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work, _Atomic int *failed) {
    int may_spread = sp_kernels.distribute && kernel->axes,
        needs_shadows = failed && sp_has_any(kernel, arrays, STAYPUT_MAY_WRITE);
    int readable = (may_spread || needs_shadows) && sp_are_readable(kernel, arrays);
    sp_snapshot old = {0};
    if (sp_lacks_scalar(kernel, arrays) || (needs_shadows && !readable) ||
        (failed && !sp_take_snapshot(&old, kernel, values, arrays, STAYPUT_TABLE | STAYPUT_MAY_WRITE)))
        return 0;
    sp_shadows shadows;
    int ran = sp_make_shadows(&shadows, kernel, values, arrays,
                              STAYPUT_TABLE | (failed ? STAYPUT_MAY_WRITE : STAYPUT_REWRITTEN));
    if (ran) {
        if (may_spread && readable && sp_kernels.distribute(kernel, values, arrays, work))
            sp_threading_tls.was_parallel = 1;
        else if ((ran = !sp_arrays_tls.needs_ranks))
            kernel->local(values, arrays);
        ran = ran && (!failed || !*failed);
        sp_end_shadows(&shadows, ran);
        if (!ran && failed)
            sp_walk_snapshot(&old, sp_restore_row);
    }
    free(old.memory);
    return ran;
}
