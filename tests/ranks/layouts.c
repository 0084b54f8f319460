/* Kernels whose layout takes some choosing. Arguments: kernels n */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void cholesky(int n, double a[n][n]) {
#pragma scop
    for (int k = 0; k < n; k++) {
        a[k][k] = sqrt(a[k][k]);
        for (int i = k + 1; i < n; i++)
            a[i][k] /= a[k][k];
        for (int i = k + 1; i < n; i++)
            for (int j = k + 1; j <= i; j++)
                a[i][j] -= a[i][k] * a[j][k];
    }
#pragma endscop
}

static void product(int n, int terms, double c[n][n], double a[n][n], double b[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[i][j] *= 0.5;
            for (int k = 0; k < terms; k++)
                c[i][j] += a[i][k] * b[k][j];
            c[i][j] = c[i][j] / 3 + 1;
        }
#pragma endscop
}

static void sweeps(int n, double a[n][n], double b[n][n]) {
#pragma scop
    for (int t = 0; t < 40; t++) {
        for (int i = 0; i < n; i++) {
            for (int j = 1; j < n; j++)
                a[i][j] -= a[i][j - 1] * b[i][j];
            for (int j = n - 2; j >= 0; j--)
                a[i][j] += a[i][j + 1] * b[i][j];
        }
        for (int j = 0; j < n; j++) {
            for (int i = 1; i < n; i++)
                a[i][j] -= a[i - 1][j] * b[i][j];
            for (int i = n - 2; i >= 0; i--)
                a[i][j] += a[i + 1][j] * b[i][j];
        }
    }
#pragma endscop
}

int main(int argc, char **argv) {
    const char *kernels = argv[1];
    int n = atoi(argv[argc - 1]);
    double(*all)[n][n] = calloc(3, sizeof *all), (*a)[n] = all[0], (*b)[n] = all[1], (*c)[n] = all[2];
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = (i * 7 + j * 13) % 31 / 31.0 + (i == j) * n;
            b[i][j] = c[j][i] = (i * 5 + j * 3) % 17 / 170.0;
        }
    if (strstr(kernels, "cholesky"))
        cholesky(n, a);
    if (strstr(kernels, "product"))
        product(n, n, c, a, b);
    if (strstr(kernels, "empty"))
        product(n, 0, c, a, b);
    if (strstr(kernels, "sweeps"))
        sweeps(n, a, b);
    unsigned long hash = 0;
    for (size_t k = 0; k < 3 * sizeof *all; k++)
        hash = hash * 1000003 + ((const unsigned char *)all)[k];
    printf("%016lx\n", hash);
}
