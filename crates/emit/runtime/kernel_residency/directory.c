#include "kernel_residency/directory.h"

#include "arrays/sections.h"
#include "core/support.h"
#include "include/stayput.h"

#include <stdlib.h>
#include <string.h>

int sp_overlap(const sp_piece *a, const sp_piece *b, sp_piece *common) {
    for (int d = 0; d < STAYPUT_DIMENSIONS; d++)
        if ((common->lo[d] = stayput_max(a->lo[d], b->lo[d])) > (common->hi[d] = stayput_min(a->hi[d], b->hi[d])))
            return 0;
    return 1;
}

void sp_enclose(sp_piece *hull, const sp_piece *piece) {
    for (int d = 0; d < STAYPUT_DIMENSIONS; d++)
        hull->lo[d] = stayput_min(hull->lo[d], piece->lo[d]), hull->hi[d] = stayput_max(hull->hi[d], piece->hi[d]);
}

/* Removes the elements of `gap` from `pieces`, and lists them in `taken` unless that is null. */
static void sp_take_out(sp_pieces *pieces, const sp_piece *gap, sp_pieces *taken) {
    sp_piece common;
    for (size_t k = pieces->count; k--;) {
        if (!sp_overlap(&pieces->at[k], gap, &common))
            continue;
        sp_piece rest = pieces->at[k];
        pieces->at[k] = pieces->at[--pieces->count];
        for (int d = 0; d < STAYPUT_DIMENSIONS; d++) {
            sp_piece below = rest, above = rest;
            below.hi[d] = (rest.lo[d] = common.lo[d]) - 1;
            above.lo[d] = (rest.hi[d] = common.hi[d]) + 1;
            if (below.lo[d] <= below.hi[d])
                SP_APPEND(*pieces, below);
            if (above.lo[d] <= above.hi[d])
                SP_APPEND(*pieces, above);
        }
        if (taken)
            SP_APPEND(*taken, common);
    }
}

sp_event *sp_new_event(int kind, int ranks) {
    size_t bytes = sizeof(sp_event) + (size_t)(ranks + 1) * sizeof(size_t);
    sp_event *event = memset(sp_allocate(bytes), 0, bytes);
    event->kind = kind, event->ranks = ranks;
    return event;
}

void sp_free_events(sp_event *event) {
    for (sp_event *earlier; event; event = earlier) {
        earlier = event->earlier;
        free(event->pieces.at), free(event);
    }
}

sp_event **sp_find_event(sp_event **history, const sp_event *event) {
    for (const sp_event *old; (old = *history); history = &(*history)->earlier)
        if (old->kind == event->kind && old->ranks == event->ranks &&
            !memcmp(old->starts, event->starts, (size_t)(event->ranks + 1) * sizeof *event->starts) &&
            !memcmp(old->pieces.at, event->pieces.at, event->pieces.count * sizeof(sp_piece)))
            break;
    return history;
}

void sp_record_event(sp_event **history, sp_event *event) {
    sp_event **link = sp_find_event(history, event), *old = *link;
    if (old) {
        *link = old->earlier;
        old->earlier = NULL;
        sp_free_events(old);
    }
    event->earlier = *history;
    *history = event;
}

static void sp_add_moves(sp_moves *moves, int array, int from, int to, sp_pieces *pieces) {
    for (size_t k = 0; k < pieces->count; k++)
        SP_APPEND(*moves, ((sp_move_of){array, from, to, pieces->at[k]}));
    pieces->count = 0;
}

void sp_trace(const sp_event *history, int array, int reader, sp_pieces *wanted, sp_moves *moves) {
    sp_pieces taken = {0};
    const sp_piece *piece;
    for (const sp_event *event = history; event && wanted->count; event = event->earlier) {
        if (event->kind != SP_STORED && reader != SP_PROGRAM)
            SP_EACH_PIECE(piece, event, reader)
                sp_take_out(wanted, piece, NULL);
        for (int writer = 0; event->kind == SP_WROTE && writer < event->ranks && wanted->count; writer++) {
            SP_EACH_PIECE(piece, event, writer)
                sp_take_out(wanted, piece, &taken);
            sp_add_moves(moves, array, writer, reader, &taken);
        }
    }
    if (reader != SP_PROGRAM)
        sp_add_moves(moves, array, SP_PROGRAM, reader, wanted);
    wanted->count = 0;
    free(taken.at);
}

static int sp_has_written_any(const sp_event *history, int writer, const sp_piece *piece) {
    const sp_piece *own;
    for (const sp_event *event = history; event; event = event->earlier)
        if (event->kind == SP_WROTE)
            SP_EACH_PIECE(own, event, writer)
                if (sp_overlap(own, piece, &(sp_piece){0}))
                    return 1;
    return 0;
}

void sp_plan_moves(sp_event *history, int array, const sp_event *given, int rank, sp_moves *moves) {
    int serves_all = !rank && !*sp_find_event(&history, given);
    sp_pieces wanted = {0};
    const sp_piece *piece;
    for (int reader = 0; reader < given->ranks; reader++) {
        int concerns = serves_all || reader == rank;
        SP_EACH_PIECE(piece, given, reader)
            concerns = concerns || sp_has_written_any(history, rank, piece);
        if (!concerns)
            continue;
        SP_EACH_PIECE(piece, given, reader) {
            sp_take_out(&wanted, piece, NULL);
            SP_APPEND(wanted, *piece);
        }
        sp_trace(history, array, reader, &wanted, moves);
    }
    free(wanted.at);
}
