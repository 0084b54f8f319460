// expect: parallel
// What must keep its order stands within inner loops and conditions. The unmarked loops must not be split so.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 601 };
typedef struct {
    double energy, virial;
    int is_close;
} tally;
static double x[N][3], f[N][3], matrix[40][40];
static int partners[N * N], starts[N];

static double slow(double v) { return sin(v) * exp(-v * v) + cos(3 * v) + atan(v); }

static double distance(int i, int j, double *d) {
    for (int k = 0; k < 3; k++) d[k] = x[i][k] - x[j][k] - round(x[i][k] - x[j][k]);
    return sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
}

static tally both(tally a, tally b) { return (tally){a.energy + b.energy, a.virial + b.virial, a.is_close || b.is_close}; }

static void assemble(int first, double local[8][8]) {
    for (int a = 0; a < 8; a++)
        for (int b = 0; b < 8; b++) matrix[first + a][first + b] = 0.99 * matrix[first + a][first + b] + local[a][b];
}

static void show(const char *name, double more) {
    double sum = 0;
    for (int i = 0; i < N; i++) sum = 0.999 * sum + f[i][0] + 2 * f[i][2] + partners[7 * i] + starts[i] + matrix[i % 40][i % 37];
    printf("%s %a %a\n", name, sum, more);
}

static void pairs(int n) {
    tally total = {0, 0, 0};
    int j = -1, count = 0;
    for (int i = 0; i < n; i++) { // shared
        double *own = f[i], d[3];
        for (j = i + 1; j < n; j++) {
            const double r = distance(i, j, d), pull = slow(r);
            if (r > 0.3) continue;
            total = both(total, (tally){pull, pull * r, r < 0.01});
            for (int k = 0; k < 3; k++) own[k] += pull * d[k], f[j][k] -= pull * d[k];
        }
    }
    show("forces", total.energy + total.virial + total.is_close + j);
    for (int i = 0; i < n; i++) { // shared
        double d[3];
        starts[i] = count;
        for (int k = 0; k < n; k++)
            if (slow(distance(i, k, d)) > 1.2) partners[count++] = k;
            else if (k == i + 1) printf("%d %a\n", i, d[0]);
    }
    show("lists", count);
    for (int e = 0; e < n; e++) { // shared
        double local[8][8], scale = drand48();
        for (int a = 0; a < 8; a++)
            for (int b = 0; b < 8; b++) local[a][b] = slow(x[e][0] * a + b) * scale;
        assemble(partners[e] % 32, local);
    }
    show("elements", drand48());
}

static void cycles(int n) {
    double mean = 0, part;
    for (int i = 0; i < n; i++) {
        double own = slow(i);
        for (int j = 0; j < 30; j++) {
            double v = slow(x[j][0] + i);
            own = own / 2 + v + mean;
            mean = mean / 2 + own / 4;
        }
    }
    for (int i = 0; i < n; i++) {
        part = slow(i);
        for (int j = 0; j < 30; j++) {
            double v = slow(x[j][1] + i);
            part = part / 2 + v + mean;
        }
        mean = part / 4;
    }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 30; j++) {
            f[i][0] = slow(f[i][0] + j);
            mean = mean / 2 + f[i][0];
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 30; j++) {
            double v = slow(x[j][2] + i);
            if ((mean = mean / 2 + v) > 2) break;
        }
    show("cycles", mean);
}

static void heads_and_scopes(int n) {
    double mean = 0, other = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 3; j++, mean = 0.999 * mean + 1) f[i][j] = slow(x[i][j] + 1) * slow(x[i][j] - 1);
    for (int i = 0; i < n; i++) {
        double v;
        for (int j = 0; j < 3; j++, mean = 0.999 * mean + v) v = slow(x[i][j] + 2) * slow(x[i][j] - 2);
    }
    for (int i = 0; i < n; i++) { // shared
        const double v = slow(x[i][0]) * slow(x[i][1]);
        if (v > 1) {
            f[i][2] = slow(v);
            mean = 0.999 * mean + v;
            const double v = mean;
            other = 0.999 * other + v;
        }
    }
    show("heads", mean + other);
}

int main(int argc, char **argv) {
    (void)argv;
    for (int i = 0; i < 3 * N; i++) x[i / 3][i % 3] = drand48();
    pairs(N + 1 - argc), cycles(N + 1 - argc), heads_and_scopes(N + 1 - argc), pairs(12);
}
