#include "distributed/memory.h"

#include "arrays/buffers.h"
#include "arrays/context.h"
#include "arrays/layout.h"
#include "arrays/sections.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "irregular/inspector.h"
#include "irregular/replication.h"
#include "mpi/commands.h"
#include "mpi/context.h"
#include "mpi/messages.h"

#include <math.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdlib.h>

static void sp_raise_need(sp_need *need, int rank, double bytes) {
    double *most = rank ? &need->worker : &need->leader;
    *most = fmax(*most, bytes);
}

/* A rank may send all of a phase before it receives any. That is about what it holds, unless less ever `crosses` a
 * cut. */
static double sp_message_bytes(double held, double crosses, int ranks) {
    double chunks = 2.0 * (ranks - 1) + SP_CHUNKS_AHEAD + SP_CHUNKS_BEHIND;
    return fmin(held, 2 * crosses) + chunks * (double)sp_settings.piece + 2 * SP_LIBRARY_BYTES;
}

/* For the window of global arrays, of which a rank maps its neighbours' parts too, and for the lists of rows. */
static double sp_need_of_inspection(const sp_inspection *found) {
    double window = 0, listed = 0;
    for (int k = 0; k < found->copies.arrays; k++) {
        const sp_blocks *blocks = &found->copies.blocks[k];
        window += (double)(sp_block_length(blocks, blocks->group) * blocks->size);
    }
    for (int k = 0; k < found->copies.arrays * found->copies.ranks; k++)
        listed += (double)(found->irregular.wants[k].count + 1) * sizeof(long[2]);
    return window * (double)stayput_min(stayput_max(1, sp_settings.neighbours), found->copies.ranks) + listed;
}

sp_need sp_need_of_call(const sp_choice *choice, const sp_command *command, const sp_inspection *found) {
    const stayput_kernel *kernel = choice->kernel;
    const sp_grid *grid = &command->grid;
    stayput_array *arrays = sp_allocate((size_t)kernel->arrays * sizeof *arrays);
    double crosses = grid->rounds * sp_cut_bytes(&choice->whole, grid, 1);
    int ranks = sp_grid_size(grid);
    sp_need need = {0, sp_message_bytes(0, 0, ranks)};
    for (int rank = 0; rank < ranks; rank++) {
        stayput_ranks place = {0};
        double once = 0, each = 0, stored = 0;
        sp_place(&place, grid, (const long *)(command + 1), rank);
        kernel->storage(choice->values, arrays, &place);
        sp_narrow(found, rank, arrays);
        for (int k = 0; k < kernel->arrays; k++)
            stored += sp_box_bytes(&arrays[k], -1) * (double)stayput_max(1, sp_row_stride(&arrays[k]));
        if (kernel->temporaries)
            kernel->temporaries(choice->values, &place, &once, &each);
        double messages = sp_message_bytes(stored + once, kernel->inspector ? INFINITY : crosses, ranks);
        double threads = rank ? sp_mpi.most_threads : choice->threads;
        sp_raise_need(&need, rank, (rank ? stored : 0) + once + each * threads + messages);
    }
    free(arrays);
    double more = sp_need_of_inspection(found);
    return (sp_need){need.leader + more, need.worker + more};
}

/* Twice the bytes if it can, so that calls which grow little by little are seldom asked about. */
static long sp_promise(double bytes) {
    sp_arrays.has_grown = 0;
    if (sp_can_spare(2 * bytes))
        return sp_mpi.promised = 2 * (long)ceil(bytes);
    if (!sp_can_spare(bytes))
        sp_free_buffers(), sp_free_spare_chunks();
    return sp_mpi.promised = sp_can_spare(bytes) ? (long)ceil(bytes) : 0;
}

int sp_keeps_promise(void) {
    if (atomic_exchange(&sp_arrays.has_grown, 0) && !sp_can_spare((double)sp_mpi.promised))
        sp_mpi.promised = 0;
    return sp_mpi.promised > 0;
}

void sp_answer_for_room(const sp_question *bytes) {
    MPI_Send(&(double){(double)sp_promise(*bytes)}, 1, MPI_DOUBLE, 0, SP_TAG_TOTALS, MPI_COMM_WORLD);
}

int sp_have_room(sp_need need, int ranks) {
    for (int rank = 1; rank < ranks; rank++)
        if (sp_mpi.promises[rank].refused && sp_mpi.promises[rank].refused <= need.worker)
            return 0;
    if (!sp_promise(need.leader))
        return 0;
    while (ranks > 1 && sp_mpi.promises[ranks - 1].promised >= need.worker)
        ranks--;
    if (ranks > 1)
        sp_give_command(&need.worker, sizeof(sp_question), ranks);
    int all_have = 1;
    for (int rank = 1; rank < ranks; rank++) {
        MPI_Request answer;
        MPI_Irecv(&sp_mpi.promises[rank].promised, 1, MPI_DOUBLE, rank, SP_TAG_TOTALS, MPI_COMM_WORLD, &answer);
        sp_complete(&answer, MPI_STATUS_IGNORE);
        if (!sp_mpi.promises[rank].promised)
            sp_mpi.promises[rank].refused = need.worker;
        all_have &= sp_mpi.promises[rank].promised > 0;
    }
    return all_have;
}
