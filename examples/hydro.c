// expect: parallel
/* Explicit Lagrangian hydrodynamics on an (r, z) mesh in the manner of Livermore loop 18:
 * face couplings, then velocities, then positions. A stand-in: p and q are held fixed.
 * Arguments: n t */
#include "common.h"

static void hydro(int n, int steps, double dt, double r[n][n], double z[n][n], double vr[n][n],
                  double vz[n][n], double p[n][n], double q[n][n], double mass[n][n],
                  double east[n][n], double north[n][n]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        /* Pressure plus viscosity, times face radius, over the mass on the two sides. */
        for (int i = 0; i < n - 1; i++)
            for (int j = 0; j < n - 1; j++) {
                double stress = p[i][j] + q[i][j];
                east[i][j] = 0.5 * (stress + p[i][j + 1] + q[i][j + 1]) * (r[i][j] + r[i][j + 1])
                           / (mass[i][j] + mass[i][j + 1]);
                north[i][j] = 0.5 * (stress + p[i + 1][j] + q[i + 1][j]) * (r[i][j] + r[i + 1][j])
                            / (mass[i][j] + mass[i + 1][j]);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                double e = east[i][j], w = east[i][j - 1], up = north[i][j], down = north[i - 1][j];
                vr[i][j] += dt * (e * (r[i][j + 1] - r[i][j]) + w * (r[i][j - 1] - r[i][j])
                                + up * (r[i + 1][j] - r[i][j]) + down * (r[i - 1][j] - r[i][j]));
                vz[i][j] += dt * (e * (z[i][j + 1] - z[i][j]) + w * (z[i][j - 1] - z[i][j])
                                + up * (z[i + 1][j] - z[i][j]) + down * (z[i - 1][j] - z[i][j]));
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                r[i][j] += dt * vr[i][j];
                z[i][j] += dt * vz[i][j];
            }
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 33;
    int steps = argc > 2 ? atoi(argv[2]) : 7;
    assert(n > 0);
    size_t bytes = sizeof(double[n][n]);
    double (*r)[n] = zeros(bytes), (*z)[n] = zeros(bytes), (*mass)[n] = zeros(bytes);
    double (*vr)[n] = zeros(bytes), (*vz)[n] = zeros(bytes);
    double (*p)[n] = zeros(bytes), (*q)[n] = zeros(bytes);
    double (*east)[n] = zeros(bytes), (*north)[n] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            r[i][j] = 1.0 + (j + 0.2 * uniform()) / n;
            z[i][j] = (i + 0.2 * uniform()) / n;
            p[i][j] = 1.0 + 0.5 * uniform();
            q[i][j] = 0.1 * uniform();
            mass[i][j] = 1.0 + uniform();
        }

    double start = now();
    hydro(n, steps, 0.05, r, z, vr, vz, p, q, mass, east, north);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("r", r, bytes);
    report("z", z, bytes);
    report("vr", vr, bytes);
    report("vz", vz, bytes);
    free(r); free(z); free(vr); free(vz); free(p); free(q); free(mass); free(east); free(north);
    return 0;
}
