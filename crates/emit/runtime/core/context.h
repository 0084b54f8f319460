/* The state that the files of `core` share with each other and with the layers above. */
#ifndef SP_CORE_CONTEXT_H
#define SP_CORE_CONTEXT_H

#include "core/linkage.h"
#include "core/environment.h"
#include "include/stayput.h"

#include <stdatomic.h>

enum { SP_LONGEST_POSITION = 25 };

/* An errno, and the instance of a statement that set it. */
typedef struct {
    int number; /* zero if there is none */
    int length;
    long position[SP_LONGEST_POSITION];
} sp_error;

SP_STATE struct {
    stayput_kernel *kernels;                 /* and shared loops, in the order of files and lines */
    atomic_flag report_lock;                 /* whoever holds it may write; the last report never gives it back */
    void (*write_samples)(int has_finished); /* set while the program is sampled: further fields of the report */
    void (*around_sample)(int enters);       /* set if the program's system calls may be trapped */
} sp_core = {.report_lock = ATOMIC_FLAG_INIT};

SP_STATE _Thread_local struct {
    /* During a kernel's call: the program's environment with the flags raised so far, and this thread's last error. */
    sp_environment program;
    sp_error last_error;
    /* The outermost call that this thread is in. The sampler reads it. */
    volatile struct {
        const stayput_kernel *record;
        long began, depth;
        long more_threads; /* the nanoseconds that its teams were busy for, less those that they lasted */
    } timing;
    int is_sampled;
} sp_core_tls;

#endif
