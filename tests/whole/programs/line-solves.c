// expect: parallel
// Recurrences along the outer loop, with and without statements before the inner one. Those that carry a value along the
// inner loop must not run again for each strip.
#include <stdio.h>
#include <stdlib.h>

enum { N = 90, M = 70 };
static double u[N][M][3], v[N][M], scale[N];
static int last;

static void eliminate(int n, int m) {
    int i, j, k, below, above;
    double factor;
    for (i = 1; i < n - 1; i++) { // shared
        below = i + 1, above = i - 1;
        factor = 1 / scale[i];
        for (j = 0; j < m; j++)
            for (k = 0; k < 3; k++)
                u[below][j][k] -= factor * u[i][j][2 - k] + u[above][j][k] / 9;
    }
}

static void substitute(int n, int m, double **rows) {
    for (int i = n - 2; i >= 0; i--) { // shared
        const double *next = rows[i + 1], weight = scale[i] / 8;
        double *row = rows[i];
#pragma GCC unroll 2
        for (int j = m - 1; j > 0; j -= 2)
            row[j] += weight * next[j];
    }
}

static void lean(int n, int m) {
    for (int i = 1; i < n; i++) { // shared
        const int above = i - 1;
        for (int j = 1; j < m; j++)
            v[i][j] = (v[above][j] + v[i][j - 1]) / 2 + u[i][j][0];
    }
}

/* The strips are free unless `from` lies beside `to`. */
static void flat(int n, int m, double *to, const double *from) {
    for (int i = 1; i < n; i++) // shared
        for (int j = 2; j < m - 2; j++)
            to[i * M + j] = to[(i - 1) * M + j] / 2 + from[(i - 1) * M + j] / 3;
}

static void carry(int n, int m) {
    double outer;
    for (int i = 1; i < n; i++) {
        double before = 1;
        for (int j = 0; j < m; j++)
            before = v[i][j] = v[i - 1][j] / 2 + before / 3;
    }
    for (int i = 1; i < n; i++) {
        outer = i;
        for (int j = 0; j < m; j++)
            outer = v[i][j] = v[i - 1][j] / 2 + outer / 3;
    }
    for (int i = 1; i < n; i++) {
        double pair[2];
        for (int j = 0; j < m; j++)
            pair[j % 2] = v[i - 1][j], v[i][j] = j ? pair[0] / 3 + pair[1] / 2 : 1;
    }
    for (int i = 1; i < n; i++) {
        double before = 1, *at = &before;
        for (int j = 0; j < m; j++)
            *at = v[i][j] = v[i - 1][j] / 2 + before / 3;
    }
    for (int i = 1; i < n; i++) {
        const double first = v[i][0];
        for (int j = 0; j < m; j++)
            v[i][j] = v[i - 1][j] / 2 + first / 3 + 1;
    }
    for (int i = 1; i < n; i++) {
        const double first = i > 1 ? v[i][0] : 1;
        for (int j = 0; j < m; j++)
            v[i][j] = v[i - 1][j] / 2 + first / 3 + 1;
    }
    for (int i = 1; i < n; i++) {
        const double *from = n > 5 ? v[i] : scale, first = from[0];
        for (int j = 0; j < m; j++)
            v[i][j] = v[i - 1][j] / 2 + first / 3 + 1;
    }
    for (int i = 1; i < n; i++) {
        last = last * 3 % 7 + i;
        for (int j = 0; j < m; j++)
            v[i][j] += v[i - 1][j] / 4 + last;
    }
}

static void show(const double *values, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++)
        sum = sum * 0.999 + values[k];
    printf("%a\n", sum);
}

int main(int argc, char **argv) {
    const int n = N - argc, m = M - argc;
    double *rows[N], *cells = malloc(sizeof v);
    for (int i = 0; i < N; i++) {
        scale[i] = 3 + i % 5, rows[i] = cells + (N - 1 - i) * M;
        for (int j = 0; j < M; j++)
            rows[i][j] = v[i][j] = u[i][j][j % 3] = (i * 7 + j * 13) % 11 / 3.0;
    }
    for (int shift = -1; shift < 3; shift++) {
        eliminate(n, m), show(&u[0][0][0], N * M * 3);
        substitute(n, m, rows), show(cells, N * M);
        lean(n, m), show(&v[0][0], N * M);
        flat(n, m, cells, shift == 2 ? &v[0][0] : cells), show(cells, N * M);
        flat(n - 1, m - 1, cells + 1, cells + (shift < 0 ? 0 : 2)), show(cells, N * M);
        carry(n, m), show(&v[0][0], N * M);
    }
}
