#include "kernel_residency/arrays.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "arrays/sections.h"
#include "arrays/shadow_copies.h"
#include "core/report.h"
#include "core/support.h"
#include "grid/call.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "kernel_residency/directory.h"
#include "mpi/messages.h"

#include <stdlib.h>
#include <string.h>

stayput_array sp_with_box(stayput_array array, const sp_piece *piece) {
    memcpy(array.lo, piece->lo, sizeof array.lo);
    memcpy(array.hi, piece->hi, sizeof array.hi);
    return array;
}

/* No named scalar is larger, so none lies within an array that stays out between calls. */
enum { SP_LARGEST_LOOSE = 64 };

int sp_is_loose(const stayput_array *array, const sp_piece *whole) {
    stayput_array box = sp_with_box(*array, whole);
    return !(array->flags & STAYPUT_TABLE) && sp_box_bytes(&box, -1) <= SP_LARGEST_LOOSE;
}

typedef struct {
    stayput_notes notes; /* first, so that the kernel's pointer leads back here */
    sp_use *uses;
} sp_notebook;

static void sp_add_piece(sp_use *use, int kind, const sp_piece *piece) {
    sp_piece within;
    if (use->kept >= 0 && sp_overlap(piece, &use->box, &within))
        SP_APPEND(use->events[kind]->pieces, within);
}

static void sp_note_piece(stayput_notes *notes, int array, int written, const long *corners) {
    sp_use *use = &((sp_notebook *)notes)->uses[array];
    sp_piece piece = {0};
    for (int d = 0; d < use->array.rank; d++)
        piece.lo[d] = corners[2 * d], piece.hi[d] = corners[2 * d + 1];
    sp_add_piece(use, written ? SP_WROTE : SP_GIVEN, &piece);
}

void sp_find_events(const stayput_kernel *kernel, stayput_footprint *footprint, const sp_command *command, sp_use *uses) {
    const void *values = (const char *)command + sp_values_offset(&command->grid);
    stayput_array *stored = sp_allocate((size_t)kernel->arrays * sizeof *stored);
    int ranks = sp_grid_size(&command->grid);
    for (int k = 0; k < kernel->arrays * SP_EVENT_KINDS; k++)
        uses[k / SP_EVENT_KINDS].events[k % SP_EVENT_KINDS] = sp_new_event(k % SP_EVENT_KINDS, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        stayput_ranks place = {0};
        sp_place(&place, &command->grid, (const long *)(command + 1), rank);
        footprint(values, &place, &(sp_notebook){{sp_note_piece}, uses}.notes);
        kernel->storage(values, stored, &place);
        for (int k = 0; k < kernel->arrays; k++) {
            sp_piece room = sp_piece_of(&stored[k]);
            if (uses[k].kept >= 0 && !sp_is_empty(&stored[k]))
                SP_APPEND(uses[k].events[SP_STORED]->pieces, room);
            for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
                uses[k].events[kind]->starts[rank + 1] = uses[k].events[kind]->pieces.count;
        }
    }
    for (int k = 0; k < kernel->arrays * SP_EVENT_KINDS; k++) {
        sp_event **event = &uses[k / SP_EVENT_KINDS].events[k % SP_EVENT_KINDS];
        if (!(*event)->pieces.count)
            sp_free_events(*event), *event = NULL;
    }
    free(stored);
}

int sp_room_for(const sp_event *event, int rank, sp_piece *hull, int holds_any) {
    const sp_piece *piece;
    for (; event; event = event->earlier)
        SP_EACH_PIECE(piece, event, rank) {
            if (!holds_any)
                *hull = *piece;
            sp_enclose(hull, piece);
            holds_any = 1;
        }
    return holds_any;
}

int sp_is_in_place(const sp_kept *kept, int rank) { return !rank && !(kept->program.flags & STAYPUT_TABLE); }

