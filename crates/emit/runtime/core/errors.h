/* The stretches of a call in which the program's own statements run. Only what they leave behind reaches the program.
 *
 * Statements run in another order than the source's. So an errno comes with the position of its statement's instance,
 * and the last in the source's order wins. */
#ifndef SP_CORE_ERRORS_H
#define SP_CORE_ERRORS_H

#include "core/context.h"
#include "core/linkage.h"

SP_INTERNAL void sp_keep_later(sp_error *kept, int number, int length, const long *position);

/* Moves an error into `kept`, if it is the later. */
SP_INTERNAL void sp_merge_error(sp_error *kept, sp_error *other);

SP_INTERNAL void sp_begin_computing(void);
SP_INTERNAL void sp_end_computing(void);

#endif
