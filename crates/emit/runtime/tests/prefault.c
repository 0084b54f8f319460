/* Which boxes get their pages ahead. */
#include "arrays/buffers.c"
#include "distributed/prefault.h"
#include "grid/grid.h"

#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/* Whether a fresh box of this many megabytes has a page in its middle before it is touched. */
static int is_mapped_ahead(long megabytes) {
    stayput_array box = {.dimensions = 1, .size = 1, .hi = {megabytes << 20}};
    uintptr_t middle = (uintptr_t)stayput_take(&box) + (uintptr_t)box.hi[0] / 2;
    unsigned char resident;
    assert(!mincore((void *)(middle - middle % (uintptr_t)sysconf(_SC_PAGESIZE)), 1, &resident));
    stayput_give();
    return resident & 1;
}

static void test_prefault(void) {
    const stayput_array arrays[] = {{.dimensions = 1, .size = 8, .hi = {8 << 20}},
                                    {.flags = STAYPUT_SPECULATED, .dimensions = 1, .size = 8, .hi = {1L << 40}}};
    int can = !madvise(NULL, 0, MADV_POPULATE_WRITE);
    sp_map_ahead(&(sp_grid){.shape = {2, 1, 1}, .rounds = 1}, arrays, 2, 2);
    assert(is_mapped_ahead(40) == can && !is_mapped_ahead(80));
    sp_map_ahead(&(sp_grid){.shape = {4, 1, 1}, .rounds = 8}, arrays, 2, 1);
    assert(!is_mapped_ahead(40));
}
