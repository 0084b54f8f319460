// expect: parallel
// Extremes and their places, in each spelling, among ties, zeros of both signs and NaNs.
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static void show(const char *what, double value, long i, long j) {
    printf("%s %a at %ld %ld, invalid %d\n", what, value, i, j, !!fetestexcept(FE_INVALID));
    feclearexcept(FE_ALL_EXCEPT);
}

static void search(int n, const double *a, const float *f, const int *counts, double *out) {
    double most = -9, last = 9, forgets = -9, ignores = 9, quiet = -9, weight = 0;
    float narrow = 9;
    int row = -1, column = -1, count = -1;
    long place = -1;
    for (int y = 0; y < n; y++) // shared
        for (int x = 0; x < n; x++) {
            double value = a[y * n + x], other = y - x;
            out[y * n + x] = value;
            if (value > most) { row = y; most = value; column = x + 1; weight = other; }
        }
    show("first", most, row, column), show("weight", weight, 0, 0);
    for (int k = 0; k < n * n; k++) // shared
        if (last >= a[k]) last = a[k], place = k;
    show("last", last, place, 0);
    for (int k = 0; k < n * n; k++) forgets = MAX(forgets, a[k]); // shared
    show("forgets", forgets, 0, 0);
    for (int k = 0; k < n * n; k++) ignores = MIN(a[k], ignores); // shared
    show("ignores", ignores, 0, 0);
    for (int k = 0; k < n * n; k++) quiet = fmax(quiet, fabs(a[k])); // shared
    show("quiet", quiet, 0, 0);
    for (int k = n * n - 1; k >= 0; k--) // shared
        if (k % 5)
            if (f[k] < narrow) narrow = f[k], row = k;
    show("narrow", narrow, row, 0);
    for (int y = 0; y < n; y++) // shared
        for (int x = 0; x < counts[y]; x++)
            if (counts[x] > count) count = counts[x], row = y, column = x;
    show("count", count, row, column);
    /* Each new record is seen. */
    most = -9;
    for (int k = 0; k < n * n; k++) {
        int is_record = 0;
        if (a[k] > most) most = a[k], is_record = 1;
        out[k] = is_record;
    }
    for (int k = count = 0; k < n * n; k++) count += (int)out[k];
    show("records", most, count, 0);
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 150, *counts = malloc(n * sizeof *counts);
    double *a = malloc(n * n * sizeof *a), *out = malloc(n * n * sizeof *out);
    float *f = malloc(n * n * sizeof *f);
    for (int kind = 0; kind < 8; kind++) {
        for (int k = 0; k < n * n; k++) {
            unsigned drawn = (unsigned)(k + kind) * 2654435761u >> 12;
            a[k] = kind % 4 == 0 ? drawn / 1e6 : kind % 4 == 1 ? drawn % 3 : kind % 4 == 2 ? (drawn % 2 ? 0.0 : -0.0) : 1 - k * 1e-5;
            if (kind >= 4 && (kind == 6 ? k != 77 : drawn % 4001 == 0)) a[k] = NAN;
            f[k] = (float)a[k], counts[k % n] = (int)(drawn % (unsigned)n);
        }
        search(n, a, f, counts, out);
    }
}
