#include "kernels/hpf_layouts.h"

#include "include/stayput.h"

#include <stdint.h>

STAYPUT_API void stayput_open_layouts(void) { sp_layouts.open_calls++; }

STAYPUT_API void stayput_layout(const void *first, const void *last, const void *next, const sp_layout *layout) {
    sp_layout_record record = {(uintptr_t)first, (uintptr_t)last, (uintptr_t)next, sp_layouts.open_calls, *layout};
    if (sp_layouts.count < SP_MOST_RECORDS && record.first < record.next && layout->count > 0 && layout->cells > 0)
        sp_layouts.records[sp_layouts.count++] = record;
}

STAYPUT_API void stayput_close_layouts(void) {
    while (sp_layouts.count && sp_layouts.records[sp_layouts.count - 1].call == sp_layouts.open_calls)
        sp_layouts.count--;
    sp_layouts.open_calls--;
}
