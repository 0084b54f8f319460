/* Watches the program's own code on rank 0 while arrays are away, whoever compiled it.
 *
 * A load or store that meets a guard faults, and is repeated once its page is there. A system call would only fail, so
 * Linux is told to hand each to us first (syscall user dispatch). One that is listed here gets the bytes that it names.
 * Before any other, everything comes back: that covers `fork`, `exec`, new threads, and changes to signals. So only the
 * main thread ever faults, and never within MPI or the C library's allocator, which makes it safe to communicate in
 * these handlers. */
#ifndef SP_RESIDENT_TRAPS_H
#define SP_RESIDENT_TRAPS_H

#include "core/linkage.h"
#include "include/stayput.h"

SP_STATE int sp_runtime_depth, sp_has_given_up;
/* The last loop that ranks ran. The report counts what the program fetches after it as its exit. */
SP_STATE stayput_kernel *sp_last_spread;

/* Set from the moment that ranks take a call, until they have run it. */
SP_STATE int sp_is_leading;

/* Set on rank 0's main thread while `main` runs. */
SP_STATE _Thread_local int sp_is_host;

/* The threads that the process had when `main` began. All but one are MPI's. */
SP_STATE long sp_first_threads;

SP_INTERNAL void sp_step_in(void);
SP_INTERNAL void sp_step_out(void);
SP_INTERNAL void sp_stop_watching(void);
SP_INTERNAL void sp_come_home(void);

/* Before a STOP, which tells the flags. */
SP_INTERNAL void sp_raise_late_flags(void);

SP_INTERNAL long sp_thread_count(void);

/* Zero if some worker lacks the addresses that rank 0 has. Then all has come back. */
SP_INTERNAL int sp_reserve_on_workers(void);

/* To be called within the runtime. It sets `sp_kernels.loops_are_away` if it can. */
SP_INTERNAL void sp_go_away(void);

#endif
