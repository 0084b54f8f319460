/* expect: parallel. Inner loops of a sparse product touch one row many times, or another row each time, or never run. */
#include "common.h"

enum { N = 601, WIDTH = 3 };
static int start[N + 1], column[N * 5], repeats[N];

static void product(int n, double a[][WIDTH], double same[][WIDTH], const double *counted, const double *running, double *y) {
#pragma scop
    for (int r = 0; r < n; r++)
        for (int e = start[r]; e < start[r + 1]; e++) {
            int next = column[e];
            for (int k = 0; k < repeats[r]; k++)
                for (int b = 0; b < WIDTH; b++)
                    y[r] += a[e][b] * same[column[e]][b];
            for (int b = 0; b < WIDTH; b++)
                y[r] += counted[column[e] + 50 * b];
            for (int c = 0; c < WIDTH; c++) {
                y[r] += running[next];
                next += 70;
            }
        }
#pragma endscop
}

int main(void) {
    for (int r = 0; r < N; r++) {
        start[r + 1] = start[r];
        for (int e = 0; e < r % 5; e++)
            column[start[r + 1]++] = (r + 3 * e) / 2 * 2;
        repeats[r] = r % 3;
    }
    double *y = drawn(N);
    product(N, drawn(N * 5 * WIDTH), drawn(2 * N * WIDTH), drawn(2 * N), drawn(2 * N), y);
    show("y", y, N * sizeof *y);
    return 0;
}
