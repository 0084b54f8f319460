#include "distributed/prefault.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "core/support.h"
#include "grid/grid.h"
#include "include/stayput.h"

#include <math.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static double sp_most_mapped;

#if defined(MADV_POPULATE_WRITE) && defined(MADV_HUGEPAGE)
enum { SP_LEAST_MAPPED = 64 << 10, SP_HUGE_PAGE = 2 << 20 };

/* Gives the nanoseconds that it took. */
static long sp_populate(uintptr_t first, uintptr_t end) {
    long started = sp_nanoseconds();
    madvise((void *)first, end - first, MADV_POPULATE_WRITE);
    return sp_nanoseconds() - started;
}

/* Huge pages are several times cheaper to map than small ones, but several times dearer where the system must first
 * compact its memory or get it from a host. So they are taken only while they stay ahead of the small ones. */
void sp_map_pages(uintptr_t first, uintptr_t end) {
    if (end - first < SP_LEAST_MAPPED)
        return;
    first -= first % (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t next = (first / SP_HUGE_PAGE + 2) * SP_HUGE_PAGE;
    next = next < end ? next : end;
    long small = (long)((double)sp_populate(first, next) * SP_HUGE_PAGE / (double)(next - first));
    for (long lead = 0; lead >= 0 && next + SP_HUGE_PAGE <= end; next += SP_HUGE_PAGE) {
        madvise((void *)next, SP_HUGE_PAGE, MADV_HUGEPAGE);
        lead = stayput_min(lead + small - sp_populate(next, next + SP_HUGE_PAGE), 8 * small);
    }
    if (next < end)
        sp_populate(next, end);
}
#else

void sp_map_pages(uintptr_t first, uintptr_t end) { (void)first, (void)end; }
#endif

static void sp_map_at_once(const stayput_array *array) {
    if (!sp_is_empty(array) && sp_box_bytes(array, -1) <= sp_most_mapped)
        sp_map_pages(sp_interval_of(array).first, sp_interval_of(array).end);
}

void sp_map_ahead(const sp_grid *grid, const stayput_array *arrays, int count, int sharers) {
    sp_most_mapped = 0;
    for (const stayput_array *array = arrays; array < arrays + count; array++)
        if (!(array->flags & STAYPUT_SPECULATED))
            sp_most_mapped = fmax(sp_most_mapped, 2 * sp_box_bytes(array, -1) / sharers);
    /* Block-cyclic boxes are stored as their hull, which is worth mapping only if they fill half of it. */
    sp_arrays_tls.on_new_memory = grid->rounds == 1 || grid->shape[0] <= 2 ? sp_map_at_once : NULL;
}