int sp_needs_shadow(const sp_kept *kept, const sp_piece *whole, int is_doubtful) {
    sp_piece held = sp_piece_of(&kept->shadow.real);
    return is_doubtful && (!kept->shadow.memory[0] || memcmp(whole, &held, sizeof held));
}

/* Gives a rank room for all of its pieces so far, and keeps the values that it has. */
static void sp_make_storage(sp_kept *kept, int rank) {
    sp_piece hull, old = sp_piece_of(&kept->own);
    int grows = 0;
    if (sp_is_in_place(kept, rank)) {
        kept->own = sp_with_box(kept->program, &kept->whole);
        grows = sp_needs_shadow(kept, &kept->whole, kept->is_doubtful);
        if (kept->is_doubtful && !sp_cast_shadow(&kept->shadow, &kept->own, 0))
            sp_fail("out of memory: there is no room for a copy of `%s`", kept->own.name);
        kept->own = kept->is_doubtful ? kept->shadow.now : kept->own;
    } else if (sp_room_for(kept->history, rank, &hull, 0) && (!kept->memory || memcmp(&hull, &old, sizeof hull))) {
        stayput_array own = sp_with_box(kept->program, &hull);
        void *memory = sp_give_memory(&own, kept->step);
        if (sp_arrays_tls.on_new_memory)
            sp_arrays_tls.on_new_memory(&own);
        if (kept->memory)
            sp_copy_piece(&own, &kept->own, &old);
        free(kept->memory);
        kept->own = own, kept->memory = memory, grows = 1;
    }
    if (grows && !sp_is_loose(&kept->program, &kept->whole))
        sp_arrays.has_grown = 1;
}

static void sp_forget_kept(sp_kept *kept) {
    sp_end_shadow(&kept->shadow, 1);
    free(kept->memory);
    sp_free_events(kept->history);
}

static int sp_kind_of_move(const sp_move_of *move) {
    return move->from == SP_PROGRAM ? STAYPUT_ENTRY : move->to == SP_PROGRAM ? STAYPUT_EXIT : STAYPUT_SEND;
}

/* Sends or receives the moves of one kind that `peer` has the other end of. */
static void sp_talk_moves(sp_call *call, const sp_moves *moves, int kind, int sending, int peer) {
    stayput_talk talk = {.ranks = &call->ranks, .kind = kind == STAYPUT_SEND && !sending ? STAYPUT_RECEIVE : kind,
                         .peer = peer, .sending = sending};
    for (size_t k = 0; k < moves->count; k++) {
        const sp_move_of *move = &moves->at[k];
        int own = sending ? move->from : move->to, other = sending ? move->to : move->from;
        if (sp_kind_of_move(move) != kind || stayput_max(0, own) != call->rank || stayput_max(0, other) != peer)
            continue;
        const sp_kept *kept = &sp_kept_arrays.at[move->array];
        const stayput_array *array = own == SP_PROGRAM && !sp_is_in_place(kept, 0) ? &kept->program : &kept->own;
        sp_piece row = move->piece;
        if (peer != call->rank)
            do
                sp_move(&talk, sp_locate(array, row.lo), sp_row_length(&row, array->rank), sp_row_stride(array), array->size);
            while (sp_next_row(&move->piece, array->rank, row.lo));
        else if (!sending && !sp_is_in_place(kept, call->rank))
            sp_copy_piece(array, own == SP_PROGRAM ? &kept->own : &kept->program, &move->piece);
    }
    sp_pass_pending(&talk);
    sp_flush(&talk);
}

