/* The updates of a scatter are done by the ranks that own their sums. A piece's own come first. It sends the rest, as
 * entries of its log, to their owners when it is done, and each owner adds what it gets in the order of the pieces. */
#ifndef SP_RESIDENT_SCATTERS_H
#define SP_RESIDENT_SCATTERS_H

#include "core/linkage.h"
#include "loops/gathering.h"

/* `listed` has so many `sp_transfer`s, as `sp_portion` describes them but with ranks for pieces. */
SP_INTERNAL void sp_begin_scatter(sp_gathering *gathering, const char *listed, int count, int adds_in_place);

/* In the program's environment. Gives the nanoseconds that it waited. */
SP_INTERNAL long sp_end_scatter(void);

#endif
