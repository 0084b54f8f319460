/* Global arrays, in one MPI window that lives as long as a call.
 *
 * Only the offsets that a sample has seen or the kernel writes lie in blocks, because a bare pointer has no length.
 * A rank that reads beyond them asks rank 0, and then keeps all up to that element. Rank 0 answers between its
 * tiles and whenever it waits. */
#ifndef SP_IRREGULAR_GLOBAL_ARRAYS_H
#define SP_IRREGULAR_GLOBAL_ARRAYS_H

#include "core/linkage.h"
#include "grid/call.h"
#include "include/stayput.h"
#include "irregular/inspector.h"

SP_INTERNAL void sp_share_inspection(sp_inspection *found, const stayput_kernel *kernel, sp_call *call);
SP_INTERNAL void sp_open_globals(sp_inspection *found, sp_call *call, const stayput_array *arrays);
SP_INTERNAL void sp_close_globals(sp_inspection *found, stayput_kernel *kernel, const stayput_array *arrays);

#endif
