#include "resident/traps.h"

#include "core/environment.h"
#include "core/limits.h"
#include "core/modules.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/signals.h"
#include "core/support.h"
#include "include/stayput.h"
#include "kernels/context.h"
#include "mpi/commands.h"
#include "mpi/context.h"
#include "mpi/messages.h"
#include "resident/answers.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/probes.h"
#include "resident/regions.h"
#include "sampler/sampler.h"
#include "threads/context.h"

#include <errno.h>
#include <limits.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { SP_SET_DISPATCH = 59, SP_BY_DISPATCH = 2, SP_FAULT_WAS_WRITE = 2 };

/* Linux reads the first before each system call. */
static volatile char sp_traps_calls;

enum { SP_TRAPPED_SIGNALS = 3 };
static sp_action sp_program_actions[SP_TRAPPED_SIGNALS];
static const int sp_trapped_signals[SP_TRAPPED_SIGNALS] = {SIGSEGV, SIGSYS, SIGTRAP};
static __attribute__((used)) uintptr_t sp_resume_at;

/* The only code whose system calls are never handed to us. */
extern const char sp_untrapped[], sp_repeat_call[], sp_end_of_untrapped[];
__asm__(".pushsection .text\n"
        "nop\n" /* or unwinders would take the next for the end of a function */
        "sp_untrapped: movq $15, %rax; syscall\n" /* rt_sigreturn, in the very bytes that unwinders look for */
        "sp_repeat_call: syscall; jmp *sp_resume_at(%rip)\n"
        "sp_end_of_untrapped:\n"
        ".popsection");

void sp_step_in(void) { sp_runtime_depth++, sp_traps_calls = 0; }

void sp_step_out(void) { sp_traps_calls = !--sp_runtime_depth && sp_kernels.loops_are_away; }

void sp_stop_watching(void) {
    prctl(SP_SET_DISPATCH, 0L, 0L, 0L, 0L);
    for (int k = 0; k < SP_TRAPPED_SIGNALS; k++)
        sp_exchange_action(sp_trapped_signals[k], &sp_program_actions[k]);
    sp_kernels.loops_are_away = 0;
}

/* Zero if some worker lacks the addresses that rank 0 has. */
static int sp_call_roll(void) {
    static sp_loop_answer answer;
    sp_extent wanted = {sp_stack.first, sp_heap.end};
    sp_loop_order order = sp_send_order((sp_loop_order){.purpose = SP_ROLL_CALL, .wants_answer = 1,
                                                        .common = (char *)&wanted, .common_bytes = sizeof wanted});
    sp_gather_answers(&answer, &order, NULL, NULL);
    sp_late.flags |= answer.outcome.owed, sp_late.are_owed = 0;
    return !answer.outcome.error;
}

static void sp_collect_late_flags(void) {
    if (sp_late.are_owed)
        sp_call_roll();
}

void sp_raise_late_flags(void) {
    sp_environment program = sp_set_aside();
    if (sp_is_host)
        sp_step_in(), sp_collect_late_flags(), sp_step_out();
    program.flags |= sp_late.flags;
    sp_set_environment(&program);
}

void sp_come_home(void) {
    sp_step_in();
    if (sp_kernels.loops_are_away) {
        long started = sp_nanoseconds();
        int has_failed = sp_is_losing();
        sp_fetch_everything();
        sp_collect_late_flags();
        sp_send_order((sp_loop_order){.purpose = SP_LEAVE}), sp_stop_watching();
        has_failed ? sp_note_failed_trip() : sp_note_interruption(sp_nanoseconds() - started);
    }
    sp_step_out();
}

/* Runs `work` as the runtime, on the ledger's account. */
static void sp_serve_host(void (*work)(const siginfo_t *, ucontext_t *), const siginfo_t *cause, ucontext_t *context) {
    int error = errno;
    sp_step_in(), sp_pass_guards(1);
    long started = sp_nanoseconds(); /* which may be a system call */
    struct sp_volume before = sp_volume;
    work(cause, context);
    if (sp_kernels.loops_are_away)
        sp_book(started - sp_nanoseconds(), before);
    if (sp_last_spread) {
        sp_last_spread->totals[SP_EXIT_BYTES] += sp_volume.bytes - before.bytes;
        sp_last_spread->totals[SP_MESSAGES] += sp_volume.messages - before.messages;
    }
    /* A system call may come from within the allocator. */
    if (sp_kernels.loops_are_away && cause->si_signo == SIGSEGV && sp_runtime_depth == 1 && !sp_is_leading &&
        sp_is_losing())
        sp_end_probe(context), sp_come_home();
    sp_step_out();
    errno = error;
}

