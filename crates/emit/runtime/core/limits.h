/* What the system lets this process have. */
#ifndef SP_CORE_LIMITS_H
#define SP_CORE_LIMITS_H

#include "core/linkage.h"

/* The number that `format` finds in a line of a file. */
SP_INTERNAL long sp_figure(const char *path, const char *format, long otherwise);

SP_INTERNAL long sp_figure_in(const char *folder, const char *name, const char *format, long otherwise);

/* The least `figure` of the process's control group and of those above it. `old` is set for version 1, whose folders
 * are named after their `controllers`. */
SP_INTERNAL long sp_least_in_control_groups(const char *controllers, long (*figure)(const char *folder, int old));

/* The cores whose time a container may use, unless the user has chosen a number of threads. */
SP_INTERNAL long sp_core_quota(void);

SP_INTERNAL long sp_memory_in_group(const char *folder, int old);
SP_INTERNAL size_t sp_limit(int resource, size_t most);

/* The tighter of `ulimit -v` and `ulimit -d`, or zero if neither is set. */
SP_INTERNAL size_t sp_limited_memory(void);

#endif
