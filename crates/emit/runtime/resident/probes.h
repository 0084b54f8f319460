/* Lets one instruction of the program's at a single element, while its page stays guarded.
 *
 * The handler of the fault opens the thread's protection keys in the state that it returns to, and sets the processor's
 * trap flag. The trap after that one instruction closes them again. */
#ifndef SP_RESIDENT_PROBES_H
#define SP_RESIDENT_PROBES_H

#include "core/linkage.h"

#include <stdint.h>
#include <ucontext.h>

/* Once the keys are taken. */
SP_INTERNAL void sp_prepare_probes(void);

/* Zero if the page must be fetched instead. */
SP_INTERNAL int sp_begin_probe(ucontext_t *context, uintptr_t at, int writes);

/* Zero if none was under way. */
SP_INTERNAL int sp_end_probe(ucontext_t *context);

#endif