/* A fault of the program's own happens again, under its own action. */
static void sp_mend_fault(const siginfo_t *cause, ucontext_t *context) {
    int writes = !!(context->uc_mcontext.gregs[REG_ERR] & SP_FAULT_WAS_WRITE), has_failed = sp_end_probe(context);
    unsigned long guard = cause->si_code > 0 ? sp_run_around(&sp_guards, (uintptr_t)cause->si_addr).value : SP_OPEN;
    if (sp_stops(guard, writes)) {
        if (sp_mpi.running)
            sp_fail("the loop at %s:%d touched more than its footprint; this is a bug in Stayput",
                    sp_mpi.running->file, sp_mpi.running->line);
        if (has_failed || !sp_begin_probe(context, (uintptr_t)cause->si_addr, writes))
            sp_fetch_around((uintptr_t)cause->si_addr, writes);
        return;
    }
    sp_stop_watching();
    if (cause->si_code <= 0)
        raise(SIGSEGV);
}

/* For each system call that touches no memory but a path or a small record: a bit for each argument that points at
 * one. */
static const struct {
    short number, pointers;
} sp_plain_calls[] = {
    {SYS_open, 1},             {SYS_openat, 2},           {SYS_close, 0},            {SYS_lseek, 0},
    {SYS_stat, 3},             {SYS_lstat, 3},            {SYS_fstat, 2},            {SYS_newfstatat, 6},
    {SYS_statx, 18},           {SYS_access, 1},           {SYS_unlink, 1},           {SYS_rename, 3},
    {SYS_mkdir, 1},            {SYS_ftruncate, 0},        {SYS_fsync, 0},            {SYS_fdatasync, 0},
    {SYS_umask, 0},            {SYS_dup, 0},              {SYS_dup2, 0},             {SYS_fcntl, 4},
    {SYS_brk, 0},              {SYS_getpid, 0},           {SYS_gettid, 0},           {SYS_getppid, 0},
    {SYS_getuid, 0},           {SYS_geteuid, 0},          {SYS_uname, 1},            {SYS_sysinfo, 1},
    {SYS_time, 1},             {SYS_times, 1},            {SYS_getrusage, 2},        {SYS_futex, 25},
    {SYS_sched_yield, 0},      {SYS_nanosleep, 3},        {SYS_gettimeofday, 3},     {SYS_clock_gettime, 2},
    {SYS_clock_getres, 2},     {SYS_clock_nanosleep, 12}, {SYS_prlimit64, 12},       {SYS_kill, 0},
    {SYS_tgkill, 0},
};

/* Negative if the call may touch anything, or change what the watch relies on. */
static int sp_pointers_of(long number, const uintptr_t *arguments) {
    enum { ASKS_FOR_TERMINAL = 0x5401 };
    for (size_t k = 0; k < sizeof sp_plain_calls / sizeof *sp_plain_calls; k++)
        if (sp_plain_calls[k].number == number)
            return sp_plain_calls[k].pointers;
    if (number == SYS_mmap || number == SYS_munmap || number == SYS_mremap || number == SYS_madvise ||
        number == SYS_mprotect)
        return sp_is_resident(arguments[0]) ? -1 : 0;
    if (number == SYS_rt_sigprocmask && (!arguments[1] || arguments[0] == SIG_UNBLOCK))
        return 6;
    return number == SYS_ioctl && (unsigned)arguments[1] == ASKS_FOR_TERMINAL ? 4 : -1;
}

static int sp_are_all_open(const struct iovec *parts, size_t count) {
    int are_open = sp_is_in(sp_stack, (uintptr_t)parts) && count <= (sp_stack.end - (uintptr_t)parts) / sizeof *parts;
    for (size_t k = 0; k < count && are_open; k++) {
        uintptr_t first = (uintptr_t)parts[k].iov_base;
        are_open = sp_is_passable((sp_extent){first, first + parts[k].iov_len}, 0);
    }
    return are_open;
}

/* Reads or writes a long buffer a piece at a time, and gives the result of the whole. */
static long sp_pass_through(long number, const uintptr_t *arguments, int fills) {
    long done = 0, length = 0, result = 0;
    for (; result == length && done < (long)arguments[2]; done += stayput_max(0, result)) {
        uintptr_t first = arguments[1] + (uintptr_t)done;
        length = stayput_min((long)arguments[2] - done, SP_LONGEST_FETCH);
        sp_fetch_if_guarded((sp_extent){first, first + (uintptr_t)length}, fills);
        result = sp_system_call(number, arguments[0], first, length, arguments[3] + (uintptr_t)done);
    }
    return done || result >= 0 ? done : -errno;
}

