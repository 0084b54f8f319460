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
#include "kernel_residency/context.h"
#include "kernel_residency/directory.h"
#include "mpi/messages.h"

#include <stdlib.h>
#include <string.h>

stayput_array sp_with_box(stayput_array array, const sp_section *section) {
    memcpy(array.lo, section->lo, sizeof array.lo);
    memcpy(array.hi, section->hi, sizeof array.hi);
    return array;
}

/* No named scalar is larger, so none lies within an array that is resident between calls. */
enum { SP_LARGEST_TRANSIENT = 64 };

int sp_is_transient(const stayput_array *array, const sp_section *whole) {
    stayput_array box = sp_with_box(*array, whole);
    return !(array->flags & STAYPUT_TABLE) && sp_box_bytes(&box, -1) <= SP_LARGEST_TRANSIENT;
}

typedef struct {
    stayput_notes notes; /* first, so that the kernel's pointer leads back here */
    sp_use *uses;
} sp_notebook;

static void sp_add_section(sp_use *use, int kind, const sp_section *section) {
    sp_section within;
    if (use->resident >= 0 && sp_overlap(section, &use->box, &within))
        SP_APPEND(use->events[kind]->sections, within);
}

static void sp_note_section(stayput_notes *notes, int array, int written, const long *corners) {
    sp_use *use = &((sp_notebook *)notes)->uses[array];
    sp_section section = {0};
    for (int d = 0; d < use->array.dimensions; d++)
        section.lo[d] = corners[2 * d], section.hi[d] = corners[2 * d + 1];
    sp_add_section(use, written ? SP_WROTE : SP_GIVEN, &section);
}

void sp_find_events(const stayput_kernel *kernel, stayput_footprint *footprint, const sp_command *command,
                    sp_use *uses) {
    const void *values = (const char *)command + sp_values_offset(&command->grid);
    stayput_array *stored = sp_allocate((size_t)kernel->arrays * sizeof *stored);
    int ranks = sp_grid_size(&command->grid);
    for (int k = 0; k < kernel->arrays * SP_EVENT_KINDS; k++)
        uses[k / SP_EVENT_KINDS].events[k % SP_EVENT_KINDS] = sp_new_event(k % SP_EVENT_KINDS, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        stayput_ranks place = {0};
        sp_place(&place, &command->grid, (const long *)(command + 1), rank);
        footprint(values, &place, &(sp_notebook){{sp_note_section}, uses}.notes);
        kernel->storage(values, stored, &place);
        for (int k = 0; k < kernel->arrays; k++) {
            sp_section room = sp_section_of(&stored[k]);
            if (uses[k].resident >= 0 && !sp_is_empty(&stored[k]))
                SP_APPEND(uses[k].events[SP_STORED]->sections, room);
            for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
                uses[k].events[kind]->starts[rank + 1] = uses[k].events[kind]->sections.count;
        }
    }
    for (int k = 0; k < kernel->arrays * SP_EVENT_KINDS; k++) {
        sp_event **event = &uses[k / SP_EVENT_KINDS].events[k % SP_EVENT_KINDS];
        if (!(*event)->sections.count)
            sp_free_events(*event), *event = NULL;
    }
    free(stored);
}

int sp_room_for(const sp_event *event, int rank, sp_section *hull, int holds_any) {
    const sp_section *section;
    for (; event; event = event->earlier)
        SP_EACH_SECTION(section, event, rank) {
            if (!holds_any)
                *hull = *section;
            sp_enclose(hull, section);
            holds_any = 1;
        }
    return holds_any;
}

int sp_is_in_place(const sp_resident_array *resident, int rank) {
    return !rank && !(resident->program.flags & STAYPUT_TABLE);
}

int sp_needs_shadow(const sp_resident_array *resident, const sp_section *whole, int has_may_writes) {
    sp_section held = sp_section_of(&resident->shadow.real);
    return has_may_writes && (!resident->shadow.memory[0] || memcmp(whole, &held, sizeof held));
}

