/* The state that the files of `kernels` share with each other and with the layers above. */
#ifndef SP_KERNELS_CONTEXT_H
#define SP_KERNELS_CONTEXT_H

#include "core/linkage.h"
#include "core/support.h"
#include "include/stayput.h"

/* SP_STALE means that the values were read from memory that was out of date. */
enum { SP_NOT_RUN, SP_RAN, SP_STALE };

typedef struct {
    const char *name;
    stayput_footprint *footprint;
} sp_named_footprint;

SP_STATE struct {
    /* These three are set if there are other ranks. The first says whether they ran the kernel. */
    int (*distribute)(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work);
    int (*distribute_resident)(stayput_kernel *kernel, const void *values, const stayput_array *arrays, double work);
    void (*gather_resident)(void);
    SP_LIST(sp_named_footprint) footprints;
    /* The current call within a residency, if it runs on rank 0 and is worth timing. */
    struct {
        long started;
        double work;
    } timed;
    /* Whether the arrays of shared loops live on other ranks. If so, the second says if they are back for a kernel. */
    int loops_are_away;
    int (*may_run_at_home)(const stayput_kernel *kernel, double work);
} sp_kernels;

SP_STATE _Thread_local struct {
    const stayput_resident_call *resident_call; /* the one that this thread is making */
    int is_in_residency;                        /* even if it leads no ranks */
    int has_resident_arrays;                    /* its kernels then follow them to the ranks, however small they are */
} sp_kernels_tls;

#endif
