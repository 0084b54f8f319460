// expect: parallel in every region
// Updates that are tangled with other statements along one side of the product only.
#include "common.h"

static void factor_by_columns(int n, double a[n][n]) {
#pragma scop
    for (int k = 0; k < n; k++) {
        a[k][k] = sqrt(a[k][k]);
        for (int i = k + 1; i < n; i++) a[i][k] /= a[k][k];
        for (int j = k + 1; j < n; j++)
            for (int i = j; i < n; i++) a[i][j] -= a[i][k] * a[j][k];
    }
#pragma endscop
}

static void solve(int n, int m, double l[n][n], double b[n][m]) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < i; k++)
            for (int j = 0; j < m; j++) b[i][j] -= l[i][k] * b[k][j];
        for (int j = 0; j < m; j++) b[i][j] /= l[i][i];
    }
#pragma endscop
}

int main(void) {
    const int sizes[] = {1, 25, 97, 211}, m = 53;
    for (int s = 0; s < 4; s++) {
        const int n = sizes[s];
        double(*a)[n] = drawn(n * n), (*b)[m] = drawn(n * m);
        for (int i = 0; i < n; i++) a[i][i] += n;
        factor_by_columns(n, a);
        solve(n, m, a, b);
        show("factor", a, n * sizeof *a);
        show("solution", b, n * sizeof *b);
        free(a), free(b);
    }
    return 0;
}
