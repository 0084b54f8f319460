#include "distributed/calls.h"

#include "arrays/context.h"
#include "arrays/shadow_copies.h"
#include "core/context.h"
#include "core/environment.h"
#include "core/errors.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "distributed/memory.h"
#include "distributed/prefault.h"
#include "grid/call.h"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "irregular/global_arrays.h"
#include "irregular/inspector.h"
#include "mpi/commands.h"
#include "mpi/context.h"
#include "mpi/grain_tuning.h"
#include "mpi/messages.h"
#include "mpi/sums.h"
#include "threads/pool.h"

#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sp_note_tasks(stayput_kernel *kernel, const sp_call *call) {
    for (stayput_task *task = kernel->tasks; task && task < kernel->tasks + kernel->task_count; task++)
        for (int rank = 0; rank < sp_grid_size(&call->grid) && rank < 64; rank++) {
            long box[2 * STAYPUT_AXES];
            sp_box(&call->grid, call->cuts, rank, 0, 0, box);
            task->ranks |= (unsigned long)(box[0] <= task->cell && task->cell <= box[1]) << rank;
        }
}

static const stayput_ranks sp_operations = {
    .next_peer = sp_advance_exchange, .transfer = sp_transfer_run, .strip = sp_tuned_strip, .add = sp_add_on_ranks};

static const stayput_kernel *sp_plan_for(const stayput_kernel *kernel, const sp_grid *grid) {
    return grid->is_alternative ? kernel->alternative : kernel;
}

static void sp_take_part(stayput_kernel *kernel, const void *values, const stayput_array *arrays, sp_call *call,
                         sp_inspection *found) {
    sp_open_globals(found, call, arrays);
    sp_begin_computing();
    sp_plan_for(kernel, &call->grid)->distributed(values, arrays, &call->ranks);
    sp_end_computing();
    if (!call->totals[SP_EXIT_TIME])
        call->totals[SP_EXIT_TIME] = sp_nanoseconds() - call->started;
    sp_end_tuning(call);
    sp_wait_for_sends(0);
    sp_close_globals(found, kernel, arrays);
}

static int sp_may_lead(const stayput_kernel *kernel) {
    return kernel->axes && kernel->known_to_all && (sp_mpi.has_one_libm || !kernel->calls_libm) &&
           sp_mpi_tls.is_main_thread && !sp_mpi.running && !sp_settings.forked && !omp_in_parallel();
}

static void sp_send_reply(const sp_call *call) {
    sp_reply reply = {.flags = sp_core_tls.program.flags, .keeps_promise = sp_keeps_promise()};
    memcpy(reply.totals, call->totals, sizeof reply.totals);
    sp_merge_error(&reply.error, &sp_core_tls.last_error);
    MPI_Send(&reply, reply.error.number ? (int)sizeof reply : SP_REPLY_BYTES, MPI_BYTE, 0, SP_TAG_TOTALS,
             MPI_COMM_WORLD);
}

