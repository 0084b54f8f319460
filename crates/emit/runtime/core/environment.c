#include "core/environment.h"

#include <errno.h>

#ifdef __x86_64__

sp_environment sp_get_environment(void) {
    unsigned sse;
    unsigned short control, status;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1\n\tfnstsw %2" : "=m"(sse), "=m"(control), "=a"(status) : : "memory");
    return (sp_environment){.sse = sse & ~(unsigned)SP_FLAG_BITS, .x87 = control, .x87_flags = status & SP_FLAG_BITS,
                            .flags = (sse | status) & SP_FLAG_BITS, .error = errno};
}

/* The flags go to the SSE unit, where setting one never traps. */
sp_environment sp_set_environment(const sp_environment *wanted) {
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
    return now;
}

int sp_traps(const sp_environment *environment) {
    return (int)~(environment->sse >> SP_SSE_MASKS & environment->x87) & SP_FLAG_BITS;
}

int sp_rounds_to_nearest(const sp_environment *environment) {
    return !(environment->sse & SP_SSE_ROUNDING) && !(environment->x87 & SP_X87_ROUNDING);
}

void sp_stop_traps(sp_environment environment) {
    environment.sse |= SP_FLAG_BITS << SP_SSE_MASKS, environment.x87 |= SP_FLAG_BITS;
    sp_set_environment(&environment);
}

#else

extern int sp_enabled_traps(void) __asm__("fegetexcept");

sp_environment sp_get_environment(void) {
    sp_environment environment = {
        .rounding = fegetround(), .traps = sp_enabled_traps(), .flags = fetestexcept(FE_ALL_EXCEPT), .error = errno};
    fegetenv(&environment.modes);
    return environment;
}

sp_environment sp_set_environment(const sp_environment *wanted) {
    sp_environment now = sp_get_environment();
    fesetenv(&wanted->modes);
    fesetexceptflag(&(fexcept_t){(fexcept_t)wanted->flags}, FE_ALL_EXCEPT);
    errno = wanted->error;
    return now;
}

int sp_traps(const sp_environment *environment) { return environment->traps; }

int sp_rounds_to_nearest(const sp_environment *environment) { return environment->rounding == FE_TONEAREST; }

void sp_stop_traps(sp_environment environment) { feholdexcept(&environment.modes); }
#endif

sp_environment sp_set_aside(void) {
    sp_environment program = sp_get_environment();
    if (sp_traps(&program))
        sp_stop_traps(program);
    return program;
}
