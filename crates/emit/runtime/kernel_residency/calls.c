#include "kernel_residency/calls.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "arrays/sections.h"
#include "core/context.h"
#include "core/machine.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/signals.h"
#include "core/support.h"
#include "distributed/calls.h"
#include "distributed/memory.h"
#include "distributed/prefault.h"
#include "grid/call.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "kernel_residency/aliasing.h"
#include "kernel_residency/arrays.h"
#include "kernel_residency/context.h"
#include "kernel_residency/directory.h"
#include "kernel_residency/policy.h"
#include "kernels/context.h"
#include "kernels/dispatch.h"
#include "kernels/residency.h"
#include "mpi/context.h"
#include "mpi/grain_tuning.h"
#include "mpi/messages.h"
#include "mpi/sums.h"
#include "threads/context.h"
#include "threads/pool.h"

#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static int sp_advance_inside(stayput_exchange *exchange) {
    return exchange->kind != STAYPUT_ENTRY && exchange->kind != STAYPUT_EXIT && sp_advance_exchange(exchange);
}

static const stayput_ranks sp_resident_operations = {
    .next_peer = sp_advance_inside, .transfer = sp_transfer_run, .strip = sp_tuned_strip, .add = sp_add_on_ranks};

/* For the kernel's arrays, as far as every rank knows them. */
static sp_use *sp_new_uses(const stayput_kernel *kernel, const void *values) {
    sp_use *uses = sp_allocate((size_t)kernel->arrays * sizeof *uses);
    stayput_array *stored = sp_allocate((size_t)kernel->arrays * sizeof *stored);
    kernel->storage(values, stored, &(stayput_ranks){.depth = 1});
    for (int k = 0; k < kernel->arrays; k++)
        uses[k] = (sp_use){.array = stored[k], .step = stayput_max(1, sp_row_stride(&stored[k]))};
    free(stored);
    return uses;
}

/* Writes the end of a command, or reads it, or with a null `words` only measures it. It gives its bytes. */
static size_t sp_spell_uses(sp_use *uses, int count, char *words, int reading) {
    size_t bytes = 0;
    for (sp_use *use = uses; use < uses + count; use++) {
        size_t corner = (size_t)use->array.dimensions * sizeof(long);
        const struct { void *at; size_t size;
        } fields[] = {{&use->resident, sizeof use->resident},
                      {&use->array.flags, sizeof(int)},
                      {use->box.lo, corner},
                      {use->box.hi, corner}};
        for (size_t k = 0; k < sizeof fields / sizeof *fields; bytes += fields[k++].size)
            if (words)
                memcpy(reading ? fields[k].at : words + bytes, reading ? words + bytes : fields[k].at, fields[k].size);
    }
    return bytes;
}

static size_t sp_uses_offset(const stayput_kernel *kernel, const sp_command *command) {
    return sp_values_offset(&command->grid) + (size_t)kernel->values_size;
}

static void sp_take_part_resident(stayput_kernel *kernel, const sp_command *command, sp_use *uses, sp_call *call) {
    int computes = sp_mpi.rank < sp_grid_size(&command->grid);
    sp_join_call(call, command, computes ? sp_mpi.rank : 0, &sp_resident_operations);
    call->rank = sp_mpi.rank;
    stayput_array *arrays = sp_allocate((size_t)kernel->arrays * sizeof *arrays);
    for (int k = 0; k < kernel->arrays; k++)
        arrays[k] = sp_with_box(uses[k].array, &uses[k].box);
    sp_map_ahead(&call->grid, arrays, kernel->arrays, sp_grid_size(&call->grid));
    sp_fetch(call, uses, kernel->arrays, sp_mpi.size);
    for (int k = 0; k < kernel->arrays; k++)
        if (uses[k].resident >= 0)
            arrays[k] = sp_residency.arrays.at[uses[k].resident].local;
    if (computes)
        sp_compute_part(kernel, (const char *)command + sp_values_offset(&command->grid), arrays, call);
    call->totals[SP_EXIT_TIME] = sp_nanoseconds() - call->started;
    sp_end_tuning(call);
    sp_release_resident(call, 0, sp_mpi.size);
    if (kernel->check)
        sp_show_resident(call, sp_mpi.size);
    sp_arrays_tls.on_new_memory = NULL;
    free(arrays);
}

