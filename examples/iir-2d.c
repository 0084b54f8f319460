// expect: parallel
/* Two-dimensional recursive filter: a cascade of two second-order sections in direct form II,
 * each with quarter-plane feedback (a, c) and half-plane feed-forward taps (b, d).
 * Arguments: n m */
#include "common.h"

static void iir_2d(int n, int m, const float a[8], const float b[6], const float c[8],
                   const float d[6], float x[n][m], float v[n][m], float mid[n][m], float w[n][m],
                   float y[n][m]) {
#pragma scop
    for (int i = 2; i < n; i++)
        for (int j = 2; j < m - 2; j++) {
            v[i][j] = x[i][j] - a[0] * v[i][j - 1] - a[1] * v[i][j - 2]
                    - a[2] * v[i - 1][j] - a[3] * v[i - 1][j - 1] - a[4] * v[i - 1][j - 2]
                    - a[5] * v[i - 2][j] - a[6] * v[i - 2][j - 1] - a[7] * v[i - 2][j - 2];
            mid[i][j] = b[0] * v[i][j] + b[1] * v[i][j - 2] + b[2] * v[i - 1][j + 2]
                      + b[3] * v[i - 1][j] + b[4] * v[i - 1][j - 2] + b[5] * v[i - 2][j];
            w[i][j] = mid[i][j] - c[0] * w[i][j - 1] - c[1] * w[i][j - 2]
                    - c[2] * w[i - 1][j] - c[3] * w[i - 1][j - 1] - c[4] * w[i - 1][j - 2]
                    - c[5] * w[i - 2][j] - c[6] * w[i - 2][j - 1] - c[7] * w[i - 2][j - 2];
            y[i][j] = d[0] * w[i][j] + d[1] * w[i][j - 2] + d[2] * w[i - 1][j + 2]
                    + d[3] * w[i - 1][j] + d[4] * w[i - 1][j - 2] + d[5] * w[i - 2][j];
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 45;
    int m = argc > 2 ? atoi(argv[2]) : 51;
    assert(n > 0 && m > 0);
    /* Stable, since the magnitudes of each section's feedback taps add up to less than one. */
    const float a[8] = {-0.31f, 0.07f, -0.28f, 0.11f, -0.03f, 0.06f, -0.04f, 0.02f};
    const float c[8] = {-0.22f, 0.12f, -0.26f, -0.09f, 0.05f, 0.13f, 0.03f, -0.04f};
    const float b[6] = {0.21f, 0.08f, 0.06f, 0.17f, 0.05f, 0.09f};
    const float d[6] = {0.34f, -0.07f, 0.11f, 0.27f, 0.12f, -0.05f};
    size_t bytes = sizeof(float[n][m]);
    float (*x)[m] = zeros(bytes), (*v)[m] = zeros(bytes), (*mid)[m] = zeros(bytes);
    float (*w)[m] = zeros(bytes), (*y)[m] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            x[i][j] = (i / 9 + j / 14) % 2 + uniform();

    double start = now();
    iir_2d(n, m, a, b, c, d, x, v, mid, w, y);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("y", y, bytes);
    free(x); free(v); free(mid); free(w); free(y);
    return 0;
}
