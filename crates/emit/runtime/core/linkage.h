/* How the runtime's files see each other's names.
 *
 * A program gets the files that it needs joined into one unit, in which only the names that begin with `stayput_` are
 * external. A definition takes its linkage from the declaration in the header. Each file also compiles by itself. */
#ifndef SP_CORE_LINKAGE_H
#define SP_CORE_LINKAGE_H

/* SP_INTERNAL declares a function, and SP_STATE defines a variable in a header. */
#ifdef SP_AMALGAMATED
#define SP_INTERNAL static __attribute__((__unused__))
#define SP_STATE static __attribute__((__unused__))
#else
#define SP_INTERNAL __attribute__((__visibility__("hidden")))
#define SP_STATE __attribute__((__weak__, __visibility__("hidden")))
/* In a joined unit, these two stand at the top. */
#define SP_DEFAULT_MACHINE {0}
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#endif

/* Declares a function for the linker's `--wrap`. The program may have its own of that name. */
#define SP_STAND_IN __attribute__((__weak__, __visibility__("hidden")))

#include <stddef.h>

#endif