static void sp_take_part_in_gather(sp_call *call) {
    *call = (sp_call){.rank = sp_mpi.rank, .started = sp_nanoseconds()};
    sp_release_resident(call, 1, sp_mpi.size);
}

void sp_end_period(void) {
    sp_call call;
    sp_order(sp_residency.kernel, &(sp_command){0}, sizeof(sp_command), sp_mpi.size);
    sp_take_part_in_gather(&call);
    sp_collect(sp_residency.kernel, &call, sizeof(sp_command), sp_mpi.size);
    /* Within a call, the call's own time includes this. */
    if (!sp_kernels_tls.resident_call)
        sp_residency.kernel->nanoseconds += sp_nanoseconds() - call.started;
    sp_residency.ranges.count = 0;
    sp_note_period_end();
}

/* The bytes of the storage that a rank takes anew for the array of `use`, which other uses may share. */
static double sp_growth(const sp_use *use, const sp_use *uses, int count, int rank) {
    int is_known = use->resident < (long)sp_residency.arrays.count;
    sp_resident_array resident = is_known ? sp_residency.arrays.at[use->resident]
                                          : (sp_resident_array){.program = use->array, .whole = use->box};
    sp_section before = {0}, after, whole = resident.whole;
    int held = sp_room_for(resident.directory, rank, &before, 0), holds = held,
        has_may_writes = resident.has_may_writes;
    after = before;
    for (const sp_use *other = uses; other < uses + count; other++) {
        if (other->resident != use->resident)
            continue;
        sp_enclose(&whole, &other->box);
        has_may_writes |= other->array.flags & STAYPUT_MAY_WRITE;
        for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
            holds = sp_room_for(other->events[kind], rank, &after, holds);
    }
    int is_in_place = sp_is_in_place(&resident, rank);
    stayput_array box = sp_with_box(resident.program, is_in_place ? &whole : &after);
    if (is_in_place)
        return sp_needs_shadow(&resident, &whole, has_may_writes)
                   ? sp_stored_bytes(&box, sp_row_stride(&box)) + sp_box_bytes(&box, -1)
                   : 0;
    return holds && (!held || memcmp(&before, &after, sizeof after)) ? sp_stored_bytes(&box, use->step) : 0;
}

/* If a call repeats earlier ones, only rank 0 may have to take more for its arrays. */
static int sp_has_room_resident(const sp_choice *choice, const sp_command *command, const sp_use *uses, int repeats) {
    sp_need growth = {0}, need = sp_need_of_call(choice, command, NULL, sp_mpi.size);
    for (int rank = 0, count = choice->kernel->arrays; rank < (repeats ? 1 : sp_mpi.size); rank++) {
        double bytes = 0;
        for (const sp_use *use = uses; use < uses + count; use++)
            bytes += use->resident < 0 ? 0 : sp_growth(use, uses, count, rank);
        sp_raise_need(&growth, rank, bytes);
    }
    return sp_agree_on_room(choice->kernel, (sp_need){need.leader + growth.leader, need.worker + growth.worker},
                            sp_mpi.size);
}

/* Runs a call if its arrays can join those that are resident. */
static int sp_try_resident(stayput_kernel *kernel, sp_choice *choice, const stayput_array *arrays, double work) {
    long started = sp_nanoseconds();
    sp_use *uses = sp_new_uses(kernel, choice->values);
    for (int k = 0; k < kernel->arrays; k++)
        uses[k].array = arrays[k], uses[k].box = sp_section_of(&arrays[k]);
    sp_identify(uses, kernel->arrays);
    size_t size, more = sp_spell_uses(uses, kernel->arrays, NULL, 0);
    stayput_residency *residency = sp_kernels_tls.resident_call->residency;
    sp_command *command = sp_resident_command(choice, sp_settings.force ? sp_mpi.size : residency->ranks, more, &size);
    int runs = command && (sp_kernels_tls.has_resident_arrays || sp_grid_size(&command->grid) > 1);
    if (runs)
        sp_find_events(kernel, sp_kernels_tls.resident_call->footprint, command, uses);
    int admitted = runs ? sp_admit(uses, kernel->arrays, arrays, sp_kernels_tls.resident_call, sp_mpi.size)
                        : SP_REFUSED;
    if ((runs = admitted != SP_REFUSED && sp_has_room_resident(choice, command, uses, admitted == SP_REPEATED))) {
        if (!sp_kernels_tls.has_resident_arrays)
            sp_note_period_start(residency);
        sp_residency.kernel = kernel;
        sp_spell_uses(uses, kernel->arrays, (char *)command + sp_uses_offset(kernel, command), 0);
        long entering = kernel->totals[SP_ENTRY_TIME];
        sp_call call;
        sp_order(kernel, command, size, sp_mpi.size);
        sp_take_part_resident(kernel, command, uses, &call);
        sp_note_grid(kernel, &call);
        sp_collect(kernel, &call, size, sp_mpi.size);
        sp_threading_tls.was_parallel |= sp_grid_size(&call.grid) > 1;
        /* Distributing new boxes is paid for once, and not in every pass. */
        started += admitted == SP_WITH_NEW_BOXES ? kernel->totals[SP_ENTRY_TIME] - entering : 0;
        sp_note_saving(choice, work, sp_cycles_since(started));
    }
    for (int k = 0; !runs && k < kernel->arrays * SP_EVENT_KINDS; k++)
        sp_free_events(uses[k / SP_EVENT_KINDS].events[k % SP_EVENT_KINDS]);
    if (!sp_kernels_tls.has_resident_arrays)
        sp_forget_patterns(), sp_residency.ranges.count = 0;
    free(uses), free(command);
    return runs;
}

