// expect: parallel in every region
/* A sum in a scalar may move into the element that it ends up in, but only where nobody can tell. */
#include "common.h"

static void moves(int n, double a[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            double s = a[i][j];
            for (int k = 0; k < j; k++) s -= a[i][k] * a[j][k];
            a[i][j] = s / a[j][j];
        }
#pragma endscop
}

static void old_value_is_read_last(int n, double c[n][n], double a[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double s = 0;
            for (int k = 0; k < n; k++) s += a[i][k] * a[k][j];
            c[i][j] = 0.5 * c[i][j] + s;
        }
#pragma endscop
}

static void target_is_a_factor(int n, double c[n][n], double a[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double s = 0;
            for (int k = 0; k <= j; k++) s += c[i][k] * a[k][j];
            c[i][j] = s / n;
        }
#pragma endscop
}

static void target_is_narrower_or_skipped(int n, float f[n][n], double c[n][n], double a[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double s = 0, t = 1;
            for (int k = 0; k < n; k++) s += a[i][k] * a[j][k];
            f[i][j] = s;
            for (int k = 0; k < n; k++) t += a[k][i] * a[k][j];
            if (i != j) c[i][j] = t;
        }
#pragma endscop
}

int main(void) {
    for (int n = 1; n < 60; n += 26) {
        double (*a)[n] = drawn(n * n), (*c)[n] = drawn(n * n);
        float f[n][n];
        old_value_is_read_last(n, c, a), show("old", c, n * sizeof *c);
        target_is_a_factor(n, c, a), show("factor", c, n * sizeof *c);
        target_is_narrower_or_skipped(n, f, c, a), show("narrower", f, sizeof f), show("skipped", c, n * sizeof *c);
        for (int i = 0; i < n; i++) a[i][i] += n;
        moves(n, a), show("moves", a, n * sizeof *a);
        free(a), free(c);
    }
}
