/* A handler of the program's may read arrays, exit or jump away. So it only runs where the source could be: between
 * calls.
 *
 * Signals wait for the end of a call, and a call that would keep one waiting for long is left to the source. Blocking
 * and unblocking take a microsecond, which a process does not pay if nothing in it can install a handler. */
#ifndef SP_CORE_SIGNALS_H
#define SP_CORE_SIGNALS_H

#include "core/linkage.h"
#include "core/environment.h"

#include <signal.h>
#include <stdint.h>

/* The kernel's `struct sigaction`, which begins with the handler. */
typedef struct {
    uintptr_t handler, rest[7];
} sp_action;
enum { SP_HAS_RESTORER = 0x04000000 }; /* among its flags, which come next */

/* Not by sigaction, or the runtime would count as code that installs handlers. */
SP_INTERNAL sp_action sp_exchange_action(int number, const sp_action *wanted);

/* To be called before any of the program's code has run. */
SP_INTERNAL void sp_note_first_handlers(void);

/* All but the signals of faults, which would kill at once if they were blocked. */
SP_INTERNAL sigset_t sp_blockable_signals(void);

/* Leaves the signals in a set that the program has handlers for, and counts them. */
SP_INTERNAL int sp_keep_handled(sigset_t *set);

/* Before a call of about so many cycles, in the program's environment. Zero if the source must run instead. */
SP_INTERNAL int sp_hold_signals(double cycles, const sp_environment *program);

/* The last step of a call, since it may never return. */
SP_INTERNAL void sp_release_signals(void);

#endif
