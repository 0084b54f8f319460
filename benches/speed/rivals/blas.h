/* OpenBLAS in the place of an example's region. Its sums have another order, so its bits differ. */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>

void dgetrf_(const int *rows, const int *columns, double *a, const int *stride, int *pivots, int *info);
void dpotrf_(const char *triangle, const int *n, double *a, const int *stride, int *info);

static void product(int n, double *a, double *b, double keep, double *c) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, keep, c, n);
}

/* Starts its threads and buffers before the clock does, and says which kernel it has. */
__attribute__((constructor)) static void warm_up(void) {
    static double a[256 * 256], c[256 * 256];
    product(256, a, a, 0, c);
    fprintf(stderr, "library %s\n", openblas_get_config());
}

#define MATMUL product(n, *A, *B, 1, *C);
#define MATMUL_CHAIN product(n, *A, *B, 0, *AB), product(n, *AB, *C, 0, *D);
#define SYRK cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, m, alpha, *A, m, beta, *C, n);
#define LU dgetrf_(&n, &n, *A, &n, malloc(n * sizeof(int)), &(int){0});
#define CHOLESKY dpotrf_("U", &n, *A, &n, &(int){0});
