// expect: parallel
/* Adaptive matched filter for space-time adaptive processing: |w^H x|^2 / |w^H s| for every beam,
 * Doppler bin and range cell. The weights w are synthetic stand-ins for the solution of R w = s.
 * Arguments: channels blocks dopplers beams */
#include "common.h"
#include <complex.h>
#include <math.h>

enum { TAPS = 3, CELLS = 32 }; /* Doppler bins in a snapshot, range cells in a block */

static float power(float complex z) { return crealf(z) * crealf(z) + cimagf(z) * cimagf(z); }

static void matched_filter(int nchan, int nblocks, int ndop, int nbeams,
                           float complex cube[nchan][ndop][nblocks * CELLS],
                           float complex steering[nbeams][nchan * TAPS],
                           float complex weight[ndop][nblocks][nbeams][nchan * TAPS],
                           float statistic[nbeams][ndop][nblocks * CELLS]) {
#pragma scop
    for (int d = 0; d < ndop; d++)
        for (int b = 0; b < nblocks; b++)
            for (int s = 0; s < nbeams; s++) {
                float complex response = 0;
                for (int p = 0; p < nchan * TAPS; p++)
                    response += conjf(weight[d][b][s][p]) * steering[s][p];
                float scale = 1.0f / sqrtf(power(response));
                for (int r = b * CELLS; r < (b + 1) * CELLS; r++) {
                    float complex y = 0;
                    for (int k = 0; k < TAPS; k++) {
                        int bin = (d + k - 1 + ndop) % ndop; /* the Doppler axis wraps round */
                        for (int c = 0; c < nchan; c++)
                            y += conjf(weight[d][b][s][c * TAPS + k]) * cube[c][bin][r];
                    }
                    statistic[s][d][r] = scale * power(y);
                }
            }
#pragma endscop
}

int main(int argc, char **argv) {
    int nchan = argc > 1 ? atoi(argv[1]) : 3;
    int nblocks = argc > 2 ? atoi(argv[2]) : 5;
    int ndop = argc > 3 ? atoi(argv[3]) : 11;
    int nbeams = argc > 4 ? atoi(argv[4]) : 7;
    assert(nchan > 0 && nblocks > 0 && ndop > 0 && nbeams > 0);
    int nrange = nblocks * CELLS, dof = nchan * TAPS;
    float complex (*cube)[ndop][nrange] = zeros(nchan * sizeof *cube);
    float complex (*steering)[dof] = zeros(nbeams * sizeof *steering);
    float complex (*weight)[nblocks][nbeams][dof] = zeros(ndop * sizeof *weight);
    float (*statistic)[ndop][nrange] = zeros(nbeams * sizeof *statistic);
    for (int c = 0; c < nchan; c++)
        for (int d = 0; d < ndop; d++)
            for (int r = 0; r < nrange; r++) {
                double re = uniform() - 0.4, im = uniform() - 0.55;
                cube[c][d][r] = re + I * im;
            }
    for (int s = 0; s < nbeams; s++)
        for (int p = 0; p < dof; p++) {
            double phase = (p / TAPS) * 3.0 * (s + 0.5) / nbeams + 0.4 * (p % TAPS);
            steering[s][p] = cos(phase) + I * sin(phase);
        }
    for (int d = 0; d < ndop; d++)
        for (int b = 0; b < nblocks; b++)
            for (int s = 0; s < nbeams; s++)
                for (int p = 0; p < dof; p++) {
                    double re = uniform() - 0.5, im = uniform() - 0.5;
                    weight[d][b][s][p] = steering[s][p] + (re + I * im);
                }

    double start = now();
    matched_filter(nchan, nblocks, ndop, nbeams, cube, steering, weight, statistic);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("statistic", statistic, nbeams * sizeof *statistic);
    free(cube); free(steering); free(weight); free(statistic);
    return 0;
}
