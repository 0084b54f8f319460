// expect: parallel
// The first stretch of passes that may add to a sum owns it. The mesh is periodic, and is rewired now and then.
#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { double place, force; float heat; int hits; } node;

static double pull(int edges, const int *from, const int *to, node *nodes) {
    double energy = 0;
    for (int e = 0; e < edges; e++) { // on ranks
        double along = nodes[to[e]].place - nodes[from[e]].place, f = along / (1 + along * along);
        nodes[from[e]].force += f, nodes[to[e]].force = nodes[to[e]].force - f + 1e-3 * along;
        nodes[to[e]].heat += f / 3, nodes[from[e]].hits -= e % 3;
        energy += f * along;
    }
    return energy;
}

static void multiply(int count, const int *row, const int *column, const double *x, double *y) {
    for (int k = count - 1; k >= 0; k--) // on ranks
        y[row[k]] += x[column[k]];
}

int pauses; /* It is never set, but no kernel can have such a path. */

static void deposit(double *cell, double amount) { *cell += amount; }

static void spread(int count, const int *at, const double *x, double *y, double complex *waves) {
    for (int k = 0; k < count; k++) // on ranks
        deposit(&y[at[k]], cbrt(x[at[k]] + k)), y[at[k] / 2 * 2] -= 1 / (x[at[k]] * x[at[k]] + 3);
    for (int k = 0; k < count; k++) { // on ranks
        if (pauses)
            getchar();
        waves[at[k]] += __builtin_complex(cbrt(x[at[k]]), 1.0 / (1 + k));
    }
}

int main(int argc, char **argv) {
    int n = 20000 + argc, edges = 3 * n, *from = malloc(edges * sizeof *from), *to = malloc(edges * sizeof *to);
    pauses = argc > 5;
    node *nodes = calloc(n, sizeof *nodes);
    double *x = malloc(n * sizeof *x), *y = calloc(n, sizeof *y);
    double complex *waves = calloc(n, sizeof *waves);
    for (int i = 0; i < n; i++)
        x[i] = nodes[i].place = i % 13 + 1.0 / (1 + i);
    for (int e = 0; e < edges; e++)
        from[e] = e / 3, to[e] = (e / 3 + (e % 3 ? 100 + e % 3 : 1)) % n;
    for (int step = 0; step < 8; step++) {
        for (int k = 1; k < 40 && step % 3 == 2; k++)
            to[k * 7 + step] = n - 1 - k * 311, from[edges - k * 5 - step] = k * 97;
        printf("%a", pull(edges, from, to, nodes));
        multiply(edges, to, from, x, y), spread(edges, to, x, y, waves);
        double sum = 0;
        for (int i = 0; i < n; i++)
            sum = sum / 1.0001 + nodes[i].force + nodes[i].heat + nodes[i].hits + y[i] + creal(waves[i]) - cimag(waves[i]);
        unsigned long hash = 0;
        for (const unsigned char *byte = (unsigned char *)nodes; byte < (unsigned char *)(nodes + n); byte++)
            hash = hash * 31 + *byte;
        for (const unsigned char *byte = (unsigned char *)y; byte < (unsigned char *)(y + n); byte++)
            hash = hash * 31 + *byte;
        printf(" %a %lx\n", sum, hash);
    }
    return !argv;
}
