// expect: parallel
/* Cholesky factorization A = L L^T of a positive definite matrix, column by column.
 * Only the lower triangle of A is stored, and L overwrites it.
 * Arguments: n */
#include <math.h>
#include "common.h"

static void cholesky(int n, double A[n][n]) {
#pragma scop
    for (int j = 0; j < n; j++) {
        double d = A[j][j];
        for (int k = 0; k < j; k++)
            d -= A[j][k] * A[j][k];
        A[j][j] = sqrt(d);
        for (int i = j + 1; i < n; i++) {
            double s = A[i][j];
            for (int k = 0; k < j; k++)
                s -= A[i][k] * A[j][k];
            A[i][j] = s / A[j][j];
        }
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 43;
    assert(n > 0);
    double (*A)[n] = zeros(sizeof(double[n][n]));
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++)
            A[i][j] = uniform() - 0.4;
        A[i][i] = n + uniform(); /* diagonal dominance makes it positive definite */
    }

    double start = now();
    cholesky(n, A);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("A", A, sizeof(double[n][n]));
    free(A);
    return 0;
}
