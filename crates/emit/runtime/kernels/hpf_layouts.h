/* The layouts that HPF directives give to arrays. Each is in force for one call, and is found by address. */
#ifndef SP_KERNELS_HPF_LAYOUTS_H
#define SP_KERNELS_HPF_LAYOUTS_H

#include "core/linkage.h"

#include <stdint.h>

/* How one dimension is cut. A size or a number of ranks below one is left to the runtime. */
typedef struct {
    long cyclic, size, ranks;
    long before, cells; /* the cells of the template before the array's first, and all of them */
    long count;         /* of the array's own */
} sp_layout;

typedef struct {
    uintptr_t first, last, next; /* addresses of elements; `next` follows `first` along this dimension */
    int call;
    sp_layout layout;
} sp_layout_record;

/* Further records are dropped, which costs only their layouts. */
enum { SP_MOST_RECORDS = 64 };

SP_STATE _Thread_local struct {
    sp_layout_record records[SP_MOST_RECORDS];
    int count, open_calls;
} sp_layouts;

#endif
