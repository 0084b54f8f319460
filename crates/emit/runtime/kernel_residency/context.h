/* The state that the files of `kernel_residency` share with each other and with the layers above. */
#ifndef SP_KERNEL_RESIDENCY_CONTEXT_H
#define SP_KERNEL_RESIDENCY_CONTEXT_H

#include "core/linkage.h"
#include "core/support.h"
#include "include/stayput.h"
#include "kernel_residency/aliasing.h"
#include "kernel_residency/arrays.h"
#include "kernel_residency/policy.h"

SP_STATE struct {
    SP_LIST(sp_resident_array) arrays; /* in the same order on every rank */
    /* The rest is on rank 0, and is of the current period. */
    sp_address_ranges ranges; /* of the arrays that are not transient, by their starts */
    stayput_residency *current;
    stayput_kernel *kernel; /* the last to run */
    double gain_before;     /* the residency's, when the period began */
    double least_work;      /* stayput_least_work then */
    SP_LIST(sp_pattern) patterns;
} sp_residency;

#endif
