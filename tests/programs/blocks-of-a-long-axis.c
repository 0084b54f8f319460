// expect: parallel
/* Loop bounds that are large multiples of a rank's corners, and a scratch row that is read by a product. */
#include "common.h"

enum { BLOCK = 1024 };

static void moments(int blocks, int n, double r[blocks][n][n], double x[n][blocks * BLOCK], double *row) {
#pragma scop
    for (int b = 0; b < blocks; b++)
        for (int t = b * BLOCK; t < (b + 1) * BLOCK; t++) {
            for (int c = 0; c < n; c++) row[c] = x[c][t] + 1;
            for (int p = 0; p < n; p++)
                for (int q = 0; q <= p; q++) r[b][p][q] += row[p] * row[q];
        }
#pragma endscop
}

int main(void) {
    int blocks = 5, n = 7;
    double (*r)[n][n] = drawn(blocks * n * n), (*x)[blocks * BLOCK] = drawn(n * blocks * BLOCK), row[n];
    moments(blocks, n, r, x, row), show("r", r, blocks * sizeof *r), show("row", row, sizeof row);
    free(r), free(x);
}
