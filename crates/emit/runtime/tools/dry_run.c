/* Goes through a kernel's messages for every rank, without data and without MPI, and prints what would be sent. */
#include "core/machine.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/distribution.h"
#include "grid/grain.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"
#include "kernels/hpf_layouts.h"

#include <stdio.h>
#include <stdlib.h>

/* Past this many turns between two ranks, nothing is predicted. */
#define SP_MOST_TURNS 200000000L

static long sp_turns_taken, *sp_sent, *sp_received;

static void sp_count(stayput_talk *talk, void *first, long count, long stride, long size) {
    (void)first, (void)stride;
    talk->used += count * size;
}

static int sp_rehearse_turn(stayput_talk *talk) {
    sp_call *call = (sp_call *)talk->ranks;
    if (talk->used) {
        sp_add_sent(call, talk->kind, sp_ceiling(talk->used, sp_settings.piece), talk->used);
        sp_sent[talk->peer] += talk->kind == STAYPUT_SEND ? talk->used : 0;
        sp_received[talk->peer] += talk->kind == STAYPUT_EXIT ? 0 : talk->used;
        talk->used = 0;
    }
    while (talk->kind != STAYPUT_RECEIVE && talk->kind != STAYPUT_EXPECT && sp_next_peer(talk)) {
        if (++sp_turns_taken > SP_MOST_TURNS)
            exit(EXIT_FAILURE);
        if (talk->sending)
            return 1;
    }
    return 0;
}

static void sp_print_boxes(const stayput_kernel *kernel, const stayput_estimate *whole, const sp_command *command) {
    printf("\"boxes\": [");
    for (int rank = 0; rank < sp_grid_size(&command->grid); rank++) {
        long box[2 * STAYPUT_AXES];
        sp_box(&command->grid, (const long *)(command + 1), rank, 0, 0, box);
        for (int k = 0; k < kernel->axes; k++)
            printf("%s[%ld, %ld]", k ? ", " : rank ? "], [" : "[", stayput_max(box[2 * k], whole->first[k]),
                   stayput_min(box[2 * k + 1], whole->last[k]));
    }
    printf("]]");
}

/* The formats of the first lead, on a template that ends where the kernel does. */
static sp_dealing sp_as_written(const stayput_kernel *kernel, const void *values) {
    stayput_lead lead = {0};
    if (kernel->leads)
        kernel->lead(values, 0, &lead);
    stayput_estimate whole = sp_whole_estimate(kernel, values);
    sp_dealing dealing = {0};
    for (int k = 0; k < kernel->axes; k++)
        if (lead.format[k]) {
            dealing.axes++;
            dealing.origin[k] = stayput_min(lead.offset[k], whole.first[k]);
            long cells = stayput_max(1, whole.last[k] - dealing.origin[k] + 1);
            dealing.along[k] = (sp_layout){.cyclic = lead.format[k] > 0, .size = lead.format[k], .cells = cells};
        }
    return dealing;
}

/* Prints one line of JSON: null if the kernel would stay on rank 0. */
STAYPUT_API void stayput_rehearse(const stayput_kernel *kernel, const void *values, double work, int ranks, int force) {
    sp_read_settings();
    sp_read_machine();
    sp_settings.force = force;
    size_t size;
    sp_dealing dealing = sp_as_written(kernel, values);
    sp_choice choice = {.kernel = kernel, .values = values, .dealing = &dealing, .threads = 1};
    sp_command *command = sp_command_for(&choice, work, ranks, &size);
    if (!command) {
        puts("null");
        return;
    }
    const sp_grid *grid = &command->grid;
    int used = sp_grid_size(grid), links = 0;
    stayput_array *arrays = calloc((size_t)kernel->arrays + 1, sizeof *arrays);
    long totals[SP_TOTALS] = {0}, most = 0;
    sp_sent = calloc(2 * (size_t)used, sizeof *sp_sent);
    sp_received = sp_sent + used;
    printf("{\"inside\": [");
    for (int rank = 0; rank < used; rank++) {
        sp_call call;
        sp_join_call(&call, command, rank, &(stayput_ranks){.turn = sp_rehearse_turn, .move = sp_count, .strip = sp_model_strip});
        kernel->spread(values, arrays, &call.ranks);
        sp_add_rank(totals, call.totals, rank, size);
        for (int to = 0; to < used; sp_sent[to++] = 0)
            if (sp_sent[to])
                printf("%s{\"from\": %d, \"to\": %d, \"bytes\": %ld}", links++ ? ", " : "", rank, to, sp_sent[to]);
    }
    for (int rank = 0; rank < used; rank++)
        most = stayput_max(most, sp_received[rank]);
    printf("], \"most_received\": %ld, \"depth\": %ld, \"messages\": %ld, ", most, grid->depth, totals[SP_MESSAGES]);
    printf("\"bytes\": {\"entry\": %ld, \"inside\": %ld, \"exit\": %ld}, ", totals[SP_ENTRY_BYTES], totals[SP_INSIDE_BYTES],
           totals[SP_EXIT_BYTES]);
    printf("\"rounds\": %d, ", grid->rounds);
    for (int k = 0; k < kernel->axes; k++)
        printf("%s%d", k ? ", " : "\"shape\": [", grid->shape[k]);
    printf("], ");
    sp_print_boxes(kernel, &choice.whole, command);
    puts("}");
    free(sp_sent), free(arrays), free(command);
}
