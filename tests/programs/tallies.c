// expect: parallel in every region
#include "common.h"

enum { N = 50021, BINS = 37 };
static unsigned char levels[256];
static long sums[BINS], pairs[5][7];
static unsigned flags[BINS];

static void image(int rows, int columns, const unsigned char pixel[rows][columns]) {
#pragma scop
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++) levels[pixel[i][j]]++; /* wraps */
#pragma endscop
}

static void several(int n, const int *bin, const double *x) {
#pragma scop
    for (int i = n - 1; i >= 0; i--) {
        sums[bin[i]] -= i;
        sums[bin[n - 1 - i]] = 3 + sums[bin[n - 1 - i]];
        if (x[i] > 0.49) flags[bin[i]] |= 1u << i % 32;
        pairs[bin[i] % 5][(int)(7 * (x[i] + 0.5))] += 2;
    }
#pragma endscop
}

/* The number of bins is known only from the subscripts: few in one call, many in the next. */
static void counted(int n, const int *bin, int *count) {
#pragma scop
    for (int i = 0; i < n; i++) count[bin[i]] += 2;
#pragma endscop
}

static void particles(int n, int m, const double *table, double *energy) {
#pragma scop
    for (int t = 0; t < 3; t++)
        for (int i = 0; i < n; i++) {
            int k = (int)((energy[i] + 0.5) * m);
            sums[k * BINS / m]++;
            energy[i] = 0.5 * (energy[i] + table[k]);
        }
#pragma endscop
}

int main(void) {
    static int bin[N], count[9000];
    double *x = drawn(N);
    image(300, 700, drawn(300 * 700 / 8));
    for (int i = 0; i < N; i++) bin[i] = (int)((draw() + 0.5) * BINS);
    several(N, bin, x);
    counted(N, bin, count + 11);
    for (int i = 0; i < N; i++) bin[i] = (int)(draw() * 8000);
    counted(N, bin, count + 4500);
    counted(0, bin, count);
    particles(N, 1000, drawn(1000), x);
    show("levels", levels, sizeof levels);
    show("sums", sums, sizeof sums);
    show("pairs", pairs, sizeof pairs);
    show("flags", flags, sizeof flags);
    show("count", count, sizeof count);
    show("energy", x, N * sizeof *x);
    return 0;
}
