#include "grid/call.h"

#include "core/context.h"
#include "core/machine.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "grid/broadcast.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"

#include <string.h>

size_t sp_values_offset(const sp_grid *grid) {
    return sizeof(sp_command) + ((size_t)sp_cut_count(grid) * sizeof(long) + 15) / 16 * 16;
}

sp_command *sp_command_for(sp_choice *choice, double work, int ranks, size_t *size) {
    if (!sp_settings.force && work < sp_machine.rank_start)
        return NULL;
    choice->whole = sp_whole_estimate(choice->kernel, choice->values);
    sp_grid grid = sp_choose_grid(choice, ranks, work);
    if (sp_grid_size(&grid) == 1)
        return NULL;
    *size = sp_values_offset(&grid) + (size_t)choice->kernel->values_size;
    sp_command *command = memset(sp_allocate(*size), 0, *size);
    strncpy(command->name, choice->kernel->name, sizeof command->name - 1);
    command->grid = grid, command->threads = choice->threads, command->program = sp_core_tls.program;
    memcpy((char *)command + sp_values_offset(&grid), choice->values, (size_t)choice->kernel->values_size);
    sp_choose_cuts(choice, &grid, (long *)(command + 1));
    return command;
}

void sp_add_sent(sp_call *call, int kind, long messages, long bytes) {
    call->totals[SP_MESSAGES] += messages;
    call->totals[kind == STAYPUT_ENTRY  ? SP_ENTRY_BYTES
                 : kind == STAYPUT_EXIT ? SP_EXIT_BYTES
                                        : SP_INSIDE_BYTES] += bytes;
}

void sp_add_rank(long *sum, const long *totals, int rank, size_t command_size) {
    const long overhead[SP_TOTALS] = {
        [SP_MESSAGES] = 2, [SP_ENTRY_BYTES] = (long)command_size, [SP_EXIT_BYTES] = SP_REPLY_BYTES};
    for (int k = 0; k <= SP_EXIT_BYTES; k++)
        sum[k] += totals[k] + (rank ? overhead[k] : 0);
}

int sp_parent(const sp_grid *grid, int rank, int axes) {
    int at[STAYPUT_AXES];
    sp_coordinates(grid, rank, at);
    for (int k = 0; k < STAYPUT_AXES; k++)
        if (axes >> k & 1 && at[k]) {
            int highest = 1;
            while (2 * highest <= at[k])
                highest *= 2;
            at[k] -= highest;
            return sp_rank_at(grid, at);
        }
    return -1;
}

/* Who hands a rank its values on entry. They spread along the shared axes, from roots that get them from rank 0. */
static int sp_supplier(const sp_grid *grid, int rank, int shared) {
    return (int)stayput_max(0, sp_parent(grid, rank, shared));
}

/* On entry and exit, peers come in the order of their ranks, round by round. A supplier has the lower rank. But the
 * columns of an elimination finish one after the other, and leave in that order. */
static int sp_next_at_ends(stayput_exchange *exchange, const sp_call *call) {
    const sp_grid *grid = &call->grid;
    int entry = exchange->kind == STAYPUT_ENTRY, ranks = sp_grid_size(grid),
        rounds = exchange->shared & 1 ? 1 : grid->rounds;
    while (exchange->peers_seen < ranks * rounds) {
        int seen = exchange->peers_seen++, round = seen / ranks, peer = seen % ranks;
        if (!entry && grid->relays) {
            int boxes = sp_boxes_along(grid, 0);
            round = seen % boxes / grid->shape[0];
            peer = sp_rank_at(grid, (int[]){seen % grid->shape[0], seen / boxes, 0});
        }
        exchange->peer = peer;
        int low = peer < call->rank ? peer : call->rank, high = peer + call->rank - low;
        if (peer != call->rank && low == (entry ? sp_supplier(grid, high, exchange->shared) : 0)) {
            exchange->sending = call->rank == (entry ? low : high);
            sp_box(grid, call->cuts, high, round, round, entry ? exchange->to : exchange->from);
            return 1;
        }
    }
    return 0;
}

long sp_gap(const sp_grid *grid, const long *distance, int axis) {
    return distance && distance[axis] >= 0 ? distance[axis] + 2 * grid->overhang : -1;
}

