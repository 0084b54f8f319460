// expect: parallel
/* The skeleton of an alternating direction implicit method: in each time step a first-order
 * recurrence (the forward elimination only) runs along every row, then down every column.
 * Arguments: n t */
#include "common.h"

static void adi(int n, int steps, double a[n][n], double b[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++)
            for (int j = 1; j < n; j++)
                a[i][j] -= a[i][j - 1] * b[i][j];
        for (int i = 1; i < n; i++)
            for (int j = 0; j < n; j++)
                a[i][j] -= a[i - 1][j] * b[i][j];
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 39;
    int steps = argc > 2 ? atoi(argv[2]) : 5;
    assert(n > 0);
    size_t bytes = sizeof(double[n][n]);
    double (*a)[n] = zeros(bytes), (*b)[n] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = 1.0 + uniform();
            b[i][j] = 0.2 * (uniform() - 0.5);
        }

    double start = now();
    adi(n, steps, a, b);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("a", a, bytes);
    free(a); free(b);
    return 0;
}
