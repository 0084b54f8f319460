#include "core/signals.h"

#include "core/environment.h"
#include "core/machine.h"
#include "core/modules.h"

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

enum { SP_SIGNALS = 64 };

/* In seconds. Asking for all handlers is cheap beside a call of the first length, and the second is the longest
 * wait. */
#define SP_BRIEF_CALL 5e-3
#define SP_LONGEST_WAIT 1.0

sp_action sp_exchange_action(int number, const sp_action *wanted) {
    sp_action old = {0};
    sp_system_call(SYS_rt_sigaction, (long)number, wanted, &old, (long)SP_SIGNALS / 8);
    return old;
}

/* The C library and Fortran's install handlers that only print a backtrace or count ticks, or else are asked to. */
static int sp_is_language_library(const char *path) {
    return path && (strstr(path, "/libc.so") || strstr(path, "/libpthread.so") || strstr(path, "/libgfortran"));
}

static int sp_may_install(sp_module *module, size_t size, void *nothing) {
    static const char *const installers[] = {"signal",      "sigaction",     "sigset",           "ssignal",
                                             "bsd_signal",  "sysv_signal",   "__sysv_signal",    "__sigaction",
                                             "_gfortran_signal_sub", "_gfortran_signal_func", "_gfortran_alarm_sub_i4",
                                             "_gfortran_alarm_sub_i8", NULL};
    (void)size, (void)nothing;
    return !sp_is_language_library(module->path) && sp_may_call(module, installers);
}

static int sp_may_have_handlers(void) {
    static _Atomic unsigned long long loads_seen;
    static _Atomic int may;
    unsigned long long loads = may ? loads_seen : sp_loads();
    if (loads != loads_seen) {
        may |= sp_each_module(sp_may_install, NULL);
        loads_seen = loads;
    }
    return may;
}

/* Those of MPI libraries, debuggers and profilers, which know nothing of the program's arrays. */
static uintptr_t sp_first_handlers[SP_SIGNALS + 1];

void sp_note_first_handlers(void) {
    for (int number = 1; number <= SP_SIGNALS; number++)
        sp_first_handlers[number] = sp_exchange_action(number, NULL).handler;
}

/* Only a static libgfortran shows this name. */
extern void sp_fortran_backtrace(int) __asm__("_gfortrani_backtrace_handler") __attribute__((weak));

static int sp_has_handler(int number) {
    uintptr_t handler = sp_exchange_action(number, NULL).handler;
    return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN && handler != sp_first_handlers[number] &&
           handler != (uintptr_t)sp_fortran_backtrace && !sp_is_language_library(sp_module_at(handler));
}

sigset_t sp_blockable_signals(void) {
    const int faults[] = {SIGFPE, SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGSYS};
    sigset_t set;
    sigfillset(&set);
    for (size_t k = 0; k < sizeof faults / sizeof *faults; k++)
        sigdelset(&set, faults[k]);
    return set;
}

int sp_keep_handled(sigset_t *set) {
    int count = 0;
    for (int number = 1; number <= SP_SIGNALS; number++)
        if (sigismember(set, number) == 1 && sp_has_handler(number))
            count++;
        else
            sigdelset(set, number);
    return count;
}

static _Thread_local struct {
    int depth, has_blocked;
    sigset_t before;
} sp_hold;

int sp_hold_signals(double cycles, const sp_environment *program) {
    if (!sp_hold.depth && sp_may_have_handlers()) {
        if (sp_traps(program) && sp_has_handler(SIGFPE))
            return 0;
        double seconds = cycles * sp_machine.cycle_seconds;
        sigset_t set = sp_blockable_signals();
        if (seconds < SP_BRIEF_CALL || sp_keep_handled(&set)) {
            if (seconds > SP_LONGEST_WAIT)
                return 0;
            sp_hold.has_blocked = !pthread_sigmask(SIG_BLOCK, &set, &sp_hold.before);
        }
    }
    return ++sp_hold.depth;
}

void sp_release_signals(void) {
    if (!--sp_hold.depth && sp_hold.has_blocked) {
        sp_hold.has_blocked = 0;
        pthread_sigmask(SIG_SETMASK, &sp_hold.before, NULL);
    }
}
