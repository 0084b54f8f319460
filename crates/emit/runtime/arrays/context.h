/* The state that the files of `arrays` share with each other and with the layers above. */
#ifndef SP_ARRAYS_CONTEXT_H
#define SP_ARRAYS_CONTEXT_H

#include "core/linkage.h"
#include "include/stayput.h"

#include <stdint.h>

SP_STATE struct {
    _Atomic int has_grown;             /* set whenever this process takes memory that may outlast the call */
    int (*is_guarded)(uintptr_t page); /* if set, it knows the pages that are fetched from other ranks when touched */
} sp_arrays;

SP_STATE _Thread_local struct {
    int leads_ranks;                                   /* this thread hands out work to other ranks */
    int needs_ranks;                                   /* its current call has room only if they share it */
    void (*on_new_memory)(const stayput_array *array); /* if set, is given each box that takes new memory */
} sp_arrays_tls;

#endif
