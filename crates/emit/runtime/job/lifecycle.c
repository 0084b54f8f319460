#include "job/lifecycle.h"

#include "arrays/context.h"
#include "core/context.h"
#include "core/environment.h"
#include "core/modules.h"
#include "core/settings.h"
#include "core/signals.h"
#include "core/support.h"
#include "distributed/calls.h"
#include "distributed/memory.h"
#include "grid/call.h"
#include "include/stayput.h"
#include "job/context.h"
#include "job/setup.h"
#include "kernels/calls.h"
#include "kernels/context.h"
#include "mpi/commands.h"
#include "mpi/context.h"
#include "mpi/launcher.h"
#include "mpi/messages.h"
#include "threads/team.h"

#include <link.h>
#include <mpi.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <threads.h>
#include <unistd.h>

/* While arrays are on the ranks the next message is due at once, so for this many nanoseconds a rank does not sleep. */
enum { SP_ALERT = 20000000 };

int sp_await_message(int rank, int tag, int is_alert) {
    MPI_Status status;
    int size;
#ifdef SMPI_H
    (void)is_alert, MPI_Probe(rank, tag, MPI_COMM_WORLD, &status);
#else
    int arrived;
    long alert_until = is_alert ? sp_nanoseconds() + SP_ALERT : 0;
    for (long nap = 1000, spins = 0; MPI_Iprobe(rank, tag, MPI_COMM_WORLD, &arrived, &status), !arrived;)
        if (is_alert && spins++ < SP_SPINS)
            continue;
        else if (sp_nanoseconds() < alert_until)
            thrd_yield();
        else
            thrd_sleep(&(struct timespec){.tv_nsec = nap = stayput_min(nap + nap / 4, 1000000)}, NULL);
#endif
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
}

