// expect: parallel in every region
/* Subscripts and pointers that are stepped, and not computed from the counters. */
#include "common.h"

static void running(int n, int m, const double *u, double *v) {
    int p = 3;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = m - 1; j >= 0; j--) v[p++] = u[i * m + j] * i + j;
        p += 2;
    }
#pragma endscop
    printf("%d\n", p);
}

static void increments(int n, const double *x, int incx, double *y, long incy) {
    int i, ix = incx < 0 ? (1 - n) * incx : 0;
    size_t iy = 0;
#pragma scop
    for (i = 0; i < n; i++, ix += incx) {
        y[iy] += 0.5 * x[ix];
        iy += incy;
    }
#pragma endscop
    printf("%d %d %zu\n", i, ix, iy);
}

static void either_branch(int n, const double *x, double *y) {
    unsigned k = 2;
#pragma scop
    for (int i = 1; i < n; i += 3)
        if (x[i] > 0) y[++k] = x[i];
        else k++, y[k] = k;
#pragma endscop
    printf("%u\n", k);
}

static void axpy(int n, const double *x, double *y) {
    while (n--) *y++ += 2 * *x++;
}

static void pointers(int n, int m, double *u, double *v) {
#pragma scop
    for (double *p = u, *end = u + n * m; p != end; ++p) *p = *p / 2 + (p - u);
    for (int i = 0; i < n; i++) axpy(m, u + i * m, v + i * m);
#pragma endscop
}

int main(void) {
    for (int n = 0; n < 40; n += 17) {
        int m = n ? n + 6 : 0, size = 3 * (n + 1) * (m + 2);
        double *u = drawn(size), *v = drawn(size);
        running(n, m, u, v), running(n, -1, u, v), show("running", v, size * sizeof *v);
        for (int step = -2; step < 3; step += 2) increments(n * m, u, step, v, step + 2 > 3 ? 3 : step + 2);
        show("increments", v, size * sizeof *v);
        either_branch(size, u, v), show("either", v, size * sizeof *v);
        pointers(n, m, u, v), show("u", u, size * sizeof *u), show("v", v, size * sizeof *v);
        free(u), free(v);
    }
}
