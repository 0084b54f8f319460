// expect: parallel in every region
/* Flat subscripts whose rows are easy to guess wrongly, and then seem to overlap. */
#include "common.h"

static void ghosts_before_the_row(int n, int ld, double *u, double *v) {
#pragma scop
    for (int i = 0; i < n; i++) u[i * ld - 1] = u[i * ld + n - 1], u[i * ld + n] = u[i * ld];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) v[i * ld + j] = u[i * ld + j - 1] + u[i * ld + j + 1];
#pragma endscop
}

static void inner_rows_as_one_loop(int n, int m, const double *u, double *v) {
    int c;
#pragma scop
    for (c = m; c < n * m - m; c++) v[c] = u[c - m] + u[c + m];
    for (int i = 0; i < n; i++) v[i * m] = v[i * m + m - 1] = 0;
#pragma endscop
    printf("%d\n", c);
}

static void by_diagonals(int n, double *a) {
#pragma scop
    for (int d = 2; d < n; d++)
        for (int i = 1; i < d; i++) a[i * n + d - i] = 0.5 * (a[(i - 1) * n + d - i] + a[i * n + d - i - 1]);
#pragma endscop
}

static void position_of_the_largest(int n, int m, const double *a) {
    int best = 0;
#pragma scop
    for (int i = 1; i < n * m; i++)
        if (fabs(a[best]) <= fabs(a[i])) best = i;
#pragma endscop
    printf("%d\n", best);
}

int main(void) {
    for (int n = 1; n < 40; n += 17) {
        int m = n + 3, size = n * m;
        double *u = drawn(size), *v = drawn(size);
        ghosts_before_the_row(n, m, u + 1, v + 1), show("ghosts", v, size * sizeof *v);
        inner_rows_as_one_loop(n, m, u, v), show("inner", v, size * sizeof *v);
        by_diagonals(n, u), show("diagonals", u, size * sizeof *u);
        u[size / 3] = 9, u[size / 2] = -9;
        position_of_the_largest(n, m, u), position_of_the_largest(0, m, NULL);
        free(u), free(v);
    }
}
