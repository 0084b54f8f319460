#include "mpi/launcher.h"

#include "core/modules.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The first three hold the number of ranks. */
static const char *const sp_launcher_signs[] = {
    "OMPI_COMM_WORLD_SIZE", "PMI_SIZE",   "MV2_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK", "PMI_FD", "PMI_PORT",
    "PALS_RANKID",          "ALPS_APP_PE"};
enum { SP_LAUNCHER_SIZES = 3, SP_LAUNCHER_SIGNS = sizeof sp_launcher_signs / sizeof *sp_launcher_signs };

/* Set for the programs that a rank starts. The value tells one step of Slurm from the next, which a child may start. */
#define SP_TAKEN_STEP "STAYPUT_TAKEN_STEP"

static long sp_variable(const char *name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

/* The shell of `srun --pty` is a task, and what is started in it is not. Other tasks have no terminal. */
static int sp_is_in_slurm_shell(void) {
    long terminal = getenv("SLURM_PTY_PORT") ? sp_system_call(SYS_openat, 0L, "/dev/tty", 0L) : -1;
    return terminal >= 0 && !sp_system_call(SYS_close, terminal);
}

sp_launch sp_find_launch(void) {
    int sign = 0;
    while (sign < SP_LAUNCHER_SIGNS && !getenv(sp_launcher_signs[sign]))
        sign++;
    long said = sign < SP_LAUNCHER_SIZES ? sp_variable(sp_launcher_signs[sign], 0) : sign < SP_LAUNCHER_SIGNS ? -1 : 0;
    /* An mpirun within a step knows better than Slurm. */
    if (!getenv("SLURM_STEP_ID") || getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS"))
        return (sp_launch){.ranks = said};
    if (sp_is_in_slurm_shell() || sp_variable(SP_TAKEN_STEP, -1) == sp_variable("SLURM_STEP_ID", 0))
        return (sp_launch){0};
    long ranks = said > 0 ? said : sp_variable("SLURM_STEP_NUM_TASKS", said);
    return (sp_launch){.ranks = ranks, .task = sp_variable("SLURM_PROCID", 0), .is_mute = !said};
}

int sp_has_no_fabric(void) {
    int is_local = sp_variable("OMPI_COMM_WORLD_LOCAL_SIZE", 0) == sp_variable("OMPI_COMM_WORLD_SIZE", -1);
    return is_local && !getenv(SP_FABRICS) && !getenv("OMPI_MCA_pml") && access("/sys/class/infiniband", F_OK) &&
           access("/sys/class/cxi", F_OK);
}

void sp_hide_launch(void) {
    for (int sign = 0; sign < SP_LAUNCHER_SIGNS; sign++)
        sp_unset_variable(sp_launcher_signs[sign]);
    sp_unset_variable("MPI_LOCALNRANKS");
    if (getenv("SLURM_STEP_ID"))
        sp_set_variable(SP_TAKEN_STEP, getenv("SLURM_STEP_ID"), 1);
}
