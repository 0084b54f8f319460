#include "kernel_residency/directory.h"

#include "arrays/sections.h"
#include "core/support.h"
#include "include/stayput.h"

#include <stdlib.h>
#include <string.h>

int sp_overlap(const sp_section *a, const sp_section *b, sp_section *common) {
    for (int d = 0; d < STAYPUT_DIMENSIONS; d++)
        if ((common->lo[d] = stayput_max(a->lo[d], b->lo[d])) > (common->hi[d] = stayput_min(a->hi[d], b->hi[d])))
            return 0;
    return 1;
}

void sp_enclose(sp_section *hull, const sp_section *section) {
    for (int d = 0; d < STAYPUT_DIMENSIONS; d++)
        hull->lo[d] = stayput_min(hull->lo[d], section->lo[d]), hull->hi[d] = stayput_max(hull->hi[d], section->hi[d]);
}

/* Removes the elements of `gap` from `sections`, and lists them in `taken` unless that is null. */
static void sp_take_out(sp_sections *sections, const sp_section *gap, sp_sections *taken) {
    sp_section common;
    for (size_t k = sections->count; k--;) {
        if (!sp_overlap(&sections->at[k], gap, &common))
            continue;
        sp_section rest = sections->at[k];
        sections->at[k] = sections->at[--sections->count];
        for (int d = 0; d < STAYPUT_DIMENSIONS; d++) {
            sp_section below = rest, above = rest;
            below.hi[d] = (rest.lo[d] = common.lo[d]) - 1;
            above.lo[d] = (rest.hi[d] = common.hi[d]) + 1;
            if (below.lo[d] <= below.hi[d])
                SP_APPEND(*sections, below);
            if (above.lo[d] <= above.hi[d])
                SP_APPEND(*sections, above);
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
        free(event->sections.at), free(event);
    }
}

sp_event **sp_find_event(sp_event **directory, const sp_event *event) {
    for (const sp_event *old; (old = *directory); directory = &(*directory)->earlier)
        if (old->kind == event->kind && old->ranks == event->ranks &&
            !memcmp(old->starts, event->starts, (size_t)(event->ranks + 1) * sizeof *event->starts) &&
            !memcmp(old->sections.at, event->sections.at, event->sections.count * sizeof(sp_section)))
            break;
    return directory;
}

void sp_record_event(sp_event **directory, sp_event *event) {
    sp_event **link = sp_find_event(directory, event), *old = *link;
    if (old) {
        *link = old->earlier;
        old->earlier = NULL;
        sp_free_events(old);
    }
    event->earlier = *directory;
    *directory = event;
}

static void sp_add_transfers(sp_section_transfers *transfers, int array, int from, int to, sp_sections *sections) {
    for (size_t k = 0; k < sections->count; k++)
        SP_APPEND(*transfers, ((sp_section_transfer){array, from, to, sections->at[k]}));
    sections->count = 0;
}

void sp_trace(const sp_event *directory, int array, int reader, sp_sections *wanted, sp_section_transfers *transfers) {
    sp_sections taken = {0};
    const sp_section *section;
    for (const sp_event *event = directory; event && wanted->count; event = event->earlier) {
        if (event->kind != SP_STORED && reader != SP_PROGRAM)
            SP_EACH_SECTION(section, event, reader)
                sp_take_out(wanted, section, NULL);
        for (int writer = 0; event->kind == SP_WROTE && writer < event->ranks && wanted->count; writer++) {
            SP_EACH_SECTION(section, event, writer)
                sp_take_out(wanted, section, &taken);
            sp_add_transfers(transfers, array, writer, reader, &taken);
        }
    }
    if (reader != SP_PROGRAM)
        sp_add_transfers(transfers, array, SP_PROGRAM, reader, wanted);
    wanted->count = 0;
    free(taken.at);
}

static int sp_has_written_any(const sp_event *directory, int writer, const sp_section *section) {
    const sp_section *written;
    for (const sp_event *event = directory; event; event = event->earlier)
        if (event->kind == SP_WROTE)
            SP_EACH_SECTION(written, event, writer)
                if (sp_overlap(written, section, &(sp_section){0}))
                    return 1;
    return 0;
}

void sp_find_transfers(sp_event *directory, int array, const sp_event *given, int rank,
                       sp_section_transfers *transfers) {
    int serves_all = !rank && !*sp_find_event(&directory, given);
    sp_sections wanted = {0};
    const sp_section *section;
    for (int reader = 0; reader < given->ranks; reader++) {
        int concerns = serves_all || reader == rank;
        SP_EACH_SECTION(section, given, reader)
            concerns = concerns || sp_has_written_any(directory, rank, section);
        if (!concerns)
            continue;
        SP_EACH_SECTION(section, given, reader) {
            sp_take_out(&wanted, section, NULL);
            SP_APPEND(wanted, *section);
        }
        sp_trace(directory, array, reader, &wanted, transfers);
    }
    free(wanted.at);
}
