// expect: parallel
/* Maxwell's equations (TM polarization) on a staggered Yee grid in a metal cavity filled
 * with an uneven dielectric, driven by a sinusoidal line current at the centre.
 * Arguments: nx ny t */
#include <math.h>
#include "common.h"

static void fdtd_2d(int nx, int ny, int steps, double Ez[nx][ny], double Hx[nx][ny - 1],
                    double Hy[nx - 1][ny], double eps[nx][ny]) {
    const double courant = 0.6, omega = 0.2;
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < nx; i++)
            for (int j = 0; j < ny - 1; j++)
                Hx[i][j] -= courant * (Ez[i][j + 1] - Ez[i][j]);
        for (int i = 0; i < nx - 1; i++)
            for (int j = 0; j < ny; j++)
                Hy[i][j] += courant * (Ez[i + 1][j] - Ez[i][j]);
        for (int i = 1; i < nx - 1; i++)
            for (int j = 1; j < ny - 1; j++) {
                double curl = (Hy[i][j] - Hy[i - 1][j]) - (Hx[i][j] - Hx[i][j - 1]);
                Ez[i][j] += courant / eps[i][j] * curl;
            }
        Ez[nx / 2][ny / 2] += sin(omega * t);
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int nx = argc > 1 ? atoi(argv[1]) : 41;
    int ny = argc > 2 ? atoi(argv[2]) : 35;
    int steps = argc > 3 ? atoi(argv[3]) : 9;
    assert(nx > 1 && ny > 1);
    double (*Ez)[ny] = zeros(sizeof(double[nx][ny])), (*eps)[ny] = zeros(sizeof(double[nx][ny]));
    double (*Hx)[ny - 1] = zeros(sizeof(double[nx][ny - 1]));
    double (*Hy)[ny] = zeros(sizeof(double[nx - 1][ny]));
    for (int i = 1; i < nx - 1; i++)
        for (int j = 1; j < ny - 1; j++) {
            Ez[i][j] = 0.1 * (uniform() - 0.5); /* background noise excites every mode */
            eps[i][j] = (3 * i > 2 * nx ? 4.0 : 1.0) + 0.2 * uniform();
        }

    double start = now();
    fdtd_2d(nx, ny, steps, Ez, Hx, Hy, eps);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("Ez", Ez, sizeof(double[nx][ny]));
    report("Hx", Hx, sizeof(double[nx][ny - 1]));
    report("Hy", Hy, sizeof(double[nx - 1][ny]));
    free(Ez); free(Hx); free(Hy); free(eps);
    return 0;
}
