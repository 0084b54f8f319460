// expect: parallel in every region
/* Statements that can share a loop, a tile or a rank only when they are shifted against each other. */
#include "common.h"

static void sweeps(int n, double a[n][n], double b[n][n], double c[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) b[i][j] = 0.5 * a[i][j] + 1;
    for (int i = 1; i < n - 2; i++)
        for (int j = 0; j < n - 3; j++) c[i][j] = b[i + 2][j] - b[i - 1][j + 3];
    for (int i = 0; i < n - 1; i++)
        for (int j = 2; j < n; j++) a[i][j] = c[i + 1][j - 2] * b[i][j];
#pragma endscop
}

static void cycle(int n, double a[n][n], double b[n][n], double c[n][n]) {
#pragma scop
    for (int i = 2; i < n; i++)
        for (int j = 5; j < n - 4; j++) {
            a[i][j] = 0.5 * c[i - 2][j + 3] + 0.25;
            b[i][j] = 0.5 * a[i - 1][j - 5] + 0.25 * a[i][j - 4];
            c[i][j] = 0.5 * b[i - 1][j + 1] - 0.125;
        }
#pragma endscop
}

int main(void) {
    for (int n = 2; n < 70; n += 11 + n) {
        double (*a)[n] = drawn(n * n), (*b)[n] = drawn(n * n), (*c)[n] = drawn(n * n);
        for (int round = 0; round < 2; round++) {
            (round ? cycle : sweeps)(n, a, b, c);
            show("a", a, n * sizeof *a), show("b", b, n * sizeof *a), show("c", c, n * sizeof *a);
        }
        free(a), free(b), free(c);
    }
}
