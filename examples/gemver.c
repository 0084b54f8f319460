// expect: parallel
/* The extended BLAS operation GEMVER: a rank-two update and two matrix-vector products,
 * A += u1 v1^T + u2 v2^T, then x = beta A^T y + z, then w = alpha A x.
 * Arguments: n */
#include "common.h"

static void gemver(int n, double alpha, double beta, double A[n][n], const double *u1,
                   const double *v1, const double *u2, const double *v2, const double *y,
                   const double *z, double *x, double *w) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            A[i][j] += u1[i] * v1[j] + u2[i] * v2[j];
    for (int j = 0; j < n; j++) {
        double sum = 0.0;
        for (int i = 0; i < n; i++)
            sum += A[i][j] * y[i];
        x[j] = beta * sum + z[j];
    }
    for (int i = 0; i < n; i++) {
        double sum = 0.0;
        for (int j = 0; j < n; j++)
            sum += A[i][j] * x[j];
        w[i] = alpha * sum;
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 53;
    assert(n > 0);
    size_t bytes = n * sizeof(double);
    double (*A)[n] = zeros(n * bytes);
    double *u1 = zeros(bytes), *v1 = zeros(bytes), *u2 = zeros(bytes), *v2 = zeros(bytes);
    double *y = zeros(bytes), *z = zeros(bytes), *x = zeros(bytes), *w = zeros(bytes);
    for (int i = 0; i < n; i++) {
        u1[i] = uniform();
        v1[i] = uniform() - 0.5;
        u2[i] = uniform() - 0.5;
        v2[i] = uniform();
        y[i] = uniform() - 0.5;
        z[i] = uniform();
        for (int j = 0; j < n; j++)
            A[i][j] = uniform() - 0.5;
    }

    double start = now();
    gemver(n, 0.8, 0.3, A, u1, v1, u2, v2, y, z, x, w);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("A", A, n * bytes);
    report("x", x, bytes);
    report("w", w, bytes);
    free(A); free(u1); free(v1); free(u2); free(v2); free(y); free(z); free(x); free(w);
    return 0;
}
