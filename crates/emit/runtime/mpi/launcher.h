/* Whether a launcher has started this process as a rank, by the variables that launchers set. */
#ifndef SP_MPI_LAUNCHER_H
#define SP_MPI_LAUNCHER_H

#include "core/linkage.h"

extern int sp_set_variable(const char *name, const char *value, int overwrite) __asm__("setenv");
extern int sp_unset_variable(const char *name) __asm__("unsetenv");

typedef struct {
    long ranks;   /* zero if it is no rank, and -1 if the launcher does not say */
    long task;    /* its number, if Slurm started it */
    int is_mute;  /* it is one of Slurm's tasks, and no variable tells how to reach the others */
} sp_launch;

/* Open MPI takes a fifth of a second to load its drivers for these networks, even where there is no such network. */
#define SP_FABRICS "OMPI_MCA_mtl"

SP_INTERNAL sp_launch sp_find_launch(void);

/* Whether Open MPI has started the whole job on one machine without an adapter, and the user has chosen no
 * transport. */
SP_INTERNAL int sp_has_no_fabric(void);

/* Programs that this one starts are no ranks of its job. */
SP_INTERNAL void sp_hide_launch(void);

#endif
