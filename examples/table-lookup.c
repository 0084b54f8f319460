// expect: parallel
/* In the manner of Monte Carlo transport: each step, every particle has a few collisions, reading
 * a large fixed table at its energy and a small table of weights that is retuned now and then.
 * Arguments: particles entries t */
#include "common.h"
#include <math.h>

enum { GROUP = 64, RETUNE = 8 }; /* table entries per weight, steps between retunings */

static void transport(int n, int m, int steps, const double *table, double *weight, double *energy,
                      double *dose) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) {
            double e = energy[i]; /* always in [0, 1) */
            int collisions = 2 + (int)(5.0 * e);
            for (int c = 0; c < collisions; c++) {
                int k = (int)(e * (m - 1));
                double sigma = table[k] + (e * (m - 1) - k) * (table[k + 1] - table[k]);
                dose[i] += weight[k / GROUP] * sigma;
                e = 3.7 * e + sigma;
                e -= floor(e);
            }
            energy[i] = e;
        }
        if (t % RETUNE == 0) /* only a sample of the weights changes */
            for (int g = t / RETUNE % 16; g <= m / GROUP; g += 16)
                weight[g] = 0.9 * weight[g] + 0.1 * (0.5 + energy[g % n]);
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 301;
    int m = argc > 2 ? atoi(argv[2]) : 4099;
    int steps = argc > 3 ? atoi(argv[3]) : 19;
    assert(n > 0 && m > 1);
    int groups = m / GROUP + 1;
    double *table = zeros(m * sizeof *table), *weight = zeros(groups * sizeof *weight);
    double *energy = zeros(n * sizeof *energy), *dose = zeros(n * sizeof *dose);
    for (int k = 0; k < m; k++)
        table[k] = 0.1 + uniform();
    for (int g = 0; g < groups; g++)
        weight[g] = 0.5 + uniform();
    for (int i = 0; i < n; i++)
        energy[i] = uniform();

    double start = now();
    transport(n, m, steps, table, weight, energy, dose);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("energy", energy, n * sizeof *energy);
    report("dose", dose, n * sizeof *dose);
    report("weight", weight, groups * sizeof *weight);
    free(table); free(weight); free(energy); free(dose);
    return 0;
}
