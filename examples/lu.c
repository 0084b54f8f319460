// expect: parallel
/* LU factorization in place by Gaussian elimination without pivoting; the matrix is
 * diagonally dominant. The multipliers (L, unit diagonal) end up below the diagonal.
 * Arguments: n */
#include "common.h"

static void lu(int n, double A[n][n]) {
#pragma scop
    for (int k = 0; k < n - 1; k++)
        for (int i = k + 1; i < n; i++) {
            double factor = A[i][k] / A[k][k];
            A[i][k] = factor;
            for (int j = k + 1; j < n; j++)
                A[i][j] -= factor * A[k][j];
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 41;
    assert(n > 0);
    double (*A)[n] = zeros(sizeof(double[n][n]));
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            A[i][j] = uniform() - 0.4;
        A[i][i] += n;
    }

    double start = now();
    lu(n, A);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("A", A, sizeof(double[n][n]));
    free(A);
    return 0;
}
