#include "grid/distribution.h"

#include "core/support.h"
#include "grid/grid.h"
#include "include/stayput.h"
#include "kernels/hpf_layouts.h"

#include <stdint.h>

static sp_distribution sp_align_with(const stayput_alignment *alignment, const stayput_array *array) {
    uintptr_t corner = (uintptr_t)array->base;
    for (int d = 0; d < array->dimensions; d++)
        corner += (uintptr_t)(array->lo[d] * array->stride[d] * array->size);
    sp_distribution distribution = {0};
    const sp_layout_record *innermost = NULL;
    for (int r = sp_layouts.count - 1; r >= 0; r--) {
        const sp_layout_record *record = &sp_layouts.records[r];
        if (corner < record->first || corner > record->last || (innermost && record->call != innermost->call))
            continue;
        innermost = record;
        long stride = (long)(record->next - record->first);
        long position = (long)(corner - record->first) / stride % record->layout.count + record->layout.before;
        for (int k = 0; k < STAYPUT_AXES; k++) {
            int d = alignment->dimension[k];
            if (d >= 0 && array->stride[d] * array->size == stride && !distribution.along[k].cells) {
                distribution.axes++;
                distribution.along[k] = record->layout;
                distribution.origin[k] = array->lo[d] + alignment->offset[k] - position;
            }
        }
    }
    return distribution;
}

sp_distribution sp_find_distribution(const stayput_kernel *kernel, const void *values, const stayput_array *arrays) {
    sp_distribution distribution = {0};
    for (int k = 0; k < kernel->alignment_count && !distribution.axes; k++) {
        stayput_alignment alignment;
        kernel->alignment(values, k, &alignment);
        distribution = sp_align_with(&alignment, &arrays[alignment.array]);
    }
    return distribution;
}

int sp_allows(const sp_distribution *distribution, const sp_grid *grid, int ranks) {
    double arranged = 1;
    int matches = 1;
    for (int k = 0; k < STAYPUT_AXES; k++)
        if (distribution->along[k].cells) {
            arranged *= (double)stayput_max(0, distribution->along[k].ranks);
            matches &= distribution->along[k].ranks == grid->shape[k];
        }
    return matches || arranged != ranks;
}

/* Only the first axis can be block-cyclic, and only if the kernel allows it. Elsewhere CYCLIC is BLOCK. */
static int sp_is_cyclic(const stayput_kernel *kernel, const sp_distribution *distribution, int axis) {
    return distribution->along[axis].cyclic && axis == 0 && kernel->allows_cyclic;
}

static long sp_width(const stayput_kernel *kernel, const sp_distribution *distribution, const sp_grid *grid, int axis) {
    const sp_layout *layout = &distribution->along[axis];
    if (sp_is_cyclic(kernel, distribution, axis))
        return stayput_min(stayput_max(1, layout->size), layout->cells);
    long least = sp_ceiling(layout->cells, grid->shape[axis]);
    return layout->cyclic ? least : stayput_min(stayput_max(least, layout->size), layout->cells);
}

/* Where the first box begins: at the template's first cell, or at the round that holds the kernel's. */
static long sp_first_cut(const stayput_kernel *kernel, const sp_distribution *distribution,
                         const stayput_estimate *whole, const sp_grid *grid, int axis) {
    long origin = distribution->origin[axis], round = sp_width(kernel, distribution, grid, axis) * grid->shape[axis];
    return origin +
           (sp_is_cyclic(kernel, distribution, axis) ? stayput_floor(whole->first[axis] - origin, round) * round : 0);
}

void sp_set_rounds(const stayput_kernel *kernel, const sp_distribution *distribution, const stayput_estimate *whole,
                    sp_grid *grid) {
    grid->rounds = 1;
    if (sp_is_cyclic(kernel, distribution, 0) && grid->shape[0] > 1) {
        grid->block = sp_width(kernel, distribution, grid, 0);
        long cells = whole->last[0] + 1 - sp_first_cut(kernel, distribution, whole, grid, 0);
        grid->rounds = (int)sp_ceiling(cells, grid->block * grid->shape[0]);
    }
}

void sp_cut_as_distributed(const stayput_kernel *kernel, const sp_distribution *distribution,
                           const stayput_estimate *whole, const sp_grid *grid, long *cuts) {
    for (int k = 0; k < STAYPUT_AXES; cuts += sp_boxes_along(grid, k++) + 1) {
        int boxes = sp_boxes_along(grid, k);
        if (boxes == 1)
            continue;
        long first = sp_first_cut(kernel, distribution, whole, grid, k),
             width = sp_width(kernel, distribution, grid, k);
        for (int box = 1; box < boxes; box++)
            cuts[box] = first + box * width;
        cuts[0] = stayput_min(cuts[0], cuts[1] - 1);
        cuts[boxes] = stayput_max(whole->last[k] + 1 + grid->overhang, cuts[boxes - 1] + 1);
    }
}
