// expect: parallel
// Updates at subscripts from data, and from callees, are logged and added in order.
#include "shared.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) abort();
    return memory;
}

static double forces(const struct atoms *all) {
    double energy = 0;
    for (int i = 0; i < all->count; i++) // shared
        for (int k = all->first[i]; k < all->first[i + 1]; k++) {
            int j = all->neighbour[k];
            double along = all->place[i] - all->place[j], pull = exp(-along * along);
            if (j < 0) { printf("no neighbour for %d\n", i); exit(1); }
            if (pull < 0.01) continue;
            energy += pull;
            all->force[i] += pull * along;
            all->force[j] = all->force[j] - pull * along;
        }
    return energy;
}

static void bins(int n, const double *place) {
    float narrow[7] = {0}, wide[7] = {0};
    double complex waves[7] = {0};
    unsigned char small[7] = {0};
    long counts[7] = {0};
    for (int i = 0; i < n; i++) { // shared
        double x = exp(sin(place[i])) + cos(place[i]);
        int bin = (int)(x * 1000 + 7000) % 7;
        narrow[bin] += (float)x, wide[bin] -= x, waves[bin] += __builtin_complex(x, place[i]);
        small[bin]++, counts[6 - bin] -= i;
    }
    for (int bin = 0; bin < 7; bin++)
        printf("%a %a %a %a %d %ld\n", narrow[bin], wide[bin], creal(waves[bin]), cimag(waves[bin]), small[bin], counts[bin]);
}

static double by_callees(const struct atoms *all) {
    double work = 1;
    for (int i = 0; i < all->count; i++) interact(all, i, (i * 7 + 1) % all->count, &work); // shared
    for (int i = 0; i < all->count; i++) {
        double own = 0;
        interact(all, i, i / 2, &own);
        work = work / 2 + own;
    }
    return work;
}

/* The rows of both tables come from one call of `calloc`. With `models` for `totals`, each search sees the last update. */
static void classify(int n, const double *place, int classes, double **models, double **totals) {
    for (int i = 0; i < n; i++) { // shared
        int best = 0;
        double least = HUGE_VAL;
        for (int c = 0; c < classes; c++)
            if (fabs(place[i] - models[c][0]) < least) least = fabs(place[i] - models[c][0]), best = c;
        totals[best][0] += place[i] / 1024;
    }
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 3000, pairs = 0;
    struct atoms all = {n, allocate(n + 1, sizeof(int)), allocate(99 * n, sizeof(int)), allocate(n, 8), allocate(n, 8)};
    for (int i = 0; i < n; all.first[++i] = pairs) {
        all.place[i] = 3 * sin(i * 1.7);
        for (int k = 0; k < (i == n / 2 ? 70 * n : i % 40); k++) all.neighbour[pairs++] = (i * 31 + k * 17) % n;
    }
    double *rows[32], *numbers = allocate(32, 8);
    for (int c = 0; c < 32; c++) rows[c] = numbers + c, numbers[c] = c % 16 * 0.4 - 3;
    for (int round = 0; round < 3; round++) {
        printf("%a\n", forces(&all));
        printf("%a\n", by_callees(&all));
        bins(n, all.place);
        classify(n, all.place, 16, rows, rows + round % 2 * 16);
        double check = 0;
        for (int i = 0; i < n; i++) check = check / 2 + all.force[i] + numbers[i % 32];
        printf("%a %a %ld\n", check, potential, interactions);
    }
    all.force = all.place;
    printf("%a\n", forces(&all));
}