/* Narrows the peers down to a block of the grid, so that an exchange does not take longer with more ranks. */
static void sp_find_near(stayput_exchange *exchange, const sp_call *call) {
    const sp_grid *grid = &call->grid;
    const long *cuts = call->cuts;
    int at[STAYPUT_AXES];
    sp_coordinates(grid, call->rank, at);
    for (int k = 0; k < STAYPUT_AXES; cuts += sp_boxes_along(grid, k++) + 1) {
        long gap = k == 0 && grid->rounds > 1 ? -1 : sp_gap(grid, exchange->distance, k);
        int low = gap < 0 ? 0 : at[k], high = gap < 0 ? grid->shape[k] - 1 : at[k];
        while (low > 0 && cuts[at[k]] - cuts[low] < gap)
            low--;
        while (high < grid->shape[k] - 1 && cuts[high + 1] - cuts[at[k] + 1] < gap)
            high++;
        high = k == 0 && exchange->peers == STAYPUT_UPSTREAM ? at[k] - 1 : high;
        low = k == 0 && exchange->peers == STAYPUT_NOT_UPSTREAM ? at[k] : low;
        exchange->nearest[k] = low;
        exchange->near[k] = high - low + 1;
    }
}

/* Between phases, each block-cyclic box exchanges with the boxes near it. Both sides go by the step between them, then
 * by rounds. */
static int sp_next_among_rounds(stayput_exchange *exchange, const sp_call *call) {
    const sp_grid *grid = &call->grid, near = {.shape = {1, exchange->near[1], exchange->near[2]}};
    int others = sp_grid_size(&near), period = grid->shape[0], boxes = sp_boxes_along(grid, 0), at[STAYPUT_AXES];
    int reach = (int)stayput_min(boxes, sp_ceiling(sp_gap(grid, exchange->distance, 0), grid->block));
    while (exchange->peers_seen / others / grid->rounds <= 2 * reach) {
        int round = exchange->peers_seen / others % grid->rounds,
            step = exchange->peers_seen / others / grid->rounds - reach;
        int box = round * period + sp_row_of(grid, call->rank) + (exchange->sending ? step : -step);
        sp_coordinates(&near, exchange->peers_seen++ % others, at);
        exchange->peer = sp_rank_at(grid,
                                    (int[]){box % period, at[1] + exchange->nearest[1], at[2] + exchange->nearest[2]});
        if (box >= 0 && box < boxes && exchange->peer != call->rank) {
            sp_box(grid, call->cuts, call->rank, round, round, exchange->sending ? exchange->from : exchange->to);
            sp_box(grid, call->cuts, exchange->peer, box / period, box / period,
                   exchange->sending ? exchange->to : exchange->from);
            return 1;
        }
    }
    return 0;
}

/* The corners for the values that one rank has for another in this round, if it can have any. Block-cyclic boxes send
 * to later ones only. A value reaches a rank once, for all its boxes from the next on. */
static int sp_set_corners(stayput_exchange *exchange, const sp_call *call, int from, int to) {
    const sp_grid *grid = &call->grid;
    int row = sp_row_of(grid, from), is_cyclic = grid->rounds > 1;
    int round = call->ranks.round - (is_cyclic && sp_row_of(grid, call->rank) < row);
    int first = round + (is_cyclic && sp_row_of(grid, to) < row);
    if (from == to || round < 0 || first >= grid->rounds)
        return 0;
    sp_box(grid, call->cuts, from, round, round, exchange->from);
    sp_box(grid, call->cuts, to, first, grid->rounds - 1, exchange->to);
    return 1;
}

/* The next of the ranks within reach, in the order of their boxes; or -1. */
static int sp_next_near(stayput_exchange *exchange, const sp_call *call) {
    const sp_grid *grid = &call->grid, near = {.shape = {exchange->near[0], exchange->near[1], exchange->near[2]}};
    int at[STAYPUT_AXES];
    if (exchange->peers_seen >= sp_grid_size(&near))
        return -1;
    sp_coordinates(&near, exchange->peers_seen++, at);
    for (int k = 0; k < STAYPUT_AXES; k++)
        at[k] += exchange->nearest[k];
    at[0] = grid->rounds > 1 ? (at[0] + sp_row_of(grid, call->rank) + 1) % grid->shape[0] : at[0];
    return sp_rank_at(grid, at);
}

/* A rank sends its own values to its children in their broadcast. Those of each other writer it receives from its
 * parent, and passes on at once. */
