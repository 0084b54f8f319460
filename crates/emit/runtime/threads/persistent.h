/* One team for neighbouring loops. GNU's OpenMP takes system calls and three barriers to start and end a team, so the
 * workers stay in one parallel region, and wait there for the next body. After a short wait they leave it.
 *
 * The first thread meanwhile runs the program's own code within that region. So the link only sends teams here, with
 * `--wrap=GOMP_parallel`, if nothing else in the program uses OpenMP or threads. */
#ifndef SP_THREADS_PERSISTENT_H
#define SP_THREADS_PERSISTENT_H

#include "core/linkage.h"

/* Whether the calling thread is running the body of a team, ours or the program's. */
SP_INTERNAL int sp_is_in_team(void);

/* The threads that run that body. */
SP_INTERNAL int sp_members(void);

/* The most threads that OpenMP gives a team outside any other. */
SP_INTERNAL int sp_openmp_threads(void);

/* Whether OpenMP's last team is still there. A team of fewer members then ends no worker. */
SP_INTERNAL int sp_team_persists(void);

/* It does nothing within a body. */
SP_INTERNAL void sp_end_persistent_team(void);

#endif
