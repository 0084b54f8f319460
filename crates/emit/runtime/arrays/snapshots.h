/* The values of just the elements that a kernel may write, in the order in which its `rows` function lists them. */
#ifndef SP_ARRAYS_SNAPSHOTS_H
#define SP_ARRAYS_SNAPSHOTS_H

#include "core/linkage.h"
#include "arrays/layout.h"
#include "include/stayput.h"

typedef struct sp_snapshot {
    stayput_rows job;
    const stayput_kernel *kernel;
    const void *values;
    const stayput_array *arrays;
    int skipped; /* arrays with one of these flags are left out */
    char *memory;
    size_t used;
    void (*each)(const sp_row *row, char *saved);
} sp_snapshot;

SP_INTERNAL void sp_walk_snapshot(sp_snapshot *snapshot, void (*each)(const sp_row *row, char *saved));
SP_INTERNAL void sp_restore_row(const sp_row *row, char *saved);

/* Zero if there is no memory. Whoever takes a snapshot frees its `memory`. */
SP_INTERNAL int sp_take_snapshot(sp_snapshot *snapshot, const stayput_kernel *kernel, const void *values,
                                 const stayput_array *arrays, int skipped);

#endif
