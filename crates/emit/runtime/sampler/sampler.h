/* Samples the main thread of a program that will write a report, to find the loops in which its time goes.
 *
 * The program must not notice. So the timer counts that thread's own processor time, and interrupts no sleep; and its
 * signal is the one that the C library keeps for cancelling threads, which a program can neither block, wait for nor
 * handle. The link adds the table from addresses to *scopes*: loops, and calls that may have been inlined. */
#ifndef SP_SAMPLER_SAMPLER_H
#define SP_SAMPLER_SAMPLER_H

#include "core/linkage.h"

#include <stdint.h> /* for the macros of the C library */

#if defined __GLIBC__ && defined _DEFAULT_SOURCE && defined __LP64__ && (defined __x86_64__ || defined __aarch64__)
#define SP_CAN_SAMPLE

/* `restorer` makes the system call that ends a handler. */
SP_INTERNAL void sp_return_from_samples_by(const char *restorer);
#endif

#endif
