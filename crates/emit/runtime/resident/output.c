#include "resident/output.h"

#include "core/environment.h"
#include "core/signals.h"
#include "loops/chunks.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum { SP_ORDERED_FAULTS = 4 };
static const int sp_ordered_faults[SP_ORDERED_FAULTS] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
static sp_action sp_actions_before[SP_ORDERED_FAULTS];

static size_t sp_padded(size_t bytes) { return (bytes + 15) / 16 * 16; }

char *sp_note_output(sp_noted_call call, const void *from) {
    if (sp_output.has_stopped)
        _longjmp(sp_way_out, 1);
    int error = errno;
    SP_PUT(sp_output.calls, call);
    char *to = sp_put(sp_output.calls, NULL, sp_padded(call.bytes));
    errno = error;
    return from ? memcpy(to, from, call.bytes) : to;
}

void sp_note_stop(sp_noted_call call, const void *from) {
    sp_note_output(call, from);
    sp_output.flags = sp_get_environment().flags, sp_output.has_stopped = 1;
    _longjmp(sp_way_out, 1);
}

void sp_make_plain_call(const sp_noted_call *call, char *bytes) {
    (void)bytes;
    const long *arguments = call->arguments;
    ((void (*)(long, long, long, long))call->function)(arguments[0], arguments[1], arguments[2], arguments[3]);
}

static void sp_fault_as(int number) {
    raise(number);
    sp_exchange_action(number, &(sp_action){0}), raise(number);
}

static void sp_note_fault(int number) {
    sp_await_earlier_rows();
    sp_note_stop((sp_noted_call){sp_make_plain_call, (void (*)(void))sp_fault_as, {number}, 0}, NULL);
}

void sp_begin_noting(sp_parcel *calls) {
    /* Linux wants a way back from a handler, though this one takes none. */
    const sp_action action = {(uintptr_t)sp_note_fault, {SA_NODEFER | SP_HAS_RESTORER, (uintptr_t)sp_fault_as}};
    sp_output.calls = calls;
    for (int k = 0; k < SP_ORDERED_FAULTS; k++)
        sp_actions_before[k] = sp_exchange_action(sp_ordered_faults[k], &action);
}

void sp_end_noting(void) {
    sp_output.calls = NULL;
    for (int k = 0; k < SP_ORDERED_FAULTS; k++)
        sp_exchange_action(sp_ordered_faults[k], &sp_actions_before[k]);
}

void sp_make_noted_calls(const sp_parcel *calls) {
    for (size_t at = 0; at < calls->count;) {
        const sp_noted_call *call = (const sp_noted_call *)(calls->at + at);
        call->make(call, calls->at + at + sizeof *call);
        at += sizeof *call + sp_padded(call->bytes);
    }
}
