// expect: parallel. The copies of a scratch column lie side by side, so that vectors run across the columns.
#include <stdio.h>
#include <stdlib.h>

static void solve(int n, int m, double u[n][m], double r[n][m], double *c) {
    double d[n][2];
#pragma scop
    for (int j = 0; j < m; j++) {
        c[0] = 0, d[0][0] = u[0][j], d[0][1] = j;
        for (int i = 1; i < n; i++) {
            double pivot = 1 + r[i][j] * (2 + c[i - 1]);
            c[i] = -r[i][j] / pivot;
            d[i][0] = (u[i][j] + r[i][j] * d[i - 1][0]) / pivot;
            d[i][1] = d[i - 1][1] / 2 + c[i];
        }
        for (int i = n - 2; i >= 0; i--)
            u[i][j] = d[i][0] - c[i] * u[i + 1][j] + d[i + 1][1];
    }
#pragma endscop
}

int main(void) {
    const int sizes[][2] = {{1, 5}, {2, 1}, {7, 512}, {190, 1031}};
    for (int s = 0; s < 4; s++) {
        int n = sizes[s][0], m = sizes[s][1];
        double (*u)[m] = malloc(n * sizeof *u), (*r)[m] = malloc(n * sizeof *r), *c = malloc(n * sizeof *c), check = 0;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                u[i][j] = (i * 7 + j) % 11, r[i][j] = 0.1 + (i + j * 3) % 5;
        solve(n, m, u, r, c);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                check += u[i][j] * (1 + (i + j) % 9) + c[i];
        printf("%a\n", check);
        free(u), free(r), free(c);
    }
    return 0;
}
