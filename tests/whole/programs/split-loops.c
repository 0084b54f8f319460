// expect: parallel
// Some statements of each loop must keep their order. The unmarked loops must not be split as their neighbours are.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 30011 };
static double x[N], y[N], z[N + 1], found[N];
static unsigned long state = 7;

static double slow(double v) { return sin(v) * exp(-v * v) + cos(3 * v) + atan(v); }
static double uniform(void) { return (double)((state = state * 6364136223846793005UL + 1) >> 11) / 0x1p53; }

static void show(const char *name, double more) {
    double sum = 0;
    for (int i = 0; i < N; i++) sum = 0.999 * sum + x[i] + 2 * y[i] + 3 * z[i];
    printf("%s %a %a\n", name, sum, more);
}

static void draws(int n) {
    long hits = 0;
    for (int i = 0; i < n; i++) { // shared
        const double u = drand48();
        register int k = rand() % 3;
        double both[2] = {uniform(), u};
        if (slow(both[0]) + slow(both[1] + k) < 1.5) continue;
        hits++;
    }
    show("draws", (double)hits + drand48() + uniform());
}

static void steps(int n) {
    double t = 0.1, mean = 0, v = 0;
    int i;
    for (i = n - 1; i >= 0; i -= 2) { // shared
        v = slow(t) + slow(t * i);
        mean = 0.9 * mean + v * t;
        t += 1e-4;
    }
    show("steps", t + mean + v + i);
    for (i = 0; i < n; i++, t *= 1.00001) y[i] = slow(t); // shared
    show("head", t + i);
    for (i = 0; i < n; i++) { // shared
        mean += slow(t) * slow(-t);
        t -= 1e-5;
    }
    for (i = 0; i < n / 100; i++) { // shared
        double walk = drand48();
        for (int k = 0; k < 100; k++) walk = slow(walk);
        walk += v;
        v = walk / 2;
    }
    show("sums", t + mean + v);
}

static void lists(int n, double *out) {
    int count = 0;
    for (int i = 0; i < n; i++) { // shared
        double v = slow(y[i]);
        if (v > 0.7) out[count++] = v;
    }
    show("lists", count + out[count / 2]);
    for (int i = 0; i < n; i++) { // shared
        x[i] = slow(y[i] + i);
        z[i + 1] = z[i] / 2 + x[i];
    }
    show("after", 0);
    for (int i = 1; i < n; i++) { // shared
        x[i] = x[i - 1] / 2 + 1e-3 * i;
        y[i] = slow(x[i - 1]) + z[i + 1];
        z[i] = z[i - 1] / 2 + 1;
    }
    show("before", 0);
    for (int i = 0; i < 40; i++) { // shared
        double v = i;
        for (int k = 0; k < n / 100; k++) v = slow(v + k);
        printf("%a %d\n", v, rand() % 10);
    }
}

static void cycles(int n, double *in, double *out) {
    double t = 0.3, unset = 5;
    for (int i = 0; i < n; i++) {
        double v = slow(t);
        t = t / 2 + v;
    }
    for (int i = 1; i < n; i++) {
        y[i] = slow(z[i - 1]);
        z[i] = z[i - 1] / 2 + y[i];
    }
    for (int i = 0; i < n - 1; i++) {
        x[i] = slow(in[i]);
        out[i] = t = t / 2 + x[i];
    }
    for (int i = 0; i < n; i++) {
        double pair[2], *own = pair + (rand() & 1);
        pair[0] = slow(i), pair[1] = slow(-i);
        y[i] += *own;
    }
    for (int i = 0; i < n; i++) {
        x[i] += slow(i);
        if (n < 0) unset = x[i] + slow(x[i]);
        if (n < 0) t = t / 2 + unset;
        z[i + 1] += z[i] / 4 + x[i];
    }
    for (int i = 0; i < n; i++) {
        y[i] += slow(t);
        double t = drand48();
        z[i] += slow(t);
    }
    for (int i = 0; i < n; i++) {
        const double two = 2, third = two / 6, r = drand48();
        t = t / two + r * third;
        x[i] += pow(t, two) + tgamma(third) + slow(t);
    }
    show("cycles", t + unset);
}

int main(int argc, char **argv) {
    (void)argv;
    int n = N + 1 - argc;
    draws(n), steps(n), lists(n, found), cycles(n, z, z + 1);
    draws(n / 1000), steps(3);
    for (int i = 0; i < n; i++) {
        x[i] = slow(drand48());
        y[i] = slow(x[i]);
        printf("%d\n", i);
        if (y[i] > 0 && i > 20) exit(0);
    }
}
