// expect: parallel
/* Harris corner response of an n by m image: Sobel gradients, their three products, a 5 by 5
 * Gaussian window over each, and det - 0.04 trace^2 of the resulting structure tensor.
 * Arguments: n m */
#include "common.h"

static void SobelX(int n, int m, float out[n][m], float in[n][m]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            out[i][j] = (in[i - 1][j + 1] + 2 * in[i][j + 1] + in[i + 1][j + 1]
                       - in[i - 1][j - 1] - 2 * in[i][j - 1] - in[i + 1][j - 1]) / 8;
}

static void SobelY(int n, int m, float out[n][m], float in[n][m]) {
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            out[i][j] = (in[i + 1][j - 1] + 2 * in[i + 1][j] + in[i + 1][j + 1]
                       - in[i - 1][j - 1] - 2 * in[i - 1][j] - in[i - 1][j + 1]) / 8;
}

static void Multiply(int n, int m, float out[n][m], float a[n][m], float b[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            out[i][j] = a[i][j] * b[i][j];
}

static void Gauss(int n, int m, float out[n][m], float in[n][m]) {
    static const float binomial[5] = {1, 4, 6, 4, 1};
    for (int i = 2; i < n - 2; i++)
        for (int j = 2; j < m - 2; j++) {
            float sum = 0;
            for (int di = -2; di <= 2; di++)
                for (int dj = -2; dj <= 2; dj++)
                    sum += binomial[di + 2] * binomial[dj + 2] * in[i + di][j + dj];
            out[i][j] = sum / 256;
        }
}

static void Coarsity(int n, int m, float out[n][m], float xx[n][m], float yy[n][m], float xy[n][m]) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float det = xx[i][j] * yy[i][j] - xy[i][j] * xy[i][j], trace = xx[i][j] + yy[i][j];
            out[i][j] = det - 0.04f * trace * trace;
        }
}

static void harris(int n, int m, float out[n][m], float in[n][m], float Gx[n][m], float Gy[n][m],
                   float Ixx[n][m], float Iyy[n][m], float Ixy[n][m],
                   float Sxx[n][m], float Syy[n][m], float Sxy[n][m]) {
#pragma scop
    SobelX(n, m, Gx, in);
    SobelY(n, m, Gy, in);
    Multiply(n, m, Ixx, Gx, Gx);
    Multiply(n, m, Iyy, Gy, Gy);
    Multiply(n, m, Ixy, Gx, Gy);
    Gauss(n, m, Sxx, Ixx);
    Gauss(n, m, Syy, Iyy);
    Gauss(n, m, Sxy, Ixy);
    Coarsity(n, m, out, Sxx, Syy, Sxy);
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 45;
    int m = argc > 2 ? atoi(argv[2]) : 57;
    assert(n > 0 && m > 0);
    size_t bytes = sizeof(float[n][m]);
    float (*in)[m] = zeros(bytes), (*out)[m] = zeros(bytes);
    float (*Gx)[m] = zeros(bytes), (*Gy)[m] = zeros(bytes);
    float (*Ixx)[m] = zeros(bytes), (*Iyy)[m] = zeros(bytes), (*Ixy)[m] = zeros(bytes);
    float (*Sxx)[m] = zeros(bytes), (*Syy)[m] = zeros(bytes), (*Sxy)[m] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) /* a noisy chequerboard */
            in[i][j] = 150 * ((i / 11 + j / 17) % 2) + 40 * uniform();

    double start = now();
    harris(n, m, out, in, Gx, Gy, Ixx, Iyy, Ixy, Sxx, Syy, Sxy);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("out", out, bytes);
    free(in); free(out); free(Gx); free(Gy);
    free(Ixx); free(Iyy); free(Ixy); free(Sxx); free(Syy); free(Sxy);
    return 0;
}
