/* Rank 0 runs the user's program. The others wait here until it hands them a part of a kernel. */
#include "stayput.h"

#include <mpi.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <threads.h>

static int sp_exit_status = EXIT_FAILURE;

/* Within a stay the next command is due at once, so for this many nanoseconds a rank does not sleep. */
enum { SP_ALERT = 20000000 };

/* Naps grow to a millisecond, so a waiting rank leaves its core to others. */
static int sp_await_command(void) {
    MPI_Status status;
    int size;
#ifdef SMPI_H
    MPI_Probe(0, SP_TAG_COMMAND, MPI_COMM_WORLD, &status);
#else
    int arrived;
    long alert_until = sp_kept_arrays.count ? sp_nanoseconds() + SP_ALERT : 0;
    for (long nap = 1000; MPI_Iprobe(0, SP_TAG_COMMAND, MPI_COMM_WORLD, &arrived, &status), !arrived;)
        if (sp_nanoseconds() < alert_until)
            thrd_yield();
        else
            thrd_sleep(&(struct timespec){.tv_nsec = nap = stayput_min(nap + nap / 4, 1000000)}, NULL);
#endif
    MPI_Get_count(&status, MPI_BYTE, &size);
    return size;
}

static void sp_work(void) {
    for (int size = 1; size;) {
        sp_command *command = sp_allocate((size_t)(size = sp_await_command()));
        MPI_Recv(command, size, MPI_BYTE, 0, SP_TAG_COMMAND, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (size && sp_is_of_stay(command, (size_t)size))
            sp_follow_in_stay(command);
        else if (size)
            sp_follow(sp_kernel_of(command), command);
        free(command);
    }
    MPI_Finalize();
}

static void sp_dismiss(void) {
    if (sp_settings.forked)
        return;
    sp_spread = NULL, sp_spread_in_stay = NULL;
    fflush(NULL);
    const stayput_kernel *running = sp_running;
    if (running) { /* from a signal handler or another thread */
        fprintf(stderr, "stayput: the program exited while ranks were running %s:%d\n", running->file, running->line);
        MPI_Abort(MPI_COMM_WORLD, sp_exit_status);
    }
    for (int rank = 1; rank < sp_rank_count; rank++)
        MPI_Send(NULL, 0, MPI_BYTE, rank, SP_TAG_COMMAND, MPI_COMM_WORLD);
    MPI_Finalize();
}

/* The number of ranks that a launcher says it started: 0 without one, and 1 if it does not say. */
static long sp_launched(void) {
    const char *sizes[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"};
    const char *signs[] = {"PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT", "PALS_RANKID", "ALPS_APP_PE", "SLURM_STEP_ID"};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
        if (getenv(sizes[k]))
            return atol(getenv(sizes[k]));
    for (size_t k = 0; k < sizeof signs / sizeof *signs; k++)
        if (getenv(signs[k]))
            return 1;
    return 0;
}

/* A rank that fails before it has joined the job joins it first, or MPICH would let the others wait for it. */
static void sp_abort_job(void) {
    int joined, left;
    MPI_Initialized(&joined);
    MPI_Finalized(&left);
    if (sp_settings.forked || left || (!joined && !sp_launched()))
        return;
    if (!joined)
        MPI_Init(NULL, NULL);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void (*sp_end_ranks)(void) = sp_abort_job;

/* Unless the user says otherwise, the ranks on a machine divide its cores among them. */
static void sp_divide_cores(void) {
    MPI_Comm machine;
    int neighbours;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &neighbours);
    MPI_Comm_free(&machine);
    sp_settings.neighbours = neighbours;
    if (!getenv("OMP_NUM_THREADS"))
        sp_settings.threads = (int)stayput_max(1, stayput_min(omp_get_num_procs(), sysconf(_SC_NPROCESSORS_ONLN) / neighbours));
}

/* A launcher need not pass the environment on to other machines, yet all ranks must cut strips and messages alike. */
static void sp_share_settings(void) {
    long *const shared[] = {&sp_settings.tile, &sp_settings.grain, &sp_settings.piece, &sp_settings.memory};
    for (size_t k = 0; k < sizeof shared / sizeof *shared; k++)
        MPI_Bcast(shared[k], 1, MPI_LONG, 0, MPI_COMM_WORLD);
    MPI_Bcast(&sp_settings.force, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(&sp_machine, sizeof sp_machine, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (sp_rank)
        sp_settings.report = sp_settings.profile = NULL;
}

/* Returns at once on rank 0, and on the others when the job is over. */
static void sp_join_job(long launched) {
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &sp_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &sp_rank_count);
    sp_settings.ranks = sp_rank_count;
    if (launched > 1 && sp_rank_count == 1)
        sp_fail("this program was started by the mpirun of another MPI library than the one it was built with");
    sp_prepare();
    sp_share_settings();
    sp_divide_cores();
    for (stayput_kernel *kernel = sp_kernels; kernel; kernel = kernel->next)
        kernel->known_to_all = 1;
    sp_is_main_thread = 1;
    if (sp_rank)
        sp_work();
    else if (sp_rank_count > 1)
        sp_spread = sp_lead, sp_spread_in_stay = sp_lead_in_stay, sp_bring_back = sp_end_outing, sp_leads_stays = 1;
}

/* Only glibc tells a handler the status, and it would call the handler of a library that has been unloaded. */
#if defined(__GLIBC__) && defined(_DEFAULT_SOURCE) && (defined(__PIE__) || !defined(__PIC__))
static void sp_note_status(int status, void *nothing) { (void)nothing, sp_exit_status = status; }
#define SP_WATCH_STATUS() on_exit(sp_note_status, NULL)
#else
#define SP_WATCH_STATUS()
#endif

STAYPUT_API void stayput_start(void) {
    static int started;
    long launched = sp_launched();
    if (started++ || !launched)
        return;
    sp_join_job(launched);
    if (sp_rank)
        _Exit(EXIT_SUCCESS); /* the program's own exit handlers belong to rank 0 */
    atexit(sp_dismiss);
    at_quick_exit(sp_dismiss);
    SP_WATCH_STATUS();
}

#ifdef SMPI_H
/* SimGrid runs all ranks in one process, and only from `main`. The program's own is renamed by -Dmain=stayput_main. */
#undef main
int main(int argc, char **argv) {
    sp_join_job(1);
    if (sp_rank)
        return EXIT_SUCCESS;
    int status = ((int (*)(int, char **))(void (*)(void))stayput_main)(argc, argv);
    sp_dismiss();
    return status;
}
#else
/* After the kernels have registered, and before the program's own constructors. */
__attribute__((constructor(102))) static void sp_start(void) { stayput_start(); }
#endif