/* Until arrays are resident, a call of fewer latencies than this is not worth a look. */
enum { SP_LEAST_LATENCIES = 8 };

int sp_lead_resident(stayput_kernel *kernel, const void *values, const stayput_array *arrays, double work) {
    if (!sp_kernels_tls.resident_call)
        return SP_NOT_RUN;
    if (sp_kernels_tls.has_resident_arrays &&
        sp_hides_scalar(&sp_residency.ranges, arrays, kernel->arrays, sp_kernels_tls.resident_call))
        return sp_end_period(), SP_STALE;
    int may = sp_may_lead(kernel) && sp_can_be_resident(kernel, arrays);
    if (sp_kernels_tls.has_resident_arrays &&
        (!may || sp_residency.current != sp_kernels_tls.resident_call->residency || sp_is_futile()))
        sp_end_period();
    if (!may || (!sp_kernels_tls.has_resident_arrays && !sp_settings.force &&
                 work / sp_threads() < SP_LEAST_LATENCIES * sp_machine.latency))
        return SP_NOT_RUN;
    sp_distribution distribution = sp_find_distribution(kernel, values, arrays);
    sp_choice choice = {kernel, values, sp_whole_estimate(kernel, values), &distribution, sp_threads(), 0};
    sp_keep_to_strips(sp_kernels_tls.resident_call->residency, &choice);
    if (sp_kernels_tls.has_resident_arrays && sp_try_resident(kernel, &choice, arrays, work))
        return SP_RAN;
    if (sp_kernels_tls.has_resident_arrays)
        sp_end_period();
    if (!sp_settings.force && !sp_is_time(sp_kernels_tls.resident_call->residency, &choice, sp_mpi.size, work)) {
        sp_kernels.timed.started = sp_nanoseconds(), sp_kernels.timed.work = work / choice.threads;
        return SP_NOT_RUN;
    }
    /* A handler could run between two calls, and would find the arrays out of date. */
    sigset_t handled = sp_blockable_signals();
    if (!sp_keep_handled(&handled) && sp_try_resident(kernel, &choice, arrays, work))
        return SP_RAN;
    sp_note_failure(sp_kernels_tls.resident_call->residency);
    return SP_NOT_RUN;
}

int sp_is_resident_command(const sp_command *command, size_t size) {
    return !*command->name || size > sp_uses_offset(sp_kernel_of(command), command);
}

void sp_follow_resident(sp_command *command) {
    sp_call call;
    if (*command->name) {
        stayput_kernel *kernel = sp_kernel_of(command);
        const sp_named_footprint *named = sp_kernels.footprints.at;
        while (strcmp(named->name, kernel->name))
            named++;
        sp_take_environment(command);
        sp_use *uses = sp_new_uses(kernel, (const char *)command + sp_values_offset(&command->grid));
        sp_spell_uses(uses, kernel->arrays, (char *)command + sp_uses_offset(kernel, command), 1);
        sp_find_events(kernel, named->footprint, command, uses);
        sp_take_part_resident(kernel, command, uses, &call);
        free(uses);
    } else {
        sp_core_tls.program.flags = 0; /* the program may have cleared those of the last call */
        sp_take_part_in_gather(&call);
    }
    sp_send_reply(&call);
}
