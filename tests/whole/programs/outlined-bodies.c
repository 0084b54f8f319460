// expect: parallel. Each long body serves as its own original, in the calls that the inspector declines.
#include <math.h>
#include <stdio.h>

enum { N = 20 };
typedef double plane[N][N];
typedef struct {
    double scale, shift;
} weights;

static plane pool[3 * N];
static double row[N], last;
static int i;

static void show(const char *what, double value) {
    double sum = 0;
    for (int k = 0; k < 3 * N; k++)
        for (int j = 0; j < N; j++)
            for (int m = 0; m < N; m++)
                sum += pool[k][j][m] * (1 + (k + j + m) % 7);
    printf("%s %a %a\n", what, sum, value);
}

static void fill(void) {
    for (int k = 0; k < 3 * N * N * N; k++)
        pool[k / N / N][k / N % N][k % N] = k % 17 * 0.25;
}

/* With a static counter, static and local scratch, a record, a reduction, and values that outlive the loop. */
static double sweep(int n, plane *to, plane *from, weights w) {
    double small[2] __attribute__((aligned(32)));
    register int k, count = 0;
    for (k = n - 1; k >= 0; k--) { // shared
        if (k == 3)
            continue;
        for (int j = 0; j < n; j++) {
            for (i = 0; i < n; i++)
                row[i] = from[k][j][i] * w.scale + w.shift;
            for (i = 1; i < n; i++) {
                small[0] = row[i - 1], small[1] = row[i];
                to[k][j][i] = small[0] * 0.5 + small[1] / 3;
                count += to[k][j][i] > 1;
            }
        }
    }
    return k + count;
}

/* The path behind the flag carries a value from pass to pass, and changes the bound. */
static double flagged(int n, plane *to, int verbose) {
    double t = 5;
    int m = n;
    for (int k = 0; k < n; k++) { // shared
        if (verbose)
            fflush(stdout), printf("%g %d\n", t, getchar());
        t = k * 0.5;
        for (int j = 0; j < m; j++)
#pragma GCC unroll 2
            for (int l = 0; l < m; l++)
                to[k][j][l] = to[k][j][l] / 3 + t * (j - l);
    }
    return t;
}

/* One call stores to the bound, which C reads again in each pass. */
static void bounded(const int *n, int *marks, int m, plane *to) {
    for (int k = 0; k < *n; k++) { // shared
        marks[k] = 4;
        for (int j = 0; j < m; j++)
            for (int l = 0; l < m; l++)
                to[k][j][l] = to[k][j][l] / 7 + j * 0.5 - l;
    }
}

/* `next` is based on `first`, which two restricted arguments would deny. */
static void based(int n, plane *all) {
    plane *restrict first = all;
    plane *next = first + (n < N);
    for (int k = 0; k < n; k++) // shared
        for (int j = 0; j < n; j++)
            for (int l = 1; l < n; l++)
                first[k][j][l] = 1 + k, last = next[k][j][l] = first[k][j][l - 1] / 3 + next[k][j][l];
}

/* Where `lengths` is `marks`, a pass reads more of `kept` than it has written. */
static void lengthened(int n, const int *lengths, int *marks, plane *to) {
    double kept[N];
    for (int l = 0; l < N; l++)
        kept[l] = 1000 + l;
    for (int k = 0; k < n; k++) {
        double sum = 0;
        for (int l = 0; l < lengths[k]; l++)
            kept[l] = k + l;
        marks[k] = N;
        for (int l = 0; l < lengths[k]; l++)
            sum += kept[l];
        for (int j = 0; j < n; j++)
            for (int l = 0; l < n; l++)
                to[k][j][l] = to[k][j][l] / 7 + j * 0.5 - l + sum;
    }
}

/* The compiler makes a division of this power. */
static void raised(int n, double exponent, plane *to) {
    for (int k = 0; k < n; k++) // shared
        for (int j = 0; j < n; j++)
            for (int l = 0; l < n; l++)
                to[k][j][l] = pow(k * 0.37 + j * 1.13 + l * 0.0171 + 1, exponent);
}

static void qualified(int n, plane *to) {
    const int fixed = n;
    for (int k = 0; k < n; k++) // shared
        for (int j = 0; j < n; j++)
            for (int l = 0; l < n; l++)
                to[k][j][l] = to[k][j][l] / 7 + j * 0.5 - l + _Generic(&fixed, const int *: 1, default: 2);
}

int main(int argc, char **argv) {
    int n = N + 1 - argc, marks[N] = {0, n};
    (void)argv;
    fill(), show("apart", sweep(n, pool, pool + N, (weights){0.5, 1}));
    fill(), show("overlapping", sweep(n, pool + 1, pool, (weights){2, -1}));
    show("empty", sweep(0, pool, pool, (weights){0, 0}));
    for (int verbose = 0; verbose < 2; verbose++)
        show("flagged", flagged(n, pool, verbose));
    bounded(&marks[1], marks, n, pool), show("shortened", marks[3] + marks[4]);
    bounded(&n, marks, n, pool), show("bounded", marks[N - 1]);
    based(n, pool), show("same", last);
    based(n - 1, pool), show("shifted", last);
    int lengths[N] = {1, 2, 3};
    lengthened(n, lengths, lengths, pool), show("lengthened", lengths[0]);
    qualified(n, pool), show("qualified", 0);
    raised(n, -1, pool);
    unsigned long hash = 0;
    for (unsigned k = 0; k < N * sizeof *pool; k++)
        hash = hash * 31 + ((unsigned char *)pool)[k];
    printf("%lx\n", hash);
    return 0;
}
