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

/* Past this many exchanges between two ranks, nothing is predicted. */
#define SP_MOST_EXCHANGES 200000000L

static long sp_exchanges, *sp_sent, *sp_received;

static void sp_count(stayput_exchange *exchange, void *first, long count, long stride, long size) {
    (void)first, (void)stride;
    exchange->used += count * size;
}

static int sp_advance_dry_run(stayput_exchange *exchange) {
    sp_call *call = (sp_call *)exchange->ranks;
    if (exchange->used) {
        sp_add_sent(call, exchange->kind, sp_ceiling(exchange->used, sp_settings.piece), exchange->used);
        sp_sent[exchange->peer] += sp_is_at_ends(exchange->kind) ? 0 : exchange->used;
        sp_received[exchange->peer] += exchange->kind == STAYPUT_EXIT ? 0 : exchange->used;
        exchange->used = 0;
    }
    int may_send = exchange->kind == STAYPUT_RECEIVE ? call->grid.relays : exchange->kind != STAYPUT_EXPECT;
    while (may_send && sp_next_peer(exchange)) {
        if (++sp_exchanges > SP_MOST_EXCHANGES)
            exit(EXIT_FAILURE);
        if (exchange->sending)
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

/* The formats of the first alignment target, on a template that ends where the kernel does. */
static sp_distribution sp_as_written(const stayput_kernel *kernel, const void *values) {
    stayput_alignment alignment = {0};
    if (kernel->alignment_count)
        kernel->alignment(values, 0, &alignment);
    stayput_estimate whole = sp_whole_estimate(kernel, values);
    sp_distribution distribution = {0};
    for (int k = 0; k < kernel->axes; k++)
        if (alignment.format[k]) {
            distribution.axes++;
            distribution.origin[k] = stayput_min(alignment.offset[k], whole.first[k]);
            long cells = stayput_max(1, whole.last[k] - distribution.origin[k] + 1);
            distribution.along[k] = (sp_layout){
                .cyclic = alignment.format[k] > 0, .size = alignment.format[k], .cells = cells};
        }
    return distribution;
}

/* Prints one line of JSON: null if the kernel would stay on rank 0. */
STAYPUT_API void stayput_dry_run(const stayput_kernel *kernel, const void *values, double work, int ranks, int force) {
    sp_read_settings();
    sp_read_machine();
    sp_settings.force = force;
    size_t size;
    sp_distribution distribution = sp_as_written(kernel, values);
    sp_choice choice = {.kernel = kernel, .values = values, .distribution = &distribution, .threads = 1};
    sp_command *command = sp_command_for(&choice, work, ranks, &size);
    if (!command) {
        puts("null");
        return;
    }
    const sp_grid *grid = &command->grid;
    kernel = choice.kernel;
    int used = sp_grid_size(grid), links = 0;
    stayput_array *arrays = calloc((size_t)kernel->arrays + 1, sizeof *arrays);
    long totals[SP_TOTALS] = {0}, most = 0;
    sp_sent = calloc(2 * (size_t)used, sizeof *sp_sent);
    sp_received = sp_sent + used;
    printf("{\"inside\": [");
    for (int rank = 0; rank < used; rank++) {
        sp_call call;
        sp_join_call(&call, command, rank,
                     &(stayput_ranks){.next_peer = sp_advance_dry_run, .transfer = sp_count, .strip = sp_model_strip});
        kernel->distributed(values, arrays, &call.ranks);
        sp_add_rank(totals, call.totals, rank, size);
        for (int to = 0; to < used; sp_sent[to++] = 0)
            if (sp_sent[to])
                printf("%s{\"from\": %d, \"to\": %d, \"bytes\": %ld}", links++ ? ", " : "", rank, to, sp_sent[to]);
    }
    for (int rank = 0; rank < used; rank++)
        most = stayput_max(most, sp_received[rank]);
    printf("], \"most_received\": %ld, \"depth\": %ld, \"messages\": %ld, ", most, grid->depth, totals[SP_MESSAGES]);
    printf("\"bytes\": {\"entry\": %ld, \"inside\": %ld, \"exit\": %ld}, ", totals[SP_ENTRY_BYTES],
           totals[SP_INSIDE_BYTES], totals[SP_EXIT_BYTES]);
    printf("\"rounds\": %d, \"redistributes\": %s, ", grid->rounds, kernel->redistributes ? "true" : "false");
    for (int k = 0; k < kernel->axes; k++)
        printf("%s%d", k ? ", " : "\"shape\": [", grid->shape[k]);
    printf("], ");
    sp_print_boxes(kernel, &choice.whole, command);
    puts("}");
    free(sp_sent), free(arrays), free(command);
}
