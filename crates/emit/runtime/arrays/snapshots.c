#include "arrays/snapshots.h"

#include "arrays/layout.h"
#include "include/stayput.h"

#include <stdlib.h>

static void sp_visit_saved(stayput_rows *job, const sp_row *row) {
    sp_snapshot *snapshot = (sp_snapshot *)job;
    if (row->array->flags & snapshot->skipped)
        return;
    if (snapshot->each)
        snapshot->each(row, snapshot->memory + snapshot->used);
    snapshot->used += (size_t)(row->count * row->array->size);
}

void sp_walk_snapshot(sp_snapshot *snapshot, void (*each)(const sp_row *row, char *saved)) {
    snapshot->each = each, snapshot->used = 0;
    snapshot->kernel->rows(snapshot->values, snapshot->arrays, &snapshot->job, STAYPUT_ROWS_WRITTEN);
}

static void sp_save_row(const sp_row *row, char *saved) {
    sp_copy(saved, row->array->size, row->first, row->step, row->count, row->array->size);
}

void sp_restore_row(const sp_row *row, char *saved) {
    sp_copy(row->first, row->step, saved, row->array->size, row->count, row->array->size);
}

int sp_take_snapshot(sp_snapshot *snapshot, const stayput_kernel *kernel, const void *values,
                     const stayput_array *arrays, int skipped) {
    *snapshot = (sp_snapshot){{sp_visit_saved}, kernel, values, arrays, skipped, NULL, 0, NULL};
    sp_walk_snapshot(snapshot, NULL);
    if ((snapshot->memory = malloc(snapshot->used + 1)))
        sp_walk_snapshot(snapshot, sp_save_row);
    return snapshot->memory != NULL;
}
