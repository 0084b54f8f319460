/* Grids for a made-up kernel on a cube of cells, held against brute force. */
#include "core/settings.h"
#include "grid/call.c"
#include "grid/distribution.h"
#include "grid/grid.h"
#include "grid/selection.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    long first, cells;
} cube;

/* Work grows along the first axis, as in a triangle. A cut costs the same on every axis. */
static void estimate_cube(const void *values, const long *box, stayput_estimate *estimate) {
    const cube *given = values;
    *estimate = (stayput_estimate){.shared_work = 1};
    for (int k = 0; k < STAYPUT_AXES; k++) {
        estimate->first[k] = given->first, estimate->last[k] = given->first + given->cells - 1;
        estimate->cut_bytes[k] = 1;
        estimate->shared_work *= stayput_span(box[2 * k], box[2 * k + 1]);
    }
    estimate->shared_work *= (double)(box[0] + box[1] - 2 * given->first + 1);
}

/* A rank holds its rows whole, so only the first axis saves memory. */
static void store_rows(const void *values, stayput_array *arrays, const stayput_ranks *ranks) {
    arrays[0] = (stayput_array){
        .size = ((const cube *)values)->cells, .dimensions = 1, .lo = {ranks->box[0]}, .hi = {ranks->box[1]}};
}

static sp_command *command_for_cube(cube given, int ranks) {
    const stayput_kernel kernel = {.name = "",
                                   .axes = 3,
                                   .arrays = 1,
                                   .values_size = sizeof given,
                                   .estimate = estimate_cube,
                                   .storage = store_rows};
    size_t size;
    return sp_command_for(
        &(sp_choice){.kernel = &kernel, .values = &given, .distribution = &(sp_distribution){0}, .threads = 1}, 0,
        ranks, &size);
}

static double volume(const long *box) {
    return stayput_span(box[0], box[1]) * stayput_span(box[2], box[3]) * stayput_span(box[4], box[5]);
}

static int are_within(const long *a, const long *b, const long *distance) {
    int near = 1;
    for (int k = 0; k < STAYPUT_AXES; k++)
        near &= distance[k] < 0 || (b[2 * k] - a[2 * k + 1] <= distance[k] && a[2 * k] - b[2 * k + 1] <= distance[k]);
    return near;
}

static void check_peers(sp_call *call, const long *distance) {
    int wanted = 0;
    for (int peer = 0; peer < sp_grid_size(&call->grid); peer++) {
        long box[2 * STAYPUT_AXES];
        sp_box(&call->grid, call->cuts, peer, 0, 0, box);
        wanted += peer != call->rank && are_within(call->ranks.box, box, distance);
    }
    for (stayput_exchange exchange = {.ranks = &call->ranks, .distance = distance}; sp_next_peer(&exchange); wanted--)
        assert(are_within(exchange.from, exchange.to, distance));
    assert(wanted == 0);
}

/* The parts fill the box, and none after the last edge is near a peer. Gives their number. */
static int check_parts(sp_call *call, const long *distance) {
    int parts = 0, sent = 0;
    double filled = 0;
    for (stayput_part part = {.distance = distance}; sp_next_part(&call->ranks, &part); parts++) {
        for (stayput_exchange exchange = {.ranks = &call->ranks, .distance = distance};
             sent && sp_next_peer(&exchange);)
            assert(!are_within(part.box, exchange.to, distance));
        assert(volume(part.box) > 0);
        filled += volume(part.box);
        sent += part.last_edge;
    }
    assert(sent == 1 && filled == volume(call->ranks.box));
    return parts;
}

/* In a pipe's last strip the parts rise, and the ranks upstream are answered once, when no part near them is left. */
static void check_answers(sp_call *call, const long *distance, long hi) {
    const stayput_pipe pipe = {.last = 9, .hi = hi};
    long next = call->ranks.box[0];
    int sent = 0, peers[3] = {0};
    for (stayput_part part = {.distance = distance, .pipe = &pipe}; sp_next_part(&call->ranks, &part);
         sent += part.last_edge) {
        for (stayput_exchange exchange = {.ranks = &call->ranks, .peers = STAYPUT_UPSTREAM, .distance = distance};
             sp_next_peer(&exchange);)
            assert(exchange.to[1] < exchange.from[0] && !(sent && are_within(part.box, exchange.to, distance)));
        assert(part.box[0] == next && part.box[1] >= next);
        next = part.box[1] + 1;
    }
    assert(sent == (hi == pipe.last) && next == call->ranks.box[1] + 1);
    for (int which = 0; which < 3; which++)
        for (stayput_exchange exchange = {.ranks = &call->ranks, .peers = which, .distance = distance};
             sp_next_peer(&exchange);)
            peers[which]++;
    assert(peers[STAYPUT_ALL_PEERS] == peers[STAYPUT_UPSTREAM] + peers[STAYPUT_NOT_UPSTREAM]);
}

