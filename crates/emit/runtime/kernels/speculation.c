/* Kernels that speculate on how long an array is, and are rolled back if a subscript proves them wrong. */
#include "core/environment.h"
#include "include/stayput.h"
#include "kernels/calls.h"

#include <stdint.h>

STAYPUT_API long stayput_speculated_length(const volatile void *base, long stride, long row,
                                           const volatile void **others) {
    uintptr_t room = (uintptr_t)1 << 46;
    for (; *others; others++)
        if ((uintptr_t)*others - (uintptr_t)base < room)
            room = (uintptr_t)*others - (uintptr_t)base;
    return stride <= 0 || (long)room < row ? 0 : ((long)room - row) / stride + 1;
}

STAYPUT_API int stayput_speculate(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work,
                                _Atomic int *failed) {
    sp_environment program;
    return !*failed && sp_begin_call(kernel, arrays, work, &program) &&
           sp_end_call(&program, sp_run(kernel, values, arrays, work, failed));
}
