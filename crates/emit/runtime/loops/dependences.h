/* Proves that the chunks of a shared loop may run side by side: no chunk touches what another writes.
 *
 * One look at the whole loop clears most sections. If the rest all move by the same number of bytes from pass to pass,
 * only the distance between two passes matters, and the first and the last pass stand for all. Otherwise the writes of
 * each chunk are listed, and each chunk is held against them. Where that fails, they are listed again more finely:
 * first with some inner loops taken pass by pass, and then with one more stride spelled out each time. */
#ifndef SP_LOOPS_DEPENDENCES_H
#define SP_LOOPS_DEPENDENCES_H

#include "core/linkage.h"
#include "loops/coverage.h"
#include "loops/ranges.h"
#include "loops/writes.h"

/* The first and the last value of the counter in a piece. */
SP_INTERNAL void sp_ends_of_piece(const sp_chunking *cut, long piece, long *first, long *last);

SP_INTERNAL sp_range sp_range_of(const sp_chunking *cut, long first_piece, long last_piece);
SP_INTERNAL void sp_set_counters(sp_inspector *inspector, sp_range outer, sp_range inner);
SP_INTERNAL sp_range sp_whole_range(const sp_chunking *cut);
SP_INTERNAL void sp_run_phase(sp_proof *proof, int phase, const sp_privacy *copies);
SP_INTERNAL void sp_set_level(sp_proof *proof, int level);

/* `level` gets the number of refinements that it took. */
SP_INTERNAL int sp_are_independent(sp_inspector *inspector, const sp_chunking *cuts, int axis,
                                   const sp_privacy *copies, int *level);

#endif
