#include "kernels/hpf_layouts.h"

#include "include/stayput.h"

#include <stdint.h>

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
