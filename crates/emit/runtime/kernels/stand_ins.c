#include "kernels/stand_ins.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "core/context.h"
#include "core/settings.h"
#include "include/stayput.h"
#include "kernels/context.h"

#include <limits.h>
#include <string.h>

/* It is no figure of the machine's, since those must change no bit. */
#define SP_USUAL_CYCLES_FOR_BYTE 1.5

static int sp_lies_within(const stayput_kernel *other, const char *source, int first_line, int end_line) {
    return first_line <= other->kernel_line && other->kernel_line < end_line && !strcmp(other->source, source);
}

int sp_stand_ins_of(stayput_kernel *kernel) {
    if (kernel->stand_ins)
        return kernel->stand_ins - 1;
    int next_line = INT_MAX, kind = SP_NO_STAND_IN;
    for (const stayput_kernel *other = sp_core.kernels; other; other = other->next)
        if (*other->name && sp_lies_within(other, kernel->source, kernel->kernel_line + 1, next_line))
            next_line = other->kernel_line;
    for (const stayput_kernel *other = sp_core.kernels; other; other = other->next)
        if (other->stand_in > kind && sp_lies_within(other, kernel->source, kernel->kernel_line, next_line))
            kind = other->stand_in;
    kernel->stand_ins = kind + 1;
    return kind;
}

int sp_gives_way(stayput_kernel *kernel, const stayput_array *arrays, double work) {
    double bytes = 0;
    if (!sp_kernels.weigh_trip && !kernel->rounds_otherwise && !sp_arrays_tls.leads_ranks)
        return 0;
    for (int k = 0; arrays && k < kernel->arrays; k++)
        bytes += sp_box_bytes(&arrays[k], -1);
    double expected = kernel->rounds_otherwise ? 0 : kernel->pace * work;
    if (sp_arrays_tls.leads_ranks)
        sp_kernels.allowance = expected ? (long)expected : LONG_MAX;
    /* Where the choice may change a bit, it depends on the program and its input alone. */
    if (kernel->rounds_otherwise && !kernel->check && sp_stand_ins_of(kernel) &&
        (sp_stand_ins_of(kernel) == SP_SWEEP || (!kernel->axes && sp_settings.force) ||
         work <= SP_TRIPS_IN_LONG_CALL * SP_USUAL_CYCLES_FOR_BYTE * bytes))
        return 1;
    return sp_kernels.weigh_trip && (arrays || sp_kernels.loops_are_away) && sp_kernels.weigh_trip(kernel, work, bytes);
}
