/* expect: threads in every region. Private elements move with their iteration, so a box around a tile's is mostly empty. */
#include "common.h"
#include "memory-limit.h"

enum { N = 400, LONG = 40000 };

static void halves(int n, double a[n][n], double b[n][n], double *sums) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) sums[i] += a[i][j];
        for (int j = 0; j < n; j++) b[i][j / 2] = 0.5 * a[i][j];
    }
#pragma endscop
}

static void windows(int n, int width, const double *in, double *scratch, double *out) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int k = i; k < i + width; k++) scratch[k] = in[k] * in[i];
        for (int k = i; k < i + width; k++) out[i] += scratch[k] * scratch[2 * i + width - 1 - k];
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = N * argc, length = LONG * argc;
    double *a = drawn(n * n), *b = drawn(n * n), *sums = drawn(n), *out = drawn(length);
    allow_only(90 << 20);
    halves(n, (void *)a, (void *)b, sums), show("b", b, n * n * sizeof *b), show("sums", sums, n * sizeof *sums);
    windows(length, 5 * argc, a, b, out), show("b", b, n * n * sizeof *b), show("out", out, length * sizeof *out);
}
