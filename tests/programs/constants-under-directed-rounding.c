// expect: threads
// A compiler that moves the product into the branches of the choice folds it, and rounds to nearest.
// flags: -O2 -march=native -ffp-contract=off
#include <fenv.h>
#include <math.h>
#include <stdio.h>

enum { N = 203 };
static double a[N], b[N], c[N];

__attribute__((noinline)) static void scale(int n) {
#pragma scop
    for (int i = 0; i < n; i++) {
        double x = 0.68 * a[i];
        if (i > 0 && x > 0.02)
            b[i] = 0.45 * (fmax(x, 0.3) < 0 ? 0.0 : fmax(x, 0.3)) + 0.38 * a[i];
        c[i] = 0.7 * fmin(x, 0.1);
    }
#pragma endscop
}

__attribute__((noinline)) static void clamp(int n) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (c[i] < 0.06)
            c[i] = 0.3;
        c[i] = 0.45 * c[i];
    }
#pragma endscop
}

int main(void) {
    const int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    for (int i = 0; i < N; i++)
        a[i] = 0.04 + i * 7 % 11 / 31.0;
    for (int k = 0; k < 4; k++)
        for (int n = 3; n <= N; n += 100) {
            fesetround(modes[k]), scale(n), clamp(n), fesetround(FE_TONEAREST);
            for (int i = 0; i < n; i++)
                printf("%a %a\n", b[i], c[i]);
        }
}
