// expect: parallel
/* Planck's distribution B = nu^3 / (exp(nu / T) - 1), in units with h = k = 1, for n cells
 * that each radiate at one frequency and cool by what they emit, over t steps.
 * Arguments: n t */
#include "common.h"
#include <math.h>

static void planck(int n, int steps, double cooling, const double *nu, double *T, double *B) {
    const double cutoff = 30.0; /* far out in the Wien tail */
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++) {
            double x = nu[i] / T[i];
            if (x > cutoff)
                x = cutoff;
            B[i] = nu[i] * nu[i] * nu[i] / (exp(x) - 1.0);
            T[i] /= 1.0 + cooling * B[i];
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 501;
    int steps = argc > 2 ? atoi(argv[2]) : 3;
    assert(n > 0);
    size_t bytes = n * sizeof(double);
    double *nu = zeros(bytes), *T = zeros(bytes), *B = zeros(bytes);
    for (int i = 0; i < n; i++) {
        nu[i] = 0.1 + 12.0 * uniform();
        T[i] = 0.2 + 2.0 * uniform();
    }

    double start = now();
    planck(n, steps, 0.01, nu, T, B);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("T", T, bytes);
    report("B", B, bytes);
    free(nu); free(T); free(B);
    return 0;
}
