/* expect: threads in every region. Lanes that a branch leaves out raise no flag, set no errno and touch no element. */
#define _DEFAULT_SOURCE
#include "common.h"
#include <errno.h>
#include <fenv.h>
#include <sys/mman.h>

enum { N = 203, PAGE = 4096 };

typedef struct { double at, mass, pull; } body;

static void all_pairs(int n, body *bodies) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (i == j) continue;
            double gap = bodies[j].at - bodies[i].at;
            if (gap > 64) gap -= 128;
            bodies[i].pull += bodies[j].mass / (gap == 0 ? 1 : gap);
        }
#pragma endscop
}

/* `scale` is infinite and `nowhere` is null, and no element gets to use either. */
static void guarded(int n, double least, double scale, const double *nowhere, const double *x, const double *y, double *z) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (x[i] > least) z[i] = sqrt(x[i]) / y[i] + floor(y[i]);
        if (x[i] > 1e9) z[i] = scale * 0 + nowhere[0];
    }
#pragma endscop
}

/* The compiler rounds a constant to nearest, whatever the program's mode. */
static void constant(int n, const double *x, float *y) {
#pragma scop
    for (int i = 0; i < n; i++) {
        float chosen = y[i];
        if (x[i] > 0) chosen = 0.1;
        y[i] = fmaxf(chosen, -1);
    }
#pragma endscop
}

static void report(const char *name, const void *data, size_t bytes) {
    int flags = fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), error = errno;
    printf("flags %d errno %d ", flags, error), show(name, data, bytes);
    feclearexcept(FE_ALL_EXCEPT), errno = 0;
}

/* Zeros, of which those from `count` on lie in a page that cannot be touched. */
static double *before_an_end(int count) {
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    return (double *)(pages + PAGE) - count;
}

int main(void) {
    static body bodies[N];
    for (int i = 0; i < N; i++) bodies[i] = (body){i, draw(), 0};
    all_pairs(N, bodies), report("pairs", bodies, sizeof bodies);

    enum { USED = N - 38 };
    double *x = drawn(N), *y = before_an_end(USED), *z = before_an_end(USED);
    for (int i = 0; i < N; i++) x[i] = i < USED ? x[i] : -1;
    for (int i = 0; i < USED; i++) y[i] = x[i] > 0 ? 1 + i : 0;
    guarded(N, 0, INFINITY, NULL, x, y, z), report("valid", z, USED * sizeof *z);
    guarded(N, -0.25, INFINITY, NULL, x, y, z), report("invalid", y, USED * sizeof *y);

    static float rounded[N];
    constant(N / 2, x, rounded);
    fesetround(FE_DOWNWARD), constant(N, x, rounded), fesetround(FE_TONEAREST);
    report("constant", rounded, sizeof rounded);
}
