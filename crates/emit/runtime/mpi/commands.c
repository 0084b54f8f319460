#include "mpi/commands.h"

#include "core/settings.h"
#include "core/support.h"
#include "mpi/context.h"
#include "mpi/messages.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

/* A waiting worker sleeps, so each level of the tree costs far more than a send. */
enum { SP_COMMAND_CHILDREN = 32 };

int sp_command_parent(void) { return (int)((sp_mpi.rank - 1) / sp_capped(SP_COMMAND_CHILDREN)); }

int sp_pass_command_on(const void *message, int size) {
    int ranks, command_size = size - (int)sizeof ranks;
    memcpy(&ranks, (const char *)message + command_size, sizeof ranks);
    long children = sp_capped(SP_COMMAND_CHILDREN), first = sp_mpi.rank * children + 1;
    for (long child = first; child < first + children && child < ranks; child++)
        MPI_Send(message, size, MPI_BYTE, (int)child, SP_TAG_COMMAND, MPI_COMM_WORLD);
    return command_size;
}

void sp_give_command(const void *command, size_t size, int ranks) {
    char *message = memcpy(sp_allocate(size + sizeof ranks), command, size);
    memcpy(message + size, &ranks, sizeof ranks);
    sp_pass_command_on(message, (int)(size + sizeof ranks));
    free(message);
}