static void check_grid(cube given, int ranks, int *most_parts) {
    sp_command *command = command_for_cube(given, ranks);
    assert(sp_grid_size(&command->grid) == ranks);
    double cells = 0, most_work = 0, work = 0;
    for (int rank = 0; rank < ranks; rank++) {
        sp_call call;
        stayput_estimate estimate;
        sp_join_call(&call, command, rank, &(stayput_ranks){0});
        estimate_cube(&given, call.ranks.box, &estimate);
        cells += volume(call.ranks.box), work += estimate.shared_work,
            most_work = fmax(most_work, estimate.shared_work);
        assert(!rank || sp_supplier(&call.grid, rank, 7) < rank);
        const long distances[][STAYPUT_AXES] = {{1, 1, 1}, {0, 3, 0}, {2, -1, 0}, {400, 0, 1}};
        for (int k = 0; k < 4; k++) {
            check_peers(&call, distances[k]);
            check_answers(&call, distances[k], 8);
            check_answers(&call, distances[k], 9);
            *most_parts = (int)stayput_max(*most_parts, check_parts(&call, distances[k]));
        }
    }
    assert(cells == pow((double)given.cells, 3) && most_work < 1.1 * work / ranks);
    free(command);
}

/* The ranks of a machine fill a cube, and every rank's parent in a tree along the axes has a lower number. */
static void check_machines(void) {
    sp_settings.neighbours = 8;
    sp_command *command = command_for_cube((cube){0, 1000}, 64);
    for (int rank = 0, at[STAYPUT_AXES], first[STAYPUT_AXES]; rank < 64; rank++) {
        sp_coordinates(&command->grid, rank, at);
        sp_coordinates(&command->grid, rank / 8 * 8, first);
        assert(sp_rank_at(&command->grid, at) == rank && sp_parent(&command->grid, rank, 7) < rank);
        for (int k = 0; k < STAYPUT_AXES; k++)
            assert(at[k] == first[k] || at[k] == first[k] + 1);
    }
    free(command);
    sp_settings.neighbours = 0;
}

/* Gives the ranks that a broadcast reaches from `rank` on. */
static int reached(const sp_grid *grid, int writer, int rank) {
    int count = 1;
    for (int axis = 0, child; axis < 2; axis++)
        if ((child = sp_broadcast_child(grid, writer, rank, axis)) >= 0)
            count += reached(grid, writer, child);
    return count;
}

static void check_broadcasts(void) {
    for (int writer = 0; writer < 12; writer++) {
        int rows = 4 - writer / 3, columns = 3 - writer % 3;
        assert(reached(&(sp_grid){.shape = {4, 3, 1}, .rounds = 1}, writer, writer) == rows * columns);
        assert(reached(&(sp_grid){.shape = {4, 3, 1}, .rounds = 2}, writer, writer) == 4 * columns);
    }
}

static void test_grids(void) {
    sp_settings.force = 1;
    int most_parts = 0;
    for (int ranks = 2; ranks <= 30; ranks++)
        check_grid((cube){ranks % 2 ? -500 : 1L << 50, 1000}, ranks, &most_parts);
    assert(most_parts == 7);
    check_machines();
    check_broadcasts();

    sp_command *command = command_for_cube((cube){0, 1000}, 8);
    assert(command->grid.shape[0] == 2 && command->grid.shape[1] == 2 && command->grid.shape[2] == 2);
    free(command);
    sp_settings.memory = 200 * 1000;
    command = command_for_cube((cube){0, 1000}, 8);
    assert(command->grid.shape[0] == 8);
    free(command);
    sp_settings.memory = 100 * 1000;
    assert(!command_for_cube((cube){0, 1000}, 8));
    sp_settings.memory = 0;
    assert(!command_for_cube((cube){0, 0}, 8) && !command_for_cube((cube){0, 1}, 8));
}
