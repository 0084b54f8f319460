// expect: parallel
/* Damped Jacobi relaxation on a rod of n points with fixed ends: three-point averages,
 * from u into v and back again in each of t time steps.
 * Arguments: n t */
#include "common.h"

static void jacobi_1d(int n, int steps, double *u, double *v) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            v[i] = 0.25 * (u[i - 1] + 2.0 * u[i] + u[i + 1]);
        for (int i = 1; i < n - 1; i++)
            u[i] = 0.25 * (v[i - 1] + 2.0 * v[i] + v[i + 1]);
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 211;
    int steps = argc > 2 ? atoi(argv[2]) : 13;
    assert(n > 0);
    double *u = zeros(n * sizeof *u), *v = zeros(n * sizeof *v);
    for (int i = 0; i < n; i++)
        u[i] = v[i] = (double)i / n + uniform();

    double start = now();
    jacobi_1d(n, steps, u, v);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("u", u, n * sizeof *u);
    free(u); free(v);
    return 0;
}
