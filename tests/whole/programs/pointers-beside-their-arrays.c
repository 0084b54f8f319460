// expect: parallel
// Where a subscript comes from data, only a pointer to an array's start says which array is meant.
#include <stdio.h>
#include <stdlib.h>

enum { N = 20000, M = 4096 };
double a[M], b[M], x[N], y[N];

static void from_end(const double *end) {
    for (int i = 0; i < N; i++)
        y[i] = end[-1 - (long)(x[i] * 4000)];
}

static void from_one(const double *before) {
    for (int i = 0; i < N; i++)
        y[i] = before[1 + (long)(x[i] * 4000)];
}

static void from_start(const double *start) {
    for (int i = 0; i < N; i++) // on ranks
        y[i] = start[(long)(x[i] * 4000)];
}

static void show(void) { printf("%a %a\n", y[0], y[N - 1]); }

int main(void) {
    double *large = malloc(1 << 20), *c = malloc(M * sizeof *c);
    for (int i = 0; i < N; i++)
        x[i] = rand() % 9973 / 9973.0;
    for (int i = 0; i < M; i++)
        a[i] = rand(), b[i] = rand(), large[i] = c[i] = rand();
    from_end(a + M), show();
    from_end(b + M), show();
    from_one(c - 1), show();
    from_start(large), show();
}
