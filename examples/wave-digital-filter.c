// expect: parallel
/* Wave digital model of a nonuniform transmission line over time and position: a three-port
 * parallel adaptor and shunt capacitor per junction, each section's delay lumped in its return.
 * Arguments: samples junctions */
#include "common.h"
#include <math.h>

/* gl and gr are the adaptor coefficients of the left and right ports; all three add up to 2. */
static void transmission_line(int nt, int nx, const float *source, const float *gl, const float *gr,
                              float forward[nt][nx], float backward[nt][nx], float stored[nt][nx],
                              float voltage[nt][nx]) {
    const float load_reflection = 0.3f;
#pragma scop
    for (int t = 1; t < nt; t++) {
        forward[t][0] = source[t];
        for (int x = 1; x < nx - 1; x++) {
            voltage[t][x] = gl[x] * forward[t][x - 1] + gr[x] * backward[t - 1][x + 1]
                          + (2.0f - gl[x] - gr[x]) * stored[t - 1][x];
            forward[t][x] = voltage[t][x] - backward[t - 1][x + 1];
            backward[t][x] = voltage[t][x] - forward[t][x - 1];
            stored[t][x] = voltage[t][x] - stored[t - 1][x];
        }
        backward[t][nx - 1] = load_reflection * forward[t][nx - 2];
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int nt = argc > 1 ? atoi(argv[1]) : 55;
    int nx = argc > 2 ? atoi(argv[2]) : 43;
    assert(nt > 0 && nx > 1);
    size_t bytes = sizeof(float[nt][nx]);
    float (*forward)[nx] = zeros(bytes), (*backward)[nx] = zeros(bytes);
    float (*stored)[nx] = zeros(bytes), (*voltage)[nx] = zeros(bytes);
    float *gl = zeros(nx * sizeof *gl), *gr = zeros(nx * sizeof *gr);
    float *source = zeros(nt * sizeof *source);
    double left = 1.0; /* port conductances */
    for (int x = 0; x < nx; x++) {
        double right = 0.8 + 0.4 * uniform();
        double shunt = 0.1 + 0.2 * uniform();
        gl[x] = 2.0 * left / (left + right + shunt);
        gr[x] = 2.0 * right / (left + right + shunt);
        left = right;
        backward[0][x] = uniform() - 0.5; /* the line starts out charged */
        stored[0][x] = uniform() - 0.5;
    }
    for (int t = 0; t < nt; t++)
        source[t] = sin(0.07 * t) + 0.2 * uniform();

    double start = now();
    transmission_line(nt, nx, source, gl, gr, forward, backward, stored, voltage);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("voltage", voltage, bytes);
    free(forward); free(backward); free(stored); free(voltage); free(gl); free(gr); free(source);
    return 0;
}
