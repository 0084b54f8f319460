/* Adds up 100,000 doubles many times over. For each kind of data it prints a name, the sum, and the least seconds. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { COUNT = 100000, ROUNDS = 40, CALLS = 25 };

static const char *const kinds[] = {"squares", "positive", "both signs", "pairs that cancel", "ties", "mostly zeros", "100 binades",
                                    "ever larger", "at a binade's edge", "subnormal", "an infinity", "a NaN"};

static double draw(int kind, int k, double before) {
    double unit = drand48();
    switch (kind) {
    case 2: return unit - 0.5;
    case 3: return k % 2 ? -before : unit;
    case 4: return k ? floor(8 * unit) + 0.5 : 0x1p52;
    case 5: return unit < 0.05 ? unit : 0;
    case 6: return ldexp(unit - 0.5, (int)(100 * drand48()));
    case 7: return k ? before * 1.01 * (before < 1e300) + 1e-300 : 1e-300;
    case 8: return k ? (k % 2 ? 1e-9 : -1e-9) : 1;
    case 9: return unit * DBL_MIN / COUNT;
    case 10: return k == 10 ? INFINITY : unit;
    case 11: return k == 10 ? NAN : unit;
    default: return unit;
    }
}

__attribute__((noinline)) static double add_squares(const double *x, int count) {
    double sum = 0;
    for (int k = 0; k < count; k++) sum += x[k] * x[k];
    return sum;
}

__attribute__((noinline)) static double add_multiples(const double *x, int count, double factor) {
    double sum = 0;
    for (int k = 0; k < count; k++) sum += factor * x[k];
    return sum;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + 1e-9 * now.tv_nsec;
}

int main(int argc, char **argv) {
    int kind = atoi(argv[1]);
    if (kind >= (int)(sizeof kinds / sizeof *kinds)) return 0;
    double *x = malloc(COUNT * sizeof *x), least = INFINITY, sum = 0;
    for (int k = 0; k < COUNT; k++) x[k] = draw(kind, k, k ? x[k - 1] : 0);
    for (int round = 0; round < ROUNDS; round++) {
        double started = seconds();
        for (int call = 0; call < CALLS; call++) {
            __asm__ volatile("" ::: "memory");
            sum = kind ? add_multiples(x, COUNT, argc - 1) : add_squares(x, COUNT);
            __asm__ volatile("" ::"g"(sum));
        }
        /* The first half lets the runtime settle on a way. */
        least = round < ROUNDS / 2 ? least : fmin(least, seconds() - started);
    }
    printf("%s | %a | %g\n", kinds[kind], sum, least);
}
