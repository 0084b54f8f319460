// expect: parallel in every region
#include "common.h"

enum { N = 2003, EDGES = 3 * N };

static void permute(int n, const int *to, const double *x, double *y) {
#pragma scop
    for (int i = 0; i < n; i++) y[to[i]] = 2 * x[i];
#pragma endscop
}

static void edges(int n, int m, const int ends[m][2], double *x, double *force) {
#pragma scop
    for (int t = 0; t < 4; t++) {
        for (int i = 0; i < n; i++) force[i] = 0;
        for (int e = 0; e < m; e++) {
            int a = ends[e][0], b = ends[e][1];
            double f = sqrt(fabs(x[a] - x[b]));
            force[a] += f;
            force[b] -= f;
        }
        for (int i = 0; i < n; i++) x[i] += 0.01 * force[i];
    }
#pragma endscop
}

/* Each instance writes its own element and those of its neighbours, in two arrays. */
static void neighbours(int n, const int *first, const int *other, const double *x, double *u, double v[][3]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int k = first[i]; k < first[i + 1]; k++) {
            double d = x[i] - x[other[k]];
            u[i] += d;
            u[other[k]] = 0.5 * u[other[k]] - d;
            for (int c = 0; c < 3; c++) v[other[k]][c] += d * c;
        }
#pragma endscop
}

static int any(int below) { return (int)((draw() + 0.5) * below); }

int main(void) {
    static int to[N], ends[EDGES][2], first[N + 1], other[EDGES];
    double *x = drawn(N), *y = drawn(N), *v = drawn(3 * N);
    for (int i = 0; i < N; i++) to[i] = i * 7 % N;
    permute(N, to, x, y);
    show("permuted", y, N * sizeof *y);
    for (int i = 0; i < N; i++) to[i] = any(N) - 1000; /* the last write wins */
    permute(N, to, x, y + 1000);
    permute(0, to, x, y);
    show("collided", y, N * sizeof *y);
    for (int e = 0; e < EDGES; e++) ends[e][0] = e / 3, other[e] = ends[e][1] = e % 3 ? (e / 3 + any(400)) % N : any(N);
    edges(N, EDGES, ends, x, y);
    show("moved", x, N * sizeof *x);
    for (int i = 0; i <= N; i++) first[i] = 3 * i - i % 2;
    neighbours(N, first, other, x, y, (void *)v);
    neighbours(N, first, other, y, y, (void *)v); /* overlapping */
    show("u", y, N * sizeof *y);
    show("v", v, 3 * N * sizeof *v);
    return 0;
}
