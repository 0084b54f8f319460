/* Arrays with computed addresses. */
#include <stddef.h>

// expect: [2 a*2]
void leading_dimension(int n, int m, int lda, double *a) {
#pragma scop
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) a[i + j * lda] += a[i + (j + 1) * lda];
#pragma endscop
}

// expect: [3 v*3 u*3 if]
void ghost_cells(int nx, int ny, int nz, double *u, double *v) {
    #define AT(i, j, k) (((i) * (ny + 2) + (j)) * (nz + 2) + (k))
#pragma scop
    for (int i = 1; i <= nx / 3; i++)
        for (int j = 1; j <= ny; j++)
            for (int k = 1; k <= nz; k++) {
                int c = AT(i, j, k);
                v[c] = u[c - 1] + u[c + nz + 2] + u[AT(i - 1, j, k)] + u[AT(i, ny + 1, nz + 1)];
            }
#pragma endscop
}

// expect: [1 2 a*2]
void diagonal_and_row_ends(int n, double *a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        a[i * n + i] = a[i * n + n - 1] + a[(n - 1) * n + i];
        for (int j = 0; j < n; j++) a[i * n + j] += a[i * n + n - 1 - j];
    }
#pragma endscop
}

// expect: [2 z*2]
void interleaved(int n, double *z) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) z[2 * (i * n + j)] = z[2 * (i * n + j) + 1];
#pragma endscop
}

// expect: [2 a*2 if]
void in_size_t(size_t n, double *a) {
#pragma scop
    for (size_t i = 1; i < n; i++)
        for (size_t j = 1; j < n; j++) a[i * n + j] = a[(i - 1) * n + j - 1];
#pragma endscop
}

// expect: [2 a*2 if]
void in_unsigned(unsigned n, double *a) {
#pragma scop
    for (unsigned i = 1; i < n; i++)
        for (unsigned j = 1; j < n; j++) a[i * n + j] = a[(i - 1) * n + j - 1];
#pragma endscop
}

// expect: [2 a*2]
void constant_rows(int n, double *a) {
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 1; j < 19; j++) a[i * 20 + j] = a[i * 20 + j - 21] + a[i * 20 + 19];
#pragma endscop
}

// expect: [2]
void windows_that_overlap(int n, double *a) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 24; j++) a[i * 16 + j] += j;
#pragma endscop
}

// expect: [2 v*2 u*2]
void periodic_rows(int n, int m, double *u, double *v) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) v[i * m + j] = u[(i + 1) % n * m + j] + u[i * m + (j + m - 1) % m];
#pragma endscop
}

// expect: [3 3 3 tile*2 tile:3 if]
void scratch_rows_that_may_overlap(int n, int stride, double **a) {
    double tile[400];
#pragma scop
    for (int b = 0; b < n / 3; b++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) tile[i * stride + j] = a[b][i] - j;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) a[b][j] += tile[i * stride + j];
    }
#pragma endscop
}

// expect: [1] !
void a_triangle(int n, double *a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int row = i * (i + 1) / 2;
        for (int j = 0; j <= i; j++) a[row + j] += 1;
    }
#pragma endscop
}

// expect: [2 2 2 2 0 a*2 b*2 if]
int whole_and_by_rows(int n, unsigned long m, double *a, double *b) {
    int k;
#pragma scop
    for (k = 0; k < n * (n + 2); k++) a[k] = k % 5;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i * (n + 2) + j] += i;
    for (unsigned long i = 0; i < m; i++)
        for (unsigned long j = 0; j < m; j++) b[i * m + j] = j;
    for (unsigned long e = 0; e < m * m; e++) b[e] *= 2;
#pragma endscop
    return k;
}
