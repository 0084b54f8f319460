#include "grid/distribution.h"

#include "core/support.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "kernels/hpf_layouts.h"

#include <stdint.h>

static sp_dealing sp_follow_lead(const stayput_lead *lead, const stayput_array *array) {
    uintptr_t corner = (uintptr_t)array->base;
    for (int d = 0; d < array->rank; d++)
        corner += (uintptr_t)(array->lo[d] * array->stride[d] * array->size);
    sp_dealing dealing = {0};
    const sp_record *innermost = NULL;
    for (int r = sp_record_count - 1; r >= 0; r--) {
        const sp_record *record = &sp_records[r];
        if (corner < record->first || corner > record->last || (innermost && record->call != innermost->call))
            continue;
        innermost = record;
        long stride = (long)(record->next - record->first);
        long position = (long)(corner - record->first) / stride % record->layout.count + record->layout.before;
        for (int k = 0; k < STAYPUT_AXES; k++) {
            int d = lead->dimension[k];
            if (d >= 0 && array->stride[d] * array->size == stride && !dealing.along[k].cells) {
                dealing.axes++;
                dealing.along[k] = record->layout;
                dealing.origin[k] = array->lo[d] + lead->offset[k] - position;
            }
        }
    }
    return dealing;
}

sp_dealing sp_find_dealing(const stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
    sp_dealing dealing = {0};
    for (int k = 0; k < kernel->leads && !dealing.axes; k++) {
        stayput_lead lead;
        kernel->lead(values, k, &lead);
        dealing = sp_follow_lead(&lead, &arrays[lead.array]);
    }
    return dealing;
}

int sp_allows(const sp_dealing *dealing, const sp_grid *grid, int ranks) {
    double arranged = 1;
    int matches = 1;
    for (int k = 0; k < STAYPUT_AXES; k++)
        if (dealing->along[k].cells) {
            arranged *= (double)stayput_max(0, dealing->along[k].ranks);
            matches &= dealing->along[k].ranks == grid->shape[k];
        }
    return matches || arranged != ranks;
}

/* Only the first axis can be dealt in rounds, and only if the kernel allows it. Elsewhere CYCLIC is BLOCK. */
static int sp_is_cyclic(const stayput_kernel *kernel, const sp_dealing *dealing, int axis) {
    return dealing->along[axis].cyclic && axis == 0 && kernel->dealable;
}

static long sp_width(const stayput_kernel *kernel, const sp_dealing *dealing, const sp_grid *grid, int axis) {
    const sp_layout *layout = &dealing->along[axis];
    if (sp_is_cyclic(kernel, dealing, axis))
        return stayput_min(stayput_max(1, layout->size), layout->cells);
    long least = sp_ceiling(layout->cells, grid->shape[axis]);
    return layout->cyclic ? least : stayput_min(stayput_max(least, layout->size), layout->cells);
}

/* Where the first box begins: at the template's first cell, or at the round that holds the kernel's. */
static long sp_first_cut(const stayput_kernel *kernel, const sp_dealing *dealing, const stayput_estimate *whole,
                         const sp_grid *grid, int axis) {
    long origin = dealing->origin[axis], round = sp_width(kernel, dealing, grid, axis) * grid->shape[axis];
    return origin + (sp_is_cyclic(kernel, dealing, axis) ? stayput_floor(whole->first[axis] - origin, round) * round : 0);
}

void sp_deal_rounds(const stayput_kernel *kernel, const sp_dealing *dealing, const stayput_estimate *whole,
                    sp_grid *grid) {
    grid->rounds = 1;
    if (sp_is_cyclic(kernel, dealing, 0) && grid->shape[0] > 1) {
        grid->block = sp_width(kernel, dealing, grid, 0);
        long cells = whole->last[0] + 1 - sp_first_cut(kernel, dealing, whole, grid, 0);
        grid->rounds = (int)sp_ceiling(cells, grid->block * grid->shape[0]);
    }
}

void sp_cut_as_dealt(const stayput_kernel *kernel, const sp_dealing *dealing, const stayput_estimate *whole,
                     const sp_grid *grid, long *cuts) {
    for (int k = 0; k < STAYPUT_AXES; cuts += sp_boxes_along(grid, k++) + 1) {
        int boxes = sp_boxes_along(grid, k);
        if (boxes == 1)
            continue;
        long first = sp_first_cut(kernel, dealing, whole, grid, k), width = sp_width(kernel, dealing, grid, k);
        for (int box = 1; box < boxes; box++)
            cuts[box] = first + box * width;
        cuts[0] = stayput_min(cuts[0], cuts[1] - 1);
        cuts[boxes] = stayput_max(whole->last[k] + 1 + grid->overhang, cuts[boxes - 1] + 1);
    }
}