static void sp_receive_reply(sp_call *call, int rank) {
    sp_reply reply = {0};
    MPI_Recv(&reply, sizeof reply, MPI_BYTE, rank, SP_TAG_TOTALS, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    memcpy(call->totals, reply.totals, sizeof reply.totals);
    sp_core_tls.program.flags |= reply.flags;
    if (!reply.keeps_promise)
        sp_mpi.promises[rank].promised = 0;
    sp_merge_error(&sp_core_tls.last_error, &reply.error);
}

static void sp_collect(stayput_kernel *kernel, sp_call *call, size_t size, int ranks) {
    long entered = 0, computed = 0;
    for (int rank = 0; rank < ranks; rank++) {
        if (rank)
            sp_receive_reply(call, rank);
        sp_add_rank(kernel->totals, call->totals, rank, size);
        kernel->more_ranks += call->totals[SP_EXIT_TIME] - call->totals[SP_ENTRY_TIME];
        entered = stayput_max(entered, call->totals[SP_ENTRY_TIME]);
        computed = stayput_max(computed, call->totals[SP_EXIT_TIME]);
    }
    kernel->more_ranks -= sp_nanoseconds() - call->started;
    kernel->totals[SP_ENTRY_TIME] += entered;
    kernel->totals[SP_EXIT_TIME] += stayput_max(0, sp_nanoseconds() - call->started - computed);
    sp_mpi.running = NULL;
}

static int sp_agree_on_room(const sp_choice *choice, const sp_command *command, const sp_inspection *found) {
    sp_need need = sp_need_of_call(choice, command, found);
    sp_mpi.running = choice->kernel;
    int have_room = sp_have_room(need, sp_grid_size(&command->grid));
    sp_mpi.running = NULL;
    return have_room;
}

int sp_lead(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work) {
    if (!sp_may_lead(kernel))
        return 0;
    size_t size;
    sp_distribution distribution = sp_find_distribution(kernel, values, arrays);
    sp_choice choice = {.kernel = kernel, .values = values, .distribution = &distribution, .threads = sp_threads()};
    sp_command *command = sp_command_for(&choice, work, sp_mpi.size, &size);
    if (choice.too_large && sp_worker_bytes() == sp_settings.memory && !kernel->too_large++)
        fprintf(stderr, "stayput: %s:%d runs on rank 0 alone: no grid of %d ranks fits STAYPUT_MEMORY\n", kernel->file,
                kernel->line, sp_mpi.size);
    if (!command)
        return 0;
    sp_inspection found = {0};
    sp_shadows shadows;
    if (!sp_make_shadows(&shadows, kernel, values, arrays, STAYPUT_MAY_WRITE))
        return free(command), 0;
    if ((kernel->inspector && !sp_inspect(&found, kernel, values, arrays, command, work, sp_threads())) ||
        !sp_agree_on_room(&choice, command, &found)) {
        sp_end_inspection(&found);
        sp_end_shadows(&shadows, 0);
        free(command);
        return 0;
    }
    sp_mpi.running = kernel;
    sp_give_command(command, size, sp_grid_size(&command->grid));

    sp_call call;
    sp_join_call(&call, command, sp_mpi.rank, &sp_operations);
    sp_share_inspection(&found, kernel, &call);
    sp_map_ahead(&call.grid, arrays, kernel->arrays, sp_grid_size(&call.grid));
    sp_take_part(kernel, values, arrays, &call, &found);
    sp_arrays_tls.on_new_memory = NULL;
    sp_end_shadows(&shadows, 1);
    sp_note_tasks(kernel, &call);
    kernel->ranks = sp_grid_size(&call.grid), kernel->grain = call.grain;
    sp_collect(kernel, &call, size, sp_grid_size(&command->grid));
    free(command);
    return 1;
}

static stayput_kernel *sp_kernel_of(const sp_command *command) {
    stayput_kernel *kernel = sp_core.kernels;
    while (kernel && strncmp(kernel->name, command->name, sizeof command->name - 1))
        kernel = kernel->next;
    if (!kernel)
        sp_fail("rank %d runs another program than rank 0", sp_mpi.rank);
    return kernel;
}

void sp_follow(const sp_command *command) {
    stayput_kernel *kernel = sp_kernel_of(command);
    const void *values = (const char *)command + sp_values_offset(&command->grid);
    stayput_array *arrays = sp_allocate((size_t)kernel->arrays * sizeof *arrays);
    sp_call call;
    sp_set_environment(&command->program);
    sp_core_tls.program = sp_set_aside();
    sp_join_call(&call, command, sp_mpi.rank, &sp_operations);
    sp_inspection found = {0};
    sp_share_inspection(&found, kernel, &call);
    sp_plan_for(kernel, &call.grid)->storage(values, arrays, &call.ranks);
    sp_narrow(&found, sp_mpi.rank, arrays);
    sp_map_ahead(&call.grid, arrays, kernel->arrays, 1);
    for (int k = 0; k < kernel->arrays; k++)
        stayput_take(&arrays[k]);
    sp_take_part(kernel, values, arrays, &call, &found);
    sp_send_reply(&call);
    for (int k = 0; k < kernel->arrays; k++)
        stayput_give();
    free(arrays);
}
