/* The state that the files of `mpi` share with each other and with the layers above. */
#ifndef SP_MPI_CONTEXT_H
#define SP_MPI_CONTEXT_H

#include "core/linkage.h"
#include "include/stayput.h"

SP_STATE struct {
    int rank, size;
    int most_threads;                      /* on any rank */
    int has_one_libm;                      /* mathematical functions give the same bits on all ranks */
    const stayput_kernel *_Atomic running; /* on rank 0: the kernel that the other ranks are in the middle of */
    void (*while_waiting)(void);           /* if set, answers other ranks */
    long promised;                         /* the free bytes that this rank has promised */
    /* On rank 0, for each rank: the bytes that it has promised, and if not zero the fewest that it will never have. */
    struct {
        double promised, refused;
    } *promises;
} sp_mpi = {.size = 1, .most_threads = 1, .has_one_libm = 1};

SP_STATE _Thread_local struct {
    int is_main_thread; /* MPI is only called from the thread that started it */
} sp_mpi_tls;

#endif
