/* expect: parallel in every region, test: ranks. Rounding and flush-to-zero reach every thread and rank. The flags and
 * errno come back, errno as the last instance in the source's order left it, and nothing else comes with them. */
#define _GNU_SOURCE
#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

enum { N = 90 };
double x[N][N], y[N][N], z[N][N];
static long double wide[N][N];

static void start(double value) {
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            x[i][j] = value, y[i][j] = 0;
    feclearexcept(FE_ALL_EXCEPT);
    errno = 0;
}

static void show(const char *what) {
    int error = errno, flags = fetestexcept(FE_ALL_EXCEPT);
    unsigned long hash = 0;
    for (size_t k = 0; k < sizeof y / sizeof **y; k++) {
        union { double real; unsigned long whole; } own = {y[k / N][k % N]};
        hash = hash * 31 + (own.real == own.real ? own.whole : 1);
    }
    printf("%s: errno %d, flags %#x, %016lx\n", what, error, flags, hash);
}

__attribute__((noinline)) static void divide(void) {
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            wide[i][j] = 1.0L / x[i][j], y[i][j] = 0x1p-1020 / x[i][j] + (double)(wide[i][j] * 3 - 1);
#pragma endscop
}

/* Tiles, and the exchange of these loops, put the errors in another order. */
__attribute__((noinline)) static void logarithms(void) {
#pragma scop
    for (int j = 0; j < N; j++)
        for (int i = 0; i < N; i++)
            y[i][j] = log(x[i][j]);
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            z[i][j] = sqrt(1000 - x[i][j]);
#pragma endscop
}

__attribute__((noinline)) static void roots(void) {
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i][j] = sqrt(x[i][j]) + sqrtf((float)(16 / x[i][j] - 4));
#pragma endscop
}

__attribute__((noinline)) static void screen(void) {
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            y[i][j] = isfinite(x[i][j]) + 2 * isless(x[i][j], 4.0f) + 4 * isgreaterequal(x[i][j], 4) +
                      8 * islessgreater(x[i][j], 1.0) + (isgreater(x[i][j], 0.0) ? sqrt(x[i][j]) : 0);
#pragma endscop
}

int main(void) {
    start(1), divide(), show("nearly exact");
    start(4), roots(), show("exact");
    start(4), errno = ENOENT, roots(), show("an earlier error");
    start(3), x[N - 2][5] = 0, divide(), show("by zero");
    start(3), x[N - 2][5] = 0x1p-1070, divide(), show("too large");
    fesetround(FE_UPWARD), start(3), divide(), fesetround(FE_TONEAREST), show("upward");
#ifdef __x86_64__
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP), start(7), divide(), _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST), show("SSE upward");
    start(0x1p10), divide(), show("gradual");
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON), start(0x1p10), divide(), show("flushed");
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF);
#endif
    start(1), x[N - 1][2] = -1, x[3][N - 1] = 0, logarithms(), show("a pole last");
    start(1), x[N - 1][2] = 0, x[3][N - 1] = -1, logarithms(), show("a negative last");
    start(1), x[N - 1][N - 1] = 0, x[0][0] = 2000, logarithms(), show("a root last");
    start(4), x[N - 3][7] = -1, roots(), show("a negative root");
    start(4), x[N - 3][7] = 16, roots(), show("a negative root of a float");
    start(4), x[N - 3][7] = NAN, roots(), show("the root of no number");
    start(4), x[1][1] = x[N - 1][8] = NAN, x[2][2] = -INFINITY, x[N - 2][3] = 1, screen(), show("quiet tests");
    feenableexcept(FE_INVALID), screen(), fedisableexcept(FE_INVALID), show("quiet under a trap");
}