static void sp_prepare_system_call(const siginfo_t *cause, ucontext_t *context) {
    enum { MOST_IN_ONE_CALL = 0x7ffff000, LONGEST_RECORD = SP_PAGE, CALL_INSTRUCTION = 2 };
    greg_t *registers = context->uc_mcontext.gregs;
    if (cause->si_code != SP_BY_DISPATCH) {
        sp_stop_watching(), raise(SIGSYS);
        return;
    }
    long number = registers[REG_RAX];
    uintptr_t arguments[] = {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                             registers[REG_R10], registers[REG_R8], registers[REG_R9]};
    int fills = number == SYS_read || number == SYS_pread64, pointers = sp_pointers_of(number, arguments);
    if ((fills || number == SYS_write || number == SYS_pwrite64) && (long)arguments[2] >= 0) {
        arguments[2] = (uintptr_t)stayput_min((long)arguments[2], MOST_IN_ONE_CALL);
        sp_extent buffer = {arguments[1], arguments[1] + arguments[2]};
        sp_run_of_map region = sp_first_run(&sp_regions, buffer);
        if (sp_size(buffer) > SP_LONGEST_FETCH && region.value >= SP_MIRRORED) {
            registers[REG_RAX] = sp_pass_through(number, arguments, fills);
            return;
        }
        sp_fetch_if_guarded(buffer, fills), pointers = 0;
    }
    /* The C library and Fortran's print their last words so, perhaps from within the allocator. */
    if (number == SYS_writev && arguments[0] == STDERR_FILENO &&
        sp_are_all_open((const struct iovec *)arguments[1], arguments[2]))
        pointers = 0;
    for (int k = 0; k < 6 && pointers > 0; k++)
        if (pointers >> k & 1)
            sp_fetch_if_guarded((sp_extent){arguments[k], arguments[k] + LONGEST_RECORD}, 1);
    if (pointers < 0)
        sp_come_home(), registers[REG_RIP] -= CALL_INSTRUCTION;
    else
        sp_resume_at = (uintptr_t)registers[REG_RIP], registers[REG_RIP] = (greg_t)sp_repeat_call;
}

static void sp_on_trap(int number, siginfo_t *cause, void *context) {
    if (number != SIGTRAP)
        sp_serve_host(number == SIGSEGV ? sp_mend_fault : sp_prepare_system_call, cause, context);
    else if (cause->si_code != TRAP_TRACE || !sp_end_probe(context))
        sp_step_in(), sp_stop_watching(), raise(SIGTRAP), sp_step_out();
}

long sp_thread_count(void) { return sp_figure("/proc/self/status", "Threads: %ld", LONG_MAX); }

/* A handler or a thread of the program's could touch an array at any moment. */
static int sp_can_watch(void) {
    sigset_t handled, blocked;
    sigfillset(&handled), pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (int k = 0; k < SP_TRAPPED_SIGNALS; k++)
        if (sigismember(&blocked, sp_trapped_signals[k]))
            return 0;
    return !sp_settings.forked && !sp_keep_handled(&handled) &&
           sp_thread_count() < sp_first_threads + stayput_max(1, sp_threading_tls.pool.size);
}

int sp_reserve_on_workers(void) {
    static uintptr_t reserved;
    int has_room = sp_heap.end == reserved || sp_call_roll();
    if (has_room)
        reserved = sp_heap.end;
    else
        sp_come_home(), sp_has_given_up = 1;
    return has_room;
}

/* Has Linux hand us the program's system calls. Zero if it cannot. */
static int sp_dispatch_calls(void) {
    return !prctl(SP_SET_DISPATCH, 1L, sp_untrapped, sp_end_of_untrapped - sp_untrapped, &sp_traps_calls);
}

void sp_go_away(void) {
    if (sp_has_given_up || !sp_can_watch() || (sp_has_given_up = !sp_dispatch_calls())) {
        sp_note_failed_trip();
        return;
    }
    const sp_action trap = {(uintptr_t)sp_on_trap,
                            {SA_SIGINFO | SA_NODEFER | SP_HAS_RESTORER, (uintptr_t)sp_untrapped}};
    for (int k = 0; k < SP_TRAPPED_SIGNALS; k++)
        sp_program_actions[k] = sp_exchange_action(sp_trapped_signals[k], &trap);
    sp_return_from_samples_by(sp_untrapped);
    sp_take_keys(), sp_prepare_probes();
    sp_give_command("", 1, sp_mpi.size);
    sp_kernels.loops_are_away = 1;
}