static void sp_work(void) {
    for (int size = 1, parent = sp_command_parent(); size;) {
        size = sp_await_message(parent, SP_TAG_COMMAND, 0);
        sp_command *command = sp_allocate((size_t)size);
        MPI_Recv(command, size, MPI_BYTE, parent, SP_TAG_COMMAND, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        size = sp_pass_command_on(command, size);
        if (size == 1)
            sp_job.serve_loops();
        else if (size == sizeof(sp_question))
            sp_answer_for_room((const sp_question *)command);
        else if (size)
            sp_follow(command);
        free(command);
    }
    MPI_Finalize();
}

void sp_end_loops(int may_go_on) {
    if (sp_job.before_dismissal)
        sp_job.before_dismissal(may_go_on);
}

void sp_dismiss(void) {
    sp_end_loops(0);
    pid_t process = getpid();
    if (!atomic_compare_exchange_strong(&sp_job.leader, &process, 0))
        return;
    sp_environment program = sp_set_aside();
    sp_kernels.distribute = NULL;
    const stayput_kernel *running = sp_mpi.running;
    if (running) { /* from another thread */
        fprintf(stderr, "stayput: the program exited while ranks were running %s:%d\n", running->file, running->line);
        MPI_Abort(MPI_COMM_WORLD, sp_job.exit_status);
    }
    sp_give_command("", 0, sp_mpi.size);
    MPI_Finalize();
    sp_set_environment(&program);
}

static void sp_flush_and_dismiss(void) {
    if (sp_job.leader == getpid())
        fflush(NULL);
    sp_dismiss();
}

/* A rank that fails before it has joined the job joins it first, or MPICH would let the others wait for it. */
static void sp_abort_job(void) {
    int joined, left;
    MPI_Initialized(&joined);
    MPI_Finalized(&left);
    sp_launch launch = sp_find_launch();
    if (sp_settings.forked || left || (!joined && (!launch.ranks || launch.ranks == 1 || launch.is_mute)))
        return;
    sp_job.leader = 0;
    if (!joined)
        MPI_Init(NULL, NULL);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/* From the start, since a constructor may fail. */
SP_STATE void (*sp_abort_ranks)(void) = sp_abort_job;

/* Returns at once on rank 0, and on the others when the job is over. */
static void sp_join_job(sp_launch launch) {
    int level;
    int skips_fabrics = sp_has_no_fabric() && !sp_set_variable(SP_FABRICS, "^ofi,psm,psm2", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    if (skips_fabrics)
        sp_unset_variable(SP_FABRICS);
    MPI_Comm_rank(MPI_COMM_WORLD, &sp_mpi.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &sp_mpi.size);
    sp_settings.ranks = sp_mpi.size;
    if (launch.ranks > 1 && sp_mpi.size == 1 && !launch.is_mute)
        sp_fail("this program was started by the mpirun of another MPI library than the one it was built with");
    sp_prepare();
    sp_share_settings();
    sp_divide_cores(level);
    sp_find_room();
    sp_compare_libm();
    for (stayput_kernel *kernel = sp_core.kernels; kernel; kernel = kernel->next)
        kernel->known_to_all = 1;
    sp_mpi_tls.is_main_thread = 1;
    if (sp_mpi.rank)
        sp_work();
    else
        sp_job.leader = getpid();
    if (!sp_mpi.rank && sp_mpi.size > 1)
        sp_kernels.distribute = sp_lead, sp_arrays_tls.leads_ranks = 1;
}

/* MPICH takes away the buffer of standard output. Each printf would be a system call, and _exit would discard
 * nothing. */
static void sp_restore_output(size_t bytes, int by_lines) {
    struct stat file;
    if (bytes == 1 || __fbufsize(stdout) != 1 || fstat(STDOUT_FILENO, &file))
        return;
    by_lines |= !bytes && isatty(STDOUT_FILENO);
    bytes = bytes ? bytes : file.st_blksize > 0 && file.st_blksize < BUFSIZ ? (size_t)file.st_blksize : BUFSIZ;
    setvbuf(stdout, sp_allocate(bytes), by_lines ? _IOLBF : _IOFBF, bytes);
}

/* Batch systems and launchers send a signal to every rank, and it is for the program on rank 0 to act on. So the
 * others, and MPI's own threads, block all that they can. Rank 0 gets its mask back, and loses the handlers that MPI
 * installed. */
static void sp_join_job_unseen(sp_launch launch) {
    sigset_t blocked = sp_blockable_signals(), before;
    sigdelset(&blocked, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    sp_action actions[SIGSYS + 1];
    for (int number = 1; number <= SIGSYS; number++)
        actions[number] = sp_exchange_action(number, NULL);
    size_t buffered = __fbufsize(stdout);
    int by_lines = __flbf(stdout) != 0;
    sp_join_job(launch);
    if (sp_mpi.rank)
        _Exit(EXIT_SUCCESS); /* the program's own exit handlers belong to rank 0 */
    sp_restore_output(buffered, by_lines);
    for (int number = 1; number <= SIGSYS; number++)
        sp_exchange_action(number, &actions[number]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* These transports of MPI's install theirs when they are loaded, and so even without a launcher. */
static void sp_drop_transport_handlers(void) {
    for (int number = 1; number <= SIGSYS; number++) {
        const char *path = sp_module_at(sp_exchange_action(number, NULL).handler);
        if (path && (strstr(path, "/libucs.") || strstr(path, "/libinfinipath.") || strstr(path, "/libpsm")))
            sp_exchange_action(number, &(sp_action){0});
    }
}

/* Open MPI ends a process that it cannot connect. Other libraries may find Slurm's tasks without any variable. */
static int sp_may_join(sp_launch launch) {
    int is_used;
    MPI_Initialized(&is_used); /* by a program that loads this as a library */
#ifdef OPEN_MPI
    is_used |= launch.is_mute;
#endif
    return !is_used && launch.ranks && launch.ranks != 1;
}

/* Only glibc tells a handler the status, and it would call the handler of a library that has been unloaded. */
#if defined(__GLIBC__) && defined(_DEFAULT_SOURCE) && (defined(__PIE__) || !defined(__PIC__))
static void sp_note_status(int status, void *nothing) { (void)nothing, sp_job.exit_status = status; }
#define SP_WATCH_STATUS() on_exit(sp_note_status, NULL)
#else
#define SP_WATCH_STATUS()
#endif

STAYPUT_API void stayput_start(void) {
    static int started;
    if (started++)
        return;
    sp_launch launch = sp_find_launch();
    sp_drop_transport_handlers();
    if (sp_may_join(launch)) {
        sp_join_job_unseen(launch);
        atexit(sp_flush_and_dismiss);
        at_quick_exit(sp_dismiss);
        SP_WATCH_STATUS();
    }
    if (launch.is_mute && launch.ranks > 1 && sp_mpi.size == 1) {
        if (launch.task)
            _Exit(EXIT_SUCCESS);
        fputs("stayput: the program runs on the first task alone, since srun offers MPI no way to reach the others; "
              "try `srun --mpi=pmix` or `--mpi=pmi2`\n", stderr);
    }
    if (sp_job.leader || launch.is_mute)
        sp_hide_launch();
}

#ifdef SMPI_H
/* SimGrid runs all ranks in one process, and only from `main`. The program's own is renamed by -Dmain=stayput_main. */
#undef main
int main(int argc, char **argv) {
    sp_note_first_handlers();
    sp_join_job((sp_launch){.ranks = -1});
    if (sp_mpi.rank)
        return EXIT_SUCCESS;
    int status = ((int (*)(int, char **))(void (*)(void))stayput_main)(argc, argv);
    sp_flush_and_dismiss();
    return status;
}
#else
/* Marks each module that holds this runtime, whatever symbols it shows. `stayput cc` looks for the same words. */
#define SP_SIGNATURE "Stayput's ranks"
__attribute__((section(".note.stayput"), used, aligned(4))) static const struct {
    ElfW(Nhdr) head;
    char name[sizeof SP_SIGNATURE];
} sp_signature = {{.n_namesz = sizeof SP_SIGNATURE}, SP_SIGNATURE};

static int sp_find_marked(sp_module *module, size_t size, void *path) {
    (void)size;
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        for (size_t k = 0; segment->p_type == PT_NOTE && k + sizeof sp_signature <= segment->p_filesz; k += 4)
            if (!memcmp((const char *)(module->base + segment->p_vaddr + k), &sp_signature, sizeof sp_signature))
                return *(const char **)path = module->path, 1;
    /* A program that starts MPI itself has no use for ranks of ours. */
    static const char *const starters[] = {"MPI_Init",         "MPI_Init_thread", "mpi_init_",
                                           "mpi_init_thread_", "mpi_init_f08_",   NULL};
    return !*module->path && !sp_is_in_executable() && sp_may_call(module, starters) && (*(const char **)path = "");
}

/* The first marked module starts the job: the executable, if it is one. By then its kernels and those of the libraries
 * that it needs have registered, and its own constructors have not run. */
__attribute__((constructor(102))) static void sp_start(void) {
    sp_environment program = sp_set_aside();
    const char *first;
    if (!sp_each_module(sp_find_marked, &first) || first == sp_module_at((uintptr_t)&sp_signature))
        stayput_start();
    else if (!*first) /* a library with a runtime of its own must not write over the executable's report */
        sp_settings.report = sp_settings.profile = NULL;
    program.error = sp_is_in_executable() ? 0 : program.error; /* MPI's libraries have had their constructors run */
    program.flags = sp_is_in_executable() ? 0 : program.flags;
    sp_set_environment(&program);
}
#endif
