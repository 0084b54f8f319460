/* expect: parallel in every region, test: ranks. Floating sums whose terms are computed in parallel, on data that grows,
 * hovers, ties, overflows and is no number, in every rounding mode. The bits and the flags are the source's. */
#include "common.h"

#include <fenv.h>

enum { N = 40009, ROWS = 131, COLUMNS = 512 };
static double x[ROWS * COLUMNS], y[ROWS * COLUMNS], out[ROWS][COLUMNS];
static float narrow[N];

__attribute__((noinline)) static void several(int n, double first) {
    double dot = first, rest = first, positive = first, largest = 0;
    float single = (float)first, mixed = single;
#pragma scop
    for (int i = 0; i < n; i++) {
        double d = x[i] * y[i];
        dot += d;
        largest = d > largest ? d : largest;
        if (d > 0.01)
            positive = positive + x[i] + y[i];
        rest -= x[i];
        rest -= 0.25 * y[i];
        single = narrow[i] + single;
        mixed += x[i];
    }
#pragma endscop
    printf("%a %a %a %a %a %a", dot, rest, positive, largest, single, mixed);
}

__attribute__((noinline)) static void downwards(int n, double *total) {
#pragma scop
    for (int i = n - 1; i >= 0; i--)
        *total = x[i] < 0.25 ? *total : *total + x[i];
#pragma endscop
    printf(" %a", *total);
}

/* Rows of 4096 bytes lie apart in the buffer of terms, and so do those of a triangle. */
__attribute__((noinline)) static void rows(int n, int m, double a[][COLUMNS]) {
    double all = 0, triangle = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < m; j++) {
            out[i][j] = 3 * a[i][j];
            all += out[i][j];
        }
        for (int j = 0; j < i; j++)
            triangle += a[i][j];
    }
#pragma endscop
    printf(" %a %a", all, triangle);
}

static double term(int kind, int k) {
    double value = draw();
    switch (kind) {
    case 0: return value + 0.5;
    case 1: return value;
    case 2: return floor(64 * value + 32) * 0x1p-41 + (k == 9 ? 4096 : 0);
    case 3: return k % 2 ? 0.0 : -0.0;
    case 4: return (value + 0.5) * 0x1p-1030;
    case 5: return (value + 0.5) * 0x1p1011;
    case 6: return k == N / 2 ? NAN : value - 0.5;
    default: return k % 7;
    }
}

int main(void) {
    const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO}, sizes[] = {N, 1, N, 0, N, 5, N};
    for (int run = 0; run < 32; run++) {
        for (int k = 0; k < ROWS * COLUMNS; k++)
            x[k] = term(run % 8, k), y[k] = 1 + k % 3, narrow[k % N] = (float)x[k % N];
        fesetround(modes[run / 8]);
        for (int which = 0; which < 3; which++) {
            int n = run < 8 ? N : sizes[(run + which) % 7];
            double first = run % 3 ? 0.0 : -0.0;
            feclearexcept(FE_ALL_EXCEPT);
            if (which == 0)
                several(n, first);
            else if (which == 1)
                downwards(n, &first);
            else
                rows(n < ROWS ? n : ROWS, run % 2 ? COLUMNS : 301, (double (*)[COLUMNS])x);
            printf(" flags %#x\n", fetestexcept(FE_ALL_EXCEPT));
        }
        fesetround(FE_TONEAREST);
    }
    show("out", out, sizeof out);
    return 0;
}
