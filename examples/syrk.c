// expect: parallel
/* Symmetric rank-m update C = alpha A A^T + beta C, where A is n by m.
 * Only the lower triangle of C is updated.
 * Arguments: n m */
#include "common.h"

static void syrk(int n, int m, double alpha, double A[n][m], double beta, double C[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j <= i; j++) {
            double dot = 0.0;
            for (int k = 0; k < m; k++)
                dot += A[i][k] * A[j][k];
            C[i][j] = alpha * dot + beta * C[i][j];
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 39;
    int m = argc > 2 ? atoi(argv[2]) : 29;
    assert(n > 0 && m > 0);
    double (*A)[m] = zeros(sizeof(double[n][m])), (*C)[n] = zeros(sizeof(double[n][n]));
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < m; k++)
            A[i][k] = uniform() - 0.5;
        for (int j = 0; j < n; j++)
            C[i][j] = uniform();
    }

    double start = now();
    syrk(n, m, 0.7, A, 0.9, C);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("C", C, sizeof(double[n][n]));
    free(A); free(C);
    return 0;
}
