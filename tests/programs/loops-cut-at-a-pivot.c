// expect: parallel in every region
/* Iterations before the pivot see its old value, and those after it the new one. */
#include "common.h"

static void two_statements(int n, int m, double *d, double *e) {
#pragma scop
    for (int k = 0; k < m; k++)
        for (int j = 0; j < n; j++) {
            e[j] = 0.5 * e[j] + d[k];
            d[j] = 0.25 * d[j] + 0.125 * e[j] + j;
        }
#pragma endscop
}

static void rows_downward(int n, double a[n][n]) {
#pragma scop
    for (int k = n - 1; k >= 0; k--)
        for (int i = n - 1; i >= 0; i--)
            for (int j = 0; j < n; j++) a[i][j] = 0.75 * a[i][j] + 0.25 * a[k][j];
#pragma endscop
}

int main(void) {
    for (int n = 1; n < 50; n += 21) {
        double *d = drawn(n + 5), *e = drawn(n), (*a)[n] = drawn(n * n);
        two_statements(n, n + 5, d, e), show("d", d, n * sizeof *d), show("e", e, n * sizeof *e);
        rows_downward(n, a), show("a", a, n * sizeof *a);
        free(d), free(e), free(a);
    }
}
