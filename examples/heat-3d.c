// expect: parallel
/* Heat conduction in a cube of n^3 points whose faces are held at fixed temperatures:
 * t forward Euler steps with the seven-point Laplacian, each followed by a copy back.
 * Arguments: n t */
#include "common.h"

static void heat_3d(int n, int steps, double fourier, double T[n][n][n], double Tnew[n][n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++) {
                    double laplacian = T[i - 1][j][k] + T[i + 1][j][k] + T[i][j - 1][k]
                                     + T[i][j + 1][k] + T[i][j][k - 1] + T[i][j][k + 1]
                                     - 6.0 * T[i][j][k];
                    Tnew[i][j][k] = T[i][j][k] + fourier * laplacian;
                }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    T[i][j][k] = Tnew[i][j][k];
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 19;
    int steps = argc > 2 ? atoi(argv[2]) : 5;
    assert(n > 0);
    size_t bytes = sizeof(double[n][n][n]);
    double (*T)[n][n] = zeros(bytes), (*Tnew)[n][n] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            for (int k = 0; k < n; k++)
                T[i][j][k] = 280.0 + (30.0 * i + 20.0 * j + 10.0 * k) / n + 5.0 * uniform();

    double start = now();
    heat_3d(n, steps, 0.15, T, Tnew); /* stable below 1/6 */
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("T", T, bytes);
    free(T); free(Tnew);
    return 0;
}
