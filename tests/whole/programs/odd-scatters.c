// expect: parallel
// Indices and sums in packed records, and an index that reaches from one array into the middle of another's element.
#include <stdio.h>
#include <stdlib.h>

enum { N = 300000 };
typedef struct __attribute__((packed)) { int to; short weight; } link;
typedef struct __attribute__((packed)) { double sum; short spare; } cell;

static double bent(double x) {
    while (x > 2)
        x /= 3;
    return x * (1 + x * (0.3 + x / (3 + x * x)));
}

static void show(const void *at, size_t bytes) {
    unsigned long hash = 0;
    for (const unsigned char *next = at; bytes--; next++)
        hash = hash * 31 + *next;
    printf("%lx\n", hash);
}

static void count(int n, int bins, const int *bin, const int *at, const double *x, int *counts, double *y) {
    for (int i = 0; i < n; i++) {
        if (bin[i] < bins)
            counts[bin[i]]++;
        y[at[i]] += bent(x[i]);
    }
}

int main(void) {
    int *counts = calloc(N / 5, sizeof *counts);
    double *sums = calloc(N / 10, sizeof *sums), *x = malloc(N * sizeof *x), *y = calloc(N, sizeof *y);
    int *bin = malloc(N * sizeof *bin), *at = malloc(N * sizeof *at);
    link *links = calloc(N, sizeof *links);
    cell *cells = calloc(N, sizeof *cells);
    for (int i = 0; i < N; i++)
        links[i].to = i % 2 ? (i + N / 2) % N / 65536 * 65536 : i, bin[i] = i / 2, at[i] = i / 4;
    bin[5] = N / 5 + 2 * (N / 10 - N / 80);
    for (int step = 0; step < 3; step++) {
        for (int i = 0; i < N; i++)
            x[i] = bent(i % 7 + step + 1.0 / (1 + i));
        for (int i = 0; i < N; i++)
            y[i] += bent(x[links[i].to]);
        for (int i = 0; i < N; i++)
            y[links[i].to] += bent(x[i]);
        for (int i = 0; i < N; i++)
            cells[at[i] + i % 3].sum += bent(x[i]);
        count(N * 2 / 5, N / 5, bin, at, x, counts, sums);
    }
    show(y, N * sizeof *y), show(cells, N * sizeof *cells), show(sums, N / 10 * sizeof *sums), show(counts, N / 5 * sizeof *counts);
}
