/* Loops that recur, with every kind of result, while the program disturbs their data now and then. It never looks at the
 * floating-point flags, so workers need not answer every call. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 30000, STEPS = 24 };

static void gather(int n, double *to, const double *from, const int *index) {
    for (int i = 0; i < n; i++)
        to[i] = 0.5 * from[index[i]] + from[i] / (2 + i % 3);
}

static void shift(int n, int *index, int by) {
    for (int i = 0; i < n; i++)
        index[i] = i + by < n ? i + by : i;
}

static void blend(int n, double *to, const double *from) {
    for (int i = n - 2; i > 0; i--)
        to[i] = (from[i - 1] + from[i + 1]) / 1.9;
}

static void roots(int n, double *to, const double *from) {
    for (int i = 0; i < n; i++)
        to[i] = sqrt(from[i]);
}

static void add_up(int n, const double *x) {
    double forward = 0, mixed = 0, never = -0.0;
    float backward = 1;
    long count = 0;
    for (int i = 0; i < n; i++) {
        forward += x[i] / 3, mixed += x[i] / (i % 2 ? 7 : -7), count += x[i] > 9;
        if (x[i] > 1e300)
            never += x[i];
    }
    for (int i = n - 1; i >= 0; i--)
        backward += (float)(x[i] / 3);
    printf("%a %a %a %a %ld\n", forward, mixed, never, backward, count);
}

/* Many candidates tie. */
static void choose(int n, const double *x) {
    double most = 0, least = 1e9, last = 0;
    int first_at = -1, last_at = -1;
    for (int i = 0; i < n; i++) {
        double rounded = (int)(x[i] / 4);
        if (rounded > most)
            most = rounded, first_at = i;
    }
    for (int i = n - 1; i >= 0; i--) {
        last = (int)(x[i] / 4);
        if (last <= least)
            least = last, last_at = i;
    }
    printf("%a %d %a %d %a\n", most, first_at, least, last_at, last);
}

int main(int argc, char **argv) {
    int n = N + argc, *index = malloc(n * sizeof *index);
    double *a = malloc(n * sizeof *a), *b = malloc(n * sizeof *b), *c = malloc(n * sizeof *c);
    for (int i = 0; i < n; i++)
        a[i] = i % 17 + 1.0 / (1 + i);
    for (int step = 0; step < STEPS; step++) {
        if (step % 6 == 0)
            shift(n, index, step % 12 ? 5000 : 1);
        if (step == 15)
            index[n / 2] = 3;
        if (step % 7 == 6)
            a[step * 997 % n] += 40;
        gather(n, b, a, index);
        blend(n, a, b);
        add_up(n, a), choose(n, b);
        if (step == 11)
            b[n - 5] = -1;
        errno = 0, roots(n, c, b);
        printf("%d\n", errno);
    }
    printf("%a\n", c[n / 3]), (void)argv;
}
