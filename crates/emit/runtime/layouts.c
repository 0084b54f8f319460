/* The layouts that HPF directives give to arrays. Each is in force for one call, and is found by address. */
#include "stayput.h"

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
} sp_record;

/* Further records are dropped, which costs only their layouts. */
enum { SP_MOST_RECORDS = 64 };

static _Thread_local sp_record sp_records[SP_MOST_RECORDS];
static _Thread_local int sp_record_count, sp_open_calls;

STAYPUT_API void stayput_open_layouts(void) { sp_open_calls++; }

STAYPUT_API void stayput_layout(const void *first, const void *last, const void *next, const sp_layout *layout) {
    sp_record record = {(uintptr_t)first, (uintptr_t)last, (uintptr_t)next, sp_open_calls, *layout};
    if (sp_record_count < SP_MOST_RECORDS && record.first < record.next && layout->count > 0 && layout->cells > 0)
        sp_records[sp_record_count++] = record;
}

STAYPUT_API void stayput_close_layouts(void) {
    while (sp_record_count && sp_records[sp_record_count - 1].call == sp_open_calls)
        sp_record_count--;
    sp_open_calls--;
}
