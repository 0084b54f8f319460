/* expect: threads in every region. Wraps, clamps, padding and tables of offsets, at sizes around those of vectors. */
#include "common.h"

typedef struct { int width, height; float *pixel; } plane;

static const int across[4] = {1, 0, -1, 0}, down[4] = {0, 1, 0, -1};

static void stream(int n, int m, const char *wall, const double *from, double *to) {
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < m; x++)
            for (int q = 0; q < 4; q++) {
                int cell = y * m + x, near = (y + down[q] + n) % n * m + (x + across[q] + m) % m;
                to[4 * cell + q] = wall[near] ? from[4 * cell + (q ^ 2)] : 0.5 * from[4 * near + q];
            }
#pragma endscop
}

static void diffuse(int n, int m, const double *from, double *to) {
#pragma scop
    for (int y = 0; y < n; y++)
        for (int x = 0; x < m; x++) {
            int here = y * m + x, west = x == 0 ? here : here - 1, south = here + (y == n - 1 ? 0 : m);
            to[here] = 0.5 * from[west] + 0.25 * from[south];
        }
#pragma endscop
}

static void convolve(int n, int m, int gap, const double *weight, const double *in, double *out) {
#pragma scop
    for (int o = 0; o < n; o++)
        for (int x = 0; x < m; x++)
            for (int c = 0; c < n; c++)
                for (int k = 0; k < 3; k++) {
                    int at = x + (k - 1) * gap;
                    if (at >= 0 && at < m) out[o * m + x] += weight[(o * n + c) * 3 + k] * in[c * m + at];
                }
#pragma endscop
}

/* Loops that make no pass, or far fewer than one of their bounds says. */
static void short_windows(int n, int taps, int none, const double *weight, const double *in, double *out) {
#pragma scop
    for (int x = 0; x < n; x++) {
        double sum = 0;
        for (int c = 0; c < taps && c <= x; c++) {
            for (int k = 0; k < none; k++) sum += (in[x] * weight[k] + in[x]) * in[x + k];
            if (weight[c] > 0) sum += in[x] * in[x - c];
        }
        for (int q = -1; q < 2u; q++) sum += in[x + across[q + 1]];
        out[x] = sum;
    }
#pragma endscop
}

static void ragged(const double *in, double *out) {
    static const int lengths[] = {3, 1, 4};
#pragma scop
    for (int k = 0; k < 3; k++)
        for (int i = 0; i < lengths[k]; i++) out[400 * k + i] = in[i];
#pragma endscop
}

static void halve(plane *to, const plane *from) {
    for (int y = 0; y < from->height; y++)
        for (int x = 0; x < from->width; x++) to->pixel[y * from->width + x] = 0.5f * from->pixel[y * from->width + x] + x;
}

/* The planes have their own sizes, and the last call's kernel must see the counter that the first left. */
static void each_plane(int count, signed char wrapped, plane *planes, plane *spare) {
    int c;
#pragma scop
    for (c = 0; c < count; c++) {
        halve(spare, &planes[c]);
        halve(&planes[c], spare);
    }
    for (c = 0; c < spare->width; c++) spare->pixel[c] += 1;
    c = c % count;
    halve(&planes[c], spare);
    c = 0;
    for (int k = 0; k < spare->width; k++) planes[(unsigned char)wrapped].pixel[k] += k;
#pragma endscop
}

int main(void) {
    static const int sizes[][2] = {{1, 1}, {2, 7}, {5, 8}, {9, 9}, {6, 41}, {13, 70}};
    for (int s = 0; s < 6; s++) {
        int n = sizes[s][0], m = sizes[s][1];
        double *a = drawn(4 * n * m), *b = drawn(4 * n * m), *weight = drawn(3 * n * n);
        char wall[n * m];
        for (int k = 0; k < n * m; k++) wall[k] = draw() > 0.45;
        stream(n, m, wall, a, b), diffuse(n, m, b, a), convolve(n, m, 1 + s % 3, weight, a, b);
        short_windows(n * m, 2147483647, 0, drawn(n * m), b, a), ragged(drawn(4), weight = drawn(1200));
        show("ragged", weight, 1200 * sizeof *weight), show("a", a, 4 * n * m * sizeof *a), show("b", b, 4 * n * m * sizeof *b);

        float pixels[4][n * m];
        for (int k = 0; k < 4 * n * m; k++) pixels[k % 4][k / 4] = draw();
        plane planes[201] = {{m, n, pixels[0]}, {n, m, pixels[1]}, {m, n, pixels[2]}, [200] = {m, n, pixels[1]}}, spare = {m, n, pixels[3]};
        each_plane(3, -56, planes, &spare), show("planes", pixels, sizeof pixels);
    }
}
