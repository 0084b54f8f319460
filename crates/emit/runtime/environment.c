/* What arithmetic depends on and leaves behind in a thread: rounding, flush-to-zero, traps, exception flags and errno. */
#include "stayput.h"

#include <errno.h>
#include <fenv.h>

#ifdef __x86_64__
/* fegetenv and fesetenv take a hundred times as long as this. */
typedef struct {
    unsigned sse;                  /* MXCSR, without its flags */
    unsigned short x87, x87_flags; /* the control word, and those of `flags` that the x87 holds */
    int flags, error;
} sp_environment;

enum { SP_FLAG_BITS = 0x3f, SP_SUBNORMAL_OPERAND = 2, SP_SSE_MASKS = 7, SP_SSE_ROUNDING = 0x6000, SP_X87_ROUNDING = 0xc00 };

static sp_environment sp_get_environment(void) {
    unsigned sse;
    unsigned short control, status;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1\n\tfnstsw %2" : "=m"(sse), "=m"(control), "=a"(status) : : "memory");
    return (sp_environment){.sse = sse & ~(unsigned)SP_FLAG_BITS, .x87 = control, .x87_flags = status & SP_FLAG_BITS,
                            .flags = (sse | status) & SP_FLAG_BITS, .error = errno};
}

/* The flags go to the SSE unit, where setting one never traps. */
static void sp_set_environment(const sp_environment *wanted) {
    sp_environment now = sp_get_environment();
    unsigned sse = wanted->sse | (unsigned)wanted->flags;
    int clears = now.x87_flags & ~(wanted->flags & wanted->x87);
    if (clears)
        __asm__ volatile("fnclex" ::: "memory");
    if (now.x87 != wanted->x87)
        __asm__ volatile("fldcw %0" : : "m"(wanted->x87) : "memory");
    if (clears || now.sse != wanted->sse || now.flags != wanted->flags)
        __asm__ volatile("ldmxcsr %0" : : "m"(sse) : "memory");
    errno = wanted->error;
}

static int sp_traps(const sp_environment *own) { return (int)~(own->sse >> SP_SSE_MASKS & own->x87) & SP_FLAG_BITS; }

static int sp_rounds_to_nearest(const sp_environment *own) { return !(own->sse & SP_SSE_ROUNDING) && !(own->x87 & SP_X87_ROUNDING); }

static void sp_stop_traps(sp_environment own) {
    own.sse |= SP_FLAG_BITS << SP_SSE_MASKS, own.x87 |= SP_FLAG_BITS;
    sp_set_environment(&own);
}
#else
typedef struct {
    fenv_t modes;
    int rounding, traps, flags, error;
} sp_environment;

enum { SP_SUBNORMAL_OPERAND = 0 };

extern int sp_enabled_traps(void) __asm__("fegetexcept");

static sp_environment sp_get_environment(void) {
    sp_environment own = {.rounding = fegetround(), .traps = sp_enabled_traps(), .flags = fetestexcept(FE_ALL_EXCEPT), .error = errno};
    fegetenv(&own.modes);
    return own;
}

static void sp_set_environment(const sp_environment *wanted) {
    fesetenv(&wanted->modes);
    fesetexceptflag(&(fexcept_t){(fexcept_t)wanted->flags}, FE_ALL_EXCEPT);
    errno = wanted->error;
}

static int sp_traps(const sp_environment *own) { return own->traps; }

static int sp_rounds_to_nearest(const sp_environment *own) { return own->rounding == FE_TONEAREST; }

static void sp_stop_traps(sp_environment own) { feholdexcept(&own.modes); }
#endif

/* Begins the runtime's own arithmetic and system calls. Setting the result again hides them from the program. */
static sp_environment sp_set_aside(void) {
    sp_environment program = sp_get_environment();
    if (sp_traps(&program))
        sp_stop_traps(program);
    return program;
}
