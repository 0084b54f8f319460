/* Loop heads, conditions and C's integers. */
#include <stddef.h>
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

// expect: [2 2]
void down_and_strided(int n, int m, double **a) {
#pragma scop
    for (int i = n - 2; i >= 0; i -= 3)
        for (int j = m - 2; j > 0; --j) a[i][j] = a[i][j + 1] - a[i][j - 1];
    for (int i = 1; i < n; i += 2)
        for (int j = i; j <= m; j = j + 4) a[i][j] += a[i - 1][j - 2];
#pragma endscop
}

// expect: [2 2 if]
void unusual_bounds(int n, int below, int above, double **a, double *y) {
#pragma scop
    for (int i = 0; i != n; ++i)
        for (int j = MAX(0, i - below); j <= MIN(n - 1, i + above); j++) y[i] += a[i][j];
    for (int i = 0; n > i; i++)
        for (int j = i > above ? i - above : 0; j < n && j <= i + below; j++) y[i] += a[j][i];
#pragma endscop
}

// expect: [1 if]
void unequal_with_a_stride(int n, double *a) {
#pragma scop
    for (int i = 0; i != n; i += 2) a[i] = a[i + 2];
#pragma endscop
}

// expect: [1]
void ends_at_the_first_failure(int n, int m, double *a) {
#pragma scop
    for (int i = 0; i < n && i != m; i++) a[i] = i;
#pragma endscop
}

// expect: [2 2 2 if]
void negative_division(int lo, int hi, double **out, double **in) {
#pragma scop
    for (int i = -lo; i <= hi; i++)
        for (int j = (-lo - 2) / 2; j <= (i - 1) / 2; j++) {
            out[i][j] += in[i / 4][j % 5];
            if (i % 3 == -1) out[i][j] *= 1.5;
            else if (j % 2 == 1) out[i][j] -= 0.125;
        }
#pragma endscop
}

// expect: [1]
void bits_in_subscripts(int n, double *a, double *b) {
#pragma scop
    for (int i = -3; i < n; i++) a[i ^ 1] += b[i >> 1] + b[(i << 1) + (i & 3)] + b[!i];
#pragma endscop
}

// expect: [1 if]
void halves(int n, double *a) {
#pragma scop
    for (int i = 0; i < n / 2; i++) a[i] = a[n - 1 - i];
#pragma endscop
}

// expect: [1 if]
void a_parameter_never_traps(int n, int m, double *a) {
#pragma scop
    if (m != 3)
        for (int i = 0; i < n / (m - 3); i++) a[i] += 1;
#pragma endscop
}

// expect: [2 if]
void wide_counters(size_t rows, unsigned cols, double **a) {
#pragma scop
    for (size_t i = 0; i + 1 < rows; i++)
        for (unsigned j = 0; j < cols - 1; j++) a[i][j] = a[i + 1][j + 1] + (j - 50) % 7 + (i - 3) % 11;
#pragma endscop
}

// expect: [1]
void a_condition_that_wraps(unsigned n, double *a) {
#pragma scop
    for (unsigned i = 0; i < n; i++)
        if (i - 2u < 3u) a[i] = 2.0 * a[i];
#pragma endscop
}

// expect: !
void a_counter_that_wraps(unsigned n, double *a) {
#pragma scop
    for (unsigned i = n - 1; i < n; i--) a[i] = 0.5 * a[i + 1];
#pragma endscop
}

// expect: [1 if]
void a_narrow_counter(int n, double *a) {
#pragma scop
    for (unsigned char c = 0; c < n; c++) a[c] = c;
#pragma endscop
}

// expect: [2 2 if]
void periodic(int n, int steps, double *u, double *v) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) v[i] = u[(i + n - 1) % n] + u[(i + 1) % n] + u[((i - 2) % n + n) % n];
        for (int i = 0; i < n; i++) u[i] = v[i];
    }
#pragma endscop
}

// expect: [1]
void clamped_by_temporaries(int n, double *u, double *v) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int left = i - 1, right = i + 1;
        if (left < 0) left = n - 1;
        if (right == n) right = 0;
        v[i] = u[left] - u[right] + (i > 1 && u[i - 2] > 0.5 ? v[i - 2] : 0);
    }
#pragma endscop
}

// expect: [2 if]
void parity(int from, int to, int n, double grid[2][20]) {
#pragma scop
    for (int t = from; t < to; t++) {
        int now = t % 2, next = 1 - now;
        for (int i = 1; i < n; i++) grid[next][i] = grid[now][i - 1] + grid[now][i + 1];
    }
#pragma endscop
}

// expect: [1 0 a*2 if]
int run_time_step(int n, int step, double *a) {
    int i;
#pragma scop
    for (i = 1; i <= 2 * n; i += step) a[i] = a[i] * i;
#pragma endscop
    return i;
}

// expect: [2]
void skipped_iterations(int n, double **a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (i % 3 == 1) continue;
        for (int j = 0; j < n; j++) {
            if (a[i][j] < 0.5) continue;
            a[i][j] = j;
        }
    }
#pragma endscop
}

// expect: [3 0 0 0]
int counters_afterwards(int n, int depth, double **a) {
    int i = 0, j = 0, k = 0;
#pragma scop
    for (i = 0; i < n; i++)
        for (j = i + 1; j < n; j += 2)
            for (k = depth; k > 3; k--) a[i][j] = 0.9 * a[i][j] + k;
#pragma endscop
    return i + j + k;
}

// expect: [2 1 1 j:1]
void a_counter_as_data(int n, double **a, double *b) {
    int i, j;
#pragma scop
    for (i = 0; i < n; i++) {
        for (j = 0; j < i; j += 3) a[i][j] = 1;
        b[i] = j;
    }
#pragma endscop
}

// expect: [1 0 0 1 0 0 1 0 i:0 j:0 if] [1 0]
long counted_in_the_condition(int n, unsigned long m, double *a) {
    int i, t = n;
    unsigned long j;
#pragma scop
    for (i = n; i-- > 0;) a[i] += 1;
    for (j = m; j--;) a[j] *= 2;
    while (--t >= 0) a[t] -= t;
    while (t < n) { a[t + 1] += 3; t++; }
#pragma endscop
    return i + t + (j > 9);
}

// expect: [2]
void bounds_from_elements(const int *size, double a[][20]) {
#pragma scop
    for (int i = size[0]; i < size[1] + 2; i++) {
        int end = size[2];
        for (int j = 0; j < end; j++) a[i][j] += size[1];
    }
#pragma endscop
}
