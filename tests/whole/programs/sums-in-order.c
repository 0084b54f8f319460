// expect: parallel
// Floating sums of each spelling, on data that tests their order, in each direction of rounding.
#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define PAIR(x, y) __builtin_complex((double)(x), (double)(y))

enum { KINDS = 9 };
struct totals { int n; double mass, moment[2]; };

static double drawn(int kind, long k) {
    unsigned long bits = (unsigned long)(k + 1) * 0x9e3779b97f4a7c15u;
    double r = (double)((bits ^ bits >> 31) % 1000003) / 1000003;
    switch (kind) {
    case 0: return r * r;
    case 1: return r - 0.5;
    case 2: return (k % 2 ? -1 : 1) * (1 + r / 1024);
    case 3: return k ? floor(r * 8) / 4 : 0x1p53;      /* ties */
    case 4: return k % 3 ? -0.0 : k > 30000 ? -r : -0.0;
    case 5: return r * 0x1p-1060;
    case 6: return k == 20011 ? NAN : r;
    case 7: return r * 0x1p1011;                       /* it overflows */
    default: return ldexp(r, (int)(k / 97 % 120) - 60);
    }
}

static void show(const char *what, double complex value) {
    printf("%s %a %a flags %x\n", what, creal(value), cimag(value), fetestexcept(FE_ALL_EXCEPT));
    feclearexcept(FE_ALL_EXCEPT);
}

static double grid(int n, const double *a, double *out) {
    double sum = -0.0;
    for (int y = 0; y < n; y++) // shared
        for (int x = 0; x < n; x++) {
            out[y * n + x] = a[y * n + x];
            sum += a[y * n + x];
        }
    return sum;
}

static double complex several(int n, const double *a) {
    double up = 1, down = 0x1p40;
    for (int k = n - 2; k >= 0; k--) { // shared
        up = a[k] + up;
        down = down - a[k] + a[k + 1];
        if (k % 3) down -= a[k];
    }
    return PAIR(up, down);
}

static double complex narrow(int n, const float *f, const double *a) {
    float plain = 0, wide = 0;
    for (int k = 0; k < n; k++) plain += f[k], wide += a[k]; // shared
    return PAIR(plain, wide);
}

static double complex of_pairs(int n, const double *a) {
    double complex sum = PAIR(0, -0.0);
    for (int k = 0; k < n - 1; k++) { // shared
        if (k > n / 2) sum -= PAIR(a[k], a[k + 1]);
        sum += a[k];
    }
    return sum;
}

static void through_pointers(const double *a, struct totals *all, double *alone) {
    for (int k = 0; k < all->n; k++) { // shared
        all->mass += a[k];
        all->moment[1] += -a[k];
        if (alone) *alone += k;
    }
}

static double rows(int n, const int *first, const double *a) {
    double sum = 0;
    for (int row = 0; row < n; row++) // shared
        for (int k = first[row]; k < first[row + 1]; k++) sum += a[k];
    return sum;
}

static double triangle(int n, const double *a) {
    double sum = 0;
    for (int i = 0; i < n; i += 8) // shared
        for (int j = i; j < (i + 8 < n ? i + 8 : n); j++)
            for (int k = j + 1; k < n; k++) sum += a[j * n + k];
    return sum;
}

/* Its loop reads the sum if the caller says so. */
static void running(int n, const double *a, double *sum) {
    for (int k = 0; k < n; k++) *sum += a[k];
}

int main(int argc, char **argv) {
    static const int modes[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    int n = argc > 1 ? atoi(argv[1]) : 211, *first = malloc((n + 1) * sizeof *first);
    double *a = malloc(n * n * sizeof *a), *out = malloc(n * n * sizeof *out);
    float *f = malloc(n * n * sizeof *f);
    for (int row = 0; row <= n; row++) first[row] = row < n - 2 ? row : row == n ? n * n : row * (n - 2);
    for (int round = 0; round < 4 * KINDS; round++) {
        for (long k = 0; k < n * n; k++) f[k] = (float)(a[k] = drawn(round % KINDS, k));
        fesetround(modes[round / KINDS]);
        feclearexcept(FE_ALL_EXCEPT);
        struct totals all = {n * n, 3, {0, 0x1p30}};
        double alone = 0.1;
        show("grid", grid(n, a, out));
        show("several", several(n * n, a));
        show("narrow", narrow(n * n, f, a));
        show("complex", of_pairs(n * n, a));
        through_pointers(a, &all, round % 2 ? &alone : round % 4 ? &all.mass : NULL);
        show("pointers", PAIR(all.mass, all.moment[1]));
        show("alone", alone);
        show("rows", rows(n, first, a));
        show("triangle", triangle(n, a));
        running(n * n, out, round % 2 ? &alone : &out[n]);
        show("running", PAIR(alone, out[n]));
        fesetround(FE_TONEAREST);
    }
}
