/* Which rank holds the newest value of each element of an array, while its values remain on the ranks.
 *
 * An array's directory lists what calls did to it, newest first: the boxes that each rank was given, and those that it
 * wrote. The first of these events that covers an element tells where its value is. An event that happens again moves
 * to the front, so the directory of a loop stays as short as one pass. Every rank keeps all of it, so no indices
 * travel. */
#ifndef SP_KERNEL_RESIDENCY_DIRECTORY_H
#define SP_KERNEL_RESIDENCY_DIRECTORY_H

#include "core/linkage.h"
#include "arrays/sections.h"
#include "core/support.h"

typedef SP_LIST(sp_section) sp_sections;

/* Ranks were given these elements, were the last to write them, or needed room for them. */
enum { SP_GIVEN, SP_WROTE, SP_STORED, SP_EVENT_KINDS };

typedef struct sp_event {
    struct sp_event *earlier;
    int kind, ranks;
    sp_sections sections;
    size_t starts[]; /* a rank has the sections from its start up to the next rank's */
} sp_event;

#define SP_EACH_SECTION(section, event, rank) \
    for (size_t sp_k = (rank) < (event)->ranks ? (event)->starts[rank] : 0; \
         (rank) < (event)->ranks && sp_k < (event)->starts[(rank) + 1] && ((section) = (event)->sections.at + sp_k); \
         sp_k++)

/* Stands for the program's own array, where a rank might. */
enum { SP_PROGRAM = -1 };

typedef struct {
    int array, from, to;
    sp_section section;
} sp_section_transfer;
typedef SP_LIST(sp_section_transfer) sp_section_transfers;

/* Says whether they have an element in common. */
SP_INTERNAL int sp_overlap(const sp_section *a, const sp_section *b, sp_section *common);

SP_INTERNAL void sp_enclose(sp_section *hull, const sp_section *section);
SP_INTERNAL sp_event *sp_new_event(int kind, int ranks);
SP_INTERNAL void sp_free_events(sp_event *event);

/* The link to an event like this one, or the null link at the end. */
SP_INTERNAL sp_event **sp_find_event(sp_event **directory, const sp_event *event);

/* Takes over an event that has sections. */
SP_INTERNAL void sp_record_event(sp_event **directory, sp_event *event);

/* Lists the transfers that bring the newest values of `wanted` to `reader`, and leaves `wanted` empty. */
SP_INTERNAL void sp_trace(const sp_event *directory, int array, int reader, sp_sections *wanted,
                          sp_section_transfers *transfers);

/* The transfers that make `given` happen. Those of other ranks than `rank` may be missing. */
SP_INTERNAL void sp_find_transfers(sp_event *directory, int array, const sp_event *given, int rank,
                                   sp_section_transfers *transfers);

#endif
