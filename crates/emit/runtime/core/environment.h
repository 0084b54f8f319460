/* What arithmetic depends on and leaves behind in a thread: rounding, flush-to-zero, traps, exception flags and
 * errno. */
#ifndef SP_CORE_ENVIRONMENT_H
#define SP_CORE_ENVIRONMENT_H

#include "core/linkage.h"

#include <fenv.h>

#ifdef __x86_64__
/* fegetenv and fesetenv take a hundred times as long as this. */
typedef struct {
    unsigned sse;                  /* MXCSR, without its flags */
    unsigned short x87, x87_flags; /* the control word, and those of `flags` that the x87 holds */
    int flags, error;
} sp_environment;

enum {
    SP_FLAG_BITS = 0x3f,
    SP_SUBNORMAL_OPERAND = 2,
    SP_SSE_MASKS = 7,
    SP_SSE_ROUNDING = 0x6000,
    SP_X87_ROUNDING = 0xc00
};
#else
typedef struct {
    fenv_t modes;
    int rounding, traps, flags, error;
} sp_environment;

enum { SP_SUBNORMAL_OPERAND = 0 };
#endif

SP_INTERNAL sp_environment sp_get_environment(void);

/* Gives the one before. */
SP_INTERNAL sp_environment sp_set_environment(const sp_environment *wanted);

SP_INTERNAL int sp_traps(const sp_environment *environment);
SP_INTERNAL int sp_rounds_to_nearest(const sp_environment *environment);
SP_INTERNAL void sp_stop_traps(sp_environment environment);

/* Begins the runtime's own arithmetic and system calls. Setting the result again hides them from the program. */
SP_INTERNAL sp_environment sp_set_aside(void);

#endif
