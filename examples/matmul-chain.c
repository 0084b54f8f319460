// expect: parallel
/* Product of three square matrices of order n, D = (A B) C, by way of a temporary.
 * Arguments: n */
#include "common.h"

static void matmul_chain(int n, double D[n][n], double A[n][n], double B[n][n], double C[n][n],
                         double AB[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0.0;
            for (int k = 0; k < n; k++)
                sum += A[i][k] * B[k][j];
            AB[i][j] = sum;
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0.0;
            for (int k = 0; k < n; k++)
                sum += AB[i][k] * C[k][j];
            D[i][j] = sum;
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 35;
    assert(n > 0);
    size_t bytes = sizeof(double[n][n]);
    double (*A)[n] = zeros(bytes), (*B)[n] = zeros(bytes), (*C)[n] = zeros(bytes);
    double (*AB)[n] = zeros(bytes), (*D)[n] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            A[i][j] = uniform() - 0.5;
            B[i][j] = uniform() - 0.4;
            C[i][j] = uniform() - 0.6;
        }

    double start = now();
    matmul_chain(n, D, A, B, C, AB);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("D", D, bytes);
    free(A); free(B); free(C); free(AB); free(D);
    return 0;
}