/* Gives a rank room for all of its sections so far, and keeps the values that it has. */
static void sp_make_storage(sp_resident_array *resident, int rank) {
    sp_section hull, old = sp_section_of(&resident->local);
    int grows = 0;
    if (sp_is_in_place(resident, rank)) {
        resident->local = sp_with_box(resident->program, &resident->whole);
        grows = sp_needs_shadow(resident, &resident->whole, resident->has_may_writes);
        if (resident->has_may_writes && !sp_make_shadow(&resident->shadow, &resident->local, 0))
            sp_fail("out of memory: there is no room for a copy of `%s`", resident->local.name);
        resident->local = resident->has_may_writes ? resident->shadow.now : resident->local;
    } else if (sp_room_for(resident->directory, rank, &hull, 0) &&
               (!resident->memory || memcmp(&hull, &old, sizeof hull))) {
        stayput_array local = sp_with_box(resident->program, &hull);
        void *memory = sp_give_memory(&local, resident->step);
        if (sp_arrays_tls.on_new_memory)
            sp_arrays_tls.on_new_memory(&local);
        if (resident->memory)
            sp_copy_section(&local, &resident->local, &old);
        free(resident->memory);
        resident->local = local, resident->memory = memory, grows = 1;
    }
    if (grows && !sp_is_transient(&resident->program, &resident->whole))
        sp_arrays.has_grown = 1;
}

static void sp_forget_resident(sp_resident_array *resident) {
    sp_end_shadow(&resident->shadow, 1);
    free(resident->memory);
    sp_free_events(resident->directory);
}

static int sp_kind_of_transfer(const sp_section_transfer *transfer) {
    return transfer->from == SP_PROGRAM ? STAYPUT_ENTRY : transfer->to == SP_PROGRAM ? STAYPUT_EXIT : STAYPUT_SEND;
}

/* Sends or receives the transfers of one kind that `peer` has the other end of. */
static void sp_transfer_with_peer(sp_call *call, const sp_section_transfers *transfers, int kind, int sending,
                                  int peer) {
    stayput_exchange exchange = {.ranks = &call->ranks,
                                 .kind = kind == STAYPUT_SEND && !sending ? STAYPUT_RECEIVE : kind,
                                 .peer = peer,
                                 .sending = sending};
    for (size_t k = 0; k < transfers->count; k++) {
        const sp_section_transfer *transfer = &transfers->at[k];
        int here = sending ? transfer->from : transfer->to, other = sending ? transfer->to : transfer->from;
        if (sp_kind_of_transfer(transfer) != kind || stayput_max(0, here) != call->rank ||
            stayput_max(0, other) != peer)
            continue;
        const sp_resident_array *resident = &sp_residency.arrays.at[transfer->array];
        const stayput_array *array = here == SP_PROGRAM && !sp_is_in_place(resident, 0) ? &resident->program
                                                                                        : &resident->local;
        sp_section row = transfer->section;
        if (peer != call->rank)
            do
                sp_transfer_run(&exchange, sp_locate(array, row.lo), sp_row_length(&row, array->dimensions),
                                sp_row_stride(array), array->size);
            while (sp_next_row(&transfer->section, array->dimensions, row.lo));
        else if (!sending && !sp_is_in_place(resident, call->rank))
            sp_copy_section(array, here == SP_PROGRAM ? &resident->local : &resident->program, &transfer->section);
    }
    sp_pack_pending(&exchange);
    sp_flush(&exchange);
}

/* Makes this rank's transfers of one kind: first all that it sends, and then all that it receives. */
static void sp_make_transfers(sp_call *call, const sp_section_transfers *transfers, int kind, int ranks) {
    char *is_peer = sp_allocate((size_t)ranks);
    for (int sending = 1; sending >= 0; sending--) {
        memset(is_peer, 0, (size_t)ranks);
        for (size_t k = 0; k < transfers->count; k++) {
            const long ends[2] = {stayput_max(0, transfers->at[k].to), stayput_max(0, transfers->at[k].from)};
            is_peer[ends[!sending]] |= ends[sending] == call->rank && sp_kind_of_transfer(&transfers->at[k]) == kind;
        }
        for (int peer = 0; peer < ranks; peer++)
            if (is_peer[peer])
                sp_transfer_with_peer(call, transfers, kind, sending, peer);
    }
    /* These may have been sent from where they lie. */
    if (kind != STAYPUT_SEND)
        sp_wait_for_sends(0);
    free(is_peer);
}