/* Makes this rank's moves of one kind: first all that it sends, and then all that it receives. */
static void sp_make_moves(sp_call *call, const sp_moves *moves, int kind, int ranks) {
    char *is_peer = sp_allocate((size_t)ranks);
    for (int sending = 1; sending >= 0; sending--) {
        memset(is_peer, 0, (size_t)ranks);
        for (size_t k = 0; k < moves->count; k++) {
            const long ends[2] = {stayput_max(0, moves->at[k].to), stayput_max(0, moves->at[k].from)};
            is_peer[ends[!sending]] |= ends[sending] == call->rank && sp_kind_of_move(&moves->at[k]) == kind;
        }
        for (int peer = 0; peer < ranks; peer++)
            if (is_peer[peer])
                sp_talk_moves(call, moves, kind, sending, peer);
    }
    /* These may have been sent from where they lie. */
    if (kind != STAYPUT_SEND)
        sp_land(0);
    free(is_peer);
}

/* Sends rank 0 the newest values of all arrays, or just of the loose ones. */
static void sp_gather_kept(sp_call *call, int all, int ranks) {
    sp_moves moves = {0};
    sp_pieces wanted = {0};
    for (size_t k = 0; k < sp_kept_arrays.count; k++) {
        const sp_kept *kept = &sp_kept_arrays.at[k];
        if (all || sp_is_loose(&kept->program, &kept->whole)) {
            SP_APPEND(wanted, kept->whole);
            sp_trace(kept->history, (int)k, SP_PROGRAM, &wanted, &moves);
        }
    }
    sp_make_moves(call, &moves, STAYPUT_EXIT, ranks);
    free(moves.at), free(wanted.at);
}

void sp_show_kept(sp_call *call, int ranks) {
    sp_gather_kept(call, 1, ranks);
    for (size_t k = 0; k < sp_kept_arrays.count; k++)
        if (sp_kept_arrays.at[k].shadow.memory[0])
            sp_store_changes(&sp_kept_arrays.at[k].shadow);
}

void sp_return_kept(sp_call *call, int all, int ranks) {
    sp_gather_kept(call, all, ranks);
    size_t left = 0;
    for (size_t k = 0; k < sp_kept_arrays.count; k++) {
        sp_kept *kept = &sp_kept_arrays.at[k];
        if (all || sp_is_loose(&kept->program, &kept->whole))
            sp_forget_kept(kept);
        else
            sp_kept_arrays.at[left++] = *kept;
    }
    sp_kept_arrays.count = left;
}

void sp_fetch(sp_call *call, sp_use *uses, int count, int ranks) {
    sp_moves moves = {0};
    for (sp_use *use = uses; use < uses + count; use++) {
        if (use->kept == (long)sp_kept_arrays.count)
            SP_APPEND(sp_kept_arrays, ((sp_kept){.program = use->array, .whole = use->box, .step = use->step}));
        if (use->kept < 0)
            continue;
        sp_kept *kept = &sp_kept_arrays.at[use->kept];
        sp_enclose(&kept->whole, &use->box);
        /* What lies past the array's end counts as changed unless it comes from the shadow, so all is given anew. */
        if (use->array.flags & STAYPUT_DOUBTFUL && !kept->is_doubtful) {
            for (sp_event *event = kept->history; event; event = event->earlier)
                event->kind = event->kind == SP_GIVEN ? SP_STORED : event->kind;
            kept->is_doubtful = 1;
        }
    }
    for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
        for (sp_use *use = uses; use < uses + count; use++) {
            if (!use->events[kind])
                continue;
            sp_event **history = &sp_kept_arrays.at[use->kept].history;
            if (kind == SP_GIVEN)
                sp_plan_moves(*history, (int)use->kept, use->events[kind], call->rank, &moves);
            sp_record_event(history, use->events[kind]);
        }
    for (sp_use *use = uses; use < uses + count; use++)
        if (use->kept >= 0)
            sp_make_storage(&sp_kept_arrays.at[use->kept], call->rank);
    sp_make_moves(call, &moves, STAYPUT_ENTRY, ranks);
    call->totals[SP_ENTRY_TIME] = sp_nanoseconds() - call->started;
    sp_make_moves(call, &moves, STAYPUT_SEND, ranks);
    free(moves.at);
}
