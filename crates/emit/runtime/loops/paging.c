#include "loops/paging.h"

#include "include/stayput.h"
#include "loops/ranges.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc grows its heap by a little over 128 KB at a time, and maps larger blocks by themselves. Once it has freed one of up
 * to 32 MB, it takes those of that size from the heap too, and keeps twice as much of that. */
enum { SP_HEAP_STEP = 128 << 10, SP_LARGEST_KEPT = 31 << 20 };

extern void *sp_move_break(intptr_t bytes) __asm__("sbrk");

void sp_map_heap_after(const void *block, size_t bytes) {
    static _Atomic uintptr_t mapped;
    uintptr_t first = (uintptr_t)block, last = atomic_load_explicit(&mapped, memory_order_relaxed);
    if (bytes > SP_LEAST_PAGE || first + bytes <= last)
        return;
    /* The heaps of other threads lie beyond the break. */
    uintptr_t end = (uintptr_t)sp_move_break(0);
    if (first >= end || end == UINTPTR_MAX)
        return;
    mapped = end = end - first > 2 * SP_HEAP_STEP ? first + 2 * SP_HEAP_STEP : end;
#ifdef MADV_POPULATE_WRITE
    /* Only a heap that has just used up its last step is likely to use the next. */
    if (first <= last + SP_LEAST_PAGE) {
        int error = errno;
        first -= first % (uintptr_t)sysconf(_SC_PAGESIZE);
        madvise((void *)first, end - first, MADV_POPULATE_WRITE);
        errno = error;
    }
#endif
}

void sp_keep_pages_for(long bytes) {
    static _Atomic long kept = SP_HEAP_STEP / 2;
    if ((bytes = stayput_min(bytes, SP_LARGEST_KEPT)) <= kept)
        return;
    void *volatile block = malloc((size_t)stayput_max(kept = bytes, 2 * SP_HEAP_STEP));
    free(block);
}
