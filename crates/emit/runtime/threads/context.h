/* The state that the files of `threads` share with each other and with the layers above. */
#ifndef SP_THREADS_CONTEXT_H
#define SP_THREADS_CONTEXT_H

#include "core/linkage.h"
#include "core/environment.h"
#include "core/errors.h"

SP_STATE struct {
    void (*between_tiles)(void); /* if set, answers other ranks */
    int is_funneled;             /* only the first thread may call MPI, and so that function */
} sp_threading;

SP_STATE _Thread_local struct {
    /* The workers of this thread's teams. */
    struct {
        int size;       /* of the last team, with the caller */
        int most;       /* if set, no more could be had */
        int is_shallow; /* a worker has less stack than the main thread may use */
        int is_ours;    /* the program's own OpenMP made none of them */
    } pool;
    /* Teams do not nest, so a thread is a member of one at a time. */
    struct {
        sp_environment saved;
        sp_error error;
        long entered; /* the time, plus what it has waited since */
    } member;
    int was_parallel; /* several threads or ranks took part in the current call */
} sp_threading_tls;

#endif