static int sp_next_in_broadcast(stayput_exchange *exchange, const sp_call *call) {
    if (!exchange->peers_seen && exchange->kind == STAYPUT_SEND)
        exchange->peers_seen = 1, exchange->writer = call->rank, exchange->axes_left = 2;
    for (;;) {
        while (exchange->axes_left) {
            exchange->peer = sp_broadcast_child(&call->grid, exchange->writer, call->rank, --exchange->axes_left);
            if (exchange->peer >= 0 && sp_set_corners(exchange, call, exchange->writer, exchange->peer))
                return exchange->sending = 1;
        }
        int writer = exchange->kind == STAYPUT_SEND ? -1 : sp_next_near(exchange, call);
        if (writer < 0)
            return 0;
        exchange->peer = sp_broadcast_parent(&call->grid, writer, call->rank);
        if (exchange->peer >= 0 && sp_set_corners(exchange, call, writer, call->rank)) {
            exchange->writer = writer, exchange->axes_left = 2, exchange->sending = 0;
            return 1;
        }
    }
}

int sp_next_peer(stayput_exchange *exchange) {
    const sp_call *call = (sp_call *)exchange->ranks;
    if (sp_is_at_ends(exchange->kind))
        return sp_next_at_ends(exchange, call);
    if (!exchange->peers_seen)
        sp_find_near(exchange, call);
    if (call->grid.relays)
        return sp_next_in_broadcast(exchange, call);
    int sending = exchange->sending = exchange->kind == STAYPUT_SEND;
    if (call->grid.rounds > 1 && exchange->all_rounds)
        return sp_next_among_rounds(exchange, call);
    for (int peer; (peer = exchange->peer = sp_next_near(exchange, call)) >= 0;)
        if (sp_set_corners(exchange, call, sending ? call->rank : peer, sending ? peer : call->rank))
            return 1;
    return 0;
}

/* An edge across rows is at least this wide, so that it is computed in whole vectors and cache lines. */
enum { SP_LEAST_EDGE = 16 };

/* The width of the edge on a side of the box, which is 2 * axis for the lower one. Negative if it is too wide to
 * pay. */
static long sp_edge(const sp_call *call, const long *distance, int side) {
    int axis = side / 2, at[STAYPUT_AXES];
    sp_coordinates(&call->grid, call->rank, at);
    if (at[axis] == (side % 2 ? call->grid.shape[axis] - 1 : 0))
        return 0;
    long gap = sp_gap(&call->grid, distance, axis),
         width = gap > 0 && axis ? stayput_max(gap, sp_capped(SP_LEAST_EDGE)) : gap;
    return (sp_settings.force ? 2 : 8) * width <= call->ranks.box[2 * axis + 1] - call->ranks.box[2 * axis] ? width
                                                                                                            : -1;
}

static int sp_next_part_of_strip(const sp_call *call, stayput_part *part) {
    const long *box = call->ranks.box, gap = sp_gap(&call->grid, part->distance, 0);
    int is_last = part->pipe->hi == part->pipe->last,
        has_upstream = sp_row_of(&call->grid, call->rank) > 0;
    int splits = is_last && has_upstream && gap > 0 && gap <= box[1] - box[0];
    memcpy(part->box, box, sizeof part->box);
    if (splits)
        part->box[!part->sides] = box[0] + gap - !part->sides;
    part->last_edge = is_last && !part->sides;
    return part->sides++ <= splits;
}

static int sp_next_part(stayput_ranks *ranks, stayput_part *part) {
    enum { SIDES = 2 * STAYPUT_AXES };
    if (part->pipe)
        return sp_next_part_of_strip((sp_call *)ranks, part);
    if (part->sides > SIDES)
        return 0;
    long widths[SIDES];
    int last = -1, splits = 1;
    for (int side = 0; side < SIDES; side++) {
        widths[side] = sp_edge((sp_call *)ranks, part->distance, side);
        splits &= widths[side] >= 0;
        last = widths[side] > 0 ? side : last;
    }
    if (!part->sides)
        memcpy(part->rest, ranks->box, sizeof part->rest);
    memcpy(part->box, part->rest, sizeof part->box);
    if (!splits || part->sides > last) {
        part->last_edge = !part->sides;
        part->sides = SIDES + 1;
        return 1;
    }
    while (!widths[part->sides])
        part->sides++;
    int side = part->sides++, inward = side % 2 ? -1 : 1;
    part->rest[side] += inward * widths[side];
    part->box[side ^ 1] = part->rest[side] - inward;
    part->last_edge = side == last;
    return 1;
}

void sp_join_call(sp_call *call, const sp_command *command, int rank, const stayput_ranks *operations) {
    *call = (sp_call){.ranks = *operations, .grid = command->grid, .cuts = (const long *)(command + 1), .rank = rank,
                      .threads = command->threads, .started = sp_nanoseconds()};
    call->ranks.part = sp_next_part;
    sp_place(&call->ranks, &call->grid, call->cuts, rank);
}
