/* Which rank holds the newest value of each element of an array, while its values remain on the ranks.
 *
 * An array's history lists what calls did to it, newest first: the boxes that each rank was given, and those that it
 * wrote. The first of these events that covers an element tells where its value is. An event that happens again moves
 * to the front, so the history of a loop stays as short as one pass. Every rank keeps all of it, so no indices travel. */
#ifndef SP_KERNEL_RESIDENCY_DIRECTORY_H
#define SP_KERNEL_RESIDENCY_DIRECTORY_H

#include "core/linkage.h"
#include "arrays/sections.h"
#include "core/support.h"

typedef SP_LIST(sp_piece) sp_pieces;

/* Ranks were given these elements, were the last to write them, or needed room for them. */
enum { SP_GIVEN, SP_WROTE, SP_STORED, SP_EVENT_KINDS };

typedef struct sp_event {
    struct sp_event *earlier;
    int kind, ranks;
    sp_pieces pieces;
    size_t starts[]; /* a rank has the pieces from its start up to the next rank's */
} sp_event;

#define SP_EACH_PIECE(piece, event, rank) \
    for (size_t sp_k = (rank) < (event)->ranks ? (event)->starts[rank] : 0; \
         (rank) < (event)->ranks && sp_k < (event)->starts[(rank) + 1] && ((piece) = (event)->pieces.at + sp_k); sp_k++)

/* Stands for the program's own array, where a rank might. */
enum { SP_PROGRAM = -1 };

typedef struct {
    int array, from, to;
    sp_piece piece;
} sp_move_of;
typedef SP_LIST(sp_move_of) sp_moves;

/* Says whether they have an element in common. */
SP_INTERNAL int sp_overlap(const sp_piece *a, const sp_piece *b, sp_piece *common);

SP_INTERNAL void sp_enclose(sp_piece *hull, const sp_piece *piece);
SP_INTERNAL sp_event *sp_new_event(int kind, int ranks);
SP_INTERNAL void sp_free_events(sp_event *event);

/* The link to an event like this one, or the null link at the end. */
SP_INTERNAL sp_event **sp_find_event(sp_event **history, const sp_event *event);

/* Takes over an event that has pieces. */
SP_INTERNAL void sp_record_event(sp_event **history, sp_event *event);

/* Lists the moves that bring the newest values of `wanted` to `reader`, and leaves `wanted` empty. */
SP_INTERNAL void sp_trace(const sp_event *history, int array, int reader, sp_pieces *wanted, sp_moves *moves);

/* The moves that make `given` happen. Those of other ranks than `rank` may be missing. */
SP_INTERNAL void sp_plan_moves(sp_event *history, int array, const sp_event *given, int rank, sp_moves *moves);

#endif
