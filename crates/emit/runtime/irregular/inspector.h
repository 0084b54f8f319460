/* What rank 0 finds out about irregular arrays before a call: the rows that each rank wants of inspected ones, and the
 * accesses to global ones. It needs no MPI. */
#ifndef SP_IRREGULAR_INSPECTOR_H
#define SP_IRREGULAR_INSPECTOR_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/irregular.h"
#include "irregular/replication.h"

typedef struct {
    stayput_irregular irregular; /* first, so that the kernel's pointer leads back here */
    const stayput_inspector *inspector;
    sp_copies copies;   /* with no elements for an inspected array */
    long (*written)[2]; /* for each array and rank: the first and the last row that it writes */
    long other_bytes;   /* the most that a rank needs beside the blocks of global arrays */
    long *message;      /* on a worker, it holds the runs */
} sp_inspection;

SP_INTERNAL void sp_begin_inspection(sp_inspection *found, const stayput_inspector *inspector, int ranks);
SP_INTERNAL void sp_end_inspection(sp_inspection *found);
SP_INTERNAL int sp_is_global(const sp_inspection *found, int array);

/* Shrinks a rank's boxes to the rows that it touches. */
SP_INTERNAL void sp_narrow(const sp_inspection *found, int rank, stayput_array *arrays);

/* Zero if the kernel should stay on rank 0 after all. Either way, the caller ends the inspection. */
SP_INTERNAL int sp_inspect(sp_inspection *found, const stayput_kernel *kernel, const void *values,
                           const stayput_array *arrays, const sp_command *command, double work, int threads);

/* What a worker is told: the blocks of each array; then for each array and rank, a count of runs and the runs. It gets
 * all its own runs, and of other ranks' those that it may have to send to. Without a place, this only counts. */
SP_INTERNAL long sp_write_inspection(const sp_inspection *found, int worker, long *place);

SP_INTERNAL void sp_read_inspection(sp_inspection *found, long *message);

#endif
