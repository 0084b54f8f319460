/* Printing and stopping in a loop on ranks. Only rank 0 has the program's streams and units, so a piece notes each such
 * call with its data, in its turn. Rank 0 makes them when the pieces have answered, in the source's order.
 *
 * A piece ends at its first stop or fault, and all later ones are ignored. The program has no handler that could see
 * what those have stored, or the loop would not be shared. */
#ifndef SP_RESIDENT_OUTPUT_H
#define SP_RESIDENT_OUTPUT_H

#include "core/linkage.h"
#include "resident/orders.h"

#include <setjmp.h>

SP_STATE struct {
    sp_parcel *calls; /* set while a piece runs that may print or stop */
    _Atomic int has_stopped;
    int flags; /* at the stop */
} sp_output;

/* Where a thread goes when its piece has stopped. */
SP_STATE _Thread_local jmp_buf sp_way_out;

/* A call to make. So many bytes follow it, padded to a multiple of 16. */
typedef struct sp_noted_call {
    _Alignas(16) void (*make)(const struct sp_noted_call *call, char *bytes);
    void (*function)(void); /* one of the runtime's, since those have the same addresses on all ranks */
    long arguments[4];
    size_t bytes;
} sp_noted_call;

/* Gives where its bytes go, and copies them there unless `from` is null. */
SP_INTERNAL char *sp_note_output(sp_noted_call call, const void *from);

/* It ends the piece. */
SP_INTERNAL _Noreturn void sp_note_stop(sp_noted_call call, const void *from);

/* Calls its function with its arguments. */
SP_INTERNAL void sp_make_plain_call(const sp_noted_call *call, char *bytes);

/* A fault is noted too, since it must come after the output and the stops of earlier passes. */
SP_INTERNAL void sp_begin_noting(sp_parcel *calls);
SP_INTERNAL void sp_end_noting(void);

/* On rank 0, as the program's own code. */
SP_INTERNAL void sp_make_noted_calls(const sp_parcel *calls);

#endif
