// expect: parallel
/* Dense matrix product with accumulation, C += A B, for square matrices of order n.
 * Arguments: n */
#include "common.h"

static void matmul(int n, double C[n][n], double A[n][n], double B[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                C[i][j] += A[i][k] * B[k][j];
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 37;
    assert(n > 0);
    size_t bytes = sizeof(double[n][n]);
    double (*A)[n] = zeros(bytes), (*B)[n] = zeros(bytes), (*C)[n] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            A[i][j] = uniform() - 0.5;
            B[i][j] = uniform() - 0.3;
            C[i][j] = uniform();
        }

    double start = now();
    matmul(n, C, A, B);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("C", C, bytes);
    free(A); free(B); free(C);
    return 0;
}