/* Sends rank 0 the newest values of all arrays, or just of the transient ones. */
static void sp_gather_resident(sp_call *call, int all, int ranks) {
    sp_section_transfers transfers = {0};
    sp_sections wanted = {0};
    for (size_t k = 0; k < sp_residency.arrays.count; k++) {
        const sp_resident_array *resident = &sp_residency.arrays.at[k];
        if (all || sp_is_transient(&resident->program, &resident->whole)) {
            SP_APPEND(wanted, resident->whole);
            sp_trace(resident->directory, (int)k, SP_PROGRAM, &wanted, &transfers);
        }
    }
    sp_make_transfers(call, &transfers, STAYPUT_EXIT, ranks);
    free(transfers.at), free(wanted.at);
}

void sp_show_resident(sp_call *call, int ranks) {
    sp_gather_resident(call, 1, ranks);
    for (size_t k = 0; k < sp_residency.arrays.count; k++)
        if (sp_residency.arrays.at[k].shadow.memory[0])
            sp_store_changes(&sp_residency.arrays.at[k].shadow);
}

void sp_release_resident(sp_call *call, int all, int ranks) {
    sp_gather_resident(call, all, ranks);
    size_t left = 0;
    for (size_t k = 0; k < sp_residency.arrays.count; k++) {
        sp_resident_array *resident = &sp_residency.arrays.at[k];
        if (all || sp_is_transient(&resident->program, &resident->whole))
            sp_forget_resident(resident);
        else
            sp_residency.arrays.at[left++] = *resident;
    }
    sp_residency.arrays.count = left;
}

void sp_fetch(sp_call *call, sp_use *uses, int count, int ranks) {
    sp_section_transfers transfers = {0};
    for (sp_use *use = uses; use < uses + count; use++) {
        if (use->resident == (long)sp_residency.arrays.count)
            SP_APPEND(sp_residency.arrays,
                      ((sp_resident_array){.program = use->array, .whole = use->box, .step = use->step}));
        if (use->resident < 0)
            continue;
        sp_resident_array *resident = &sp_residency.arrays.at[use->resident];
        sp_enclose(&resident->whole, &use->box);
        /* What lies past the array's end counts as changed unless it comes from the shadow, so all is given anew. */
        if (use->array.flags & STAYPUT_MAY_WRITE && !resident->has_may_writes) {
            for (sp_event *event = resident->directory; event; event = event->earlier)
                event->kind = event->kind == SP_GIVEN ? SP_STORED : event->kind;
            resident->has_may_writes = 1;
        }
    }
    for (int kind = 0; kind < SP_EVENT_KINDS; kind++)
        for (sp_use *use = uses; use < uses + count; use++) {
            if (!use->events[kind])
                continue;
            sp_event **directory = &sp_residency.arrays.at[use->resident].directory;
            if (kind == SP_GIVEN)
                sp_find_transfers(*directory, (int)use->resident, use->events[kind], call->rank, &transfers);
            sp_record_event(directory, use->events[kind]);
        }
    for (sp_use *use = uses; use < uses + count; use++)
        if (use->resident >= 0)
            sp_make_storage(&sp_residency.arrays.at[use->resident], call->rank);
    sp_make_transfers(call, &transfers, STAYPUT_ENTRY, ranks);
    call->totals[SP_ENTRY_TIME] = sp_nanoseconds() - call->started;
    sp_make_transfers(call, &transfers, STAYPUT_SEND, ranks);
    free(transfers.at);
}
