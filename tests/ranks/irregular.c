/* Kernels whose subscripts only the run knows. The first argument picks one. */
#define _DEFAULT_SOURCE
#include "../programs/common.h"
#include <sys/mman.h>
#include <unistd.h>

/* `rare` is never written, but seldom read. `hot` is written now and then, and read all the time. */
static void compete(int n, int m, const double *rare, double *hot, double *x) {
#pragma scop
    for (int t = 0; t < 6; t++) {
        for (int i = 0; i < n; i++) {
            double e = x[i] + (i % 4 ? 0 : rare[(int)((x[i] + 0.5) * m)]);
            for (int k = 0; k < 9; k++) e = 3.7 * e + hot[(int)((e - floor(e)) * m)];
            x[i] = e - floor(e) - 0.5;
        }
        for (int k = 0; k < 10; k++) hot[100 * t + k] += 0.25;
    }
#pragma endscop
}

/* The first step reads only the middle of the table, and later ones reach both of its ends. */
static void drift(int n, int steps, const double *table, int *at, const int *speed, double *sum) {
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++) {
            int k = at[i];
            sum[i] += table[k];
            at[i] = k + speed[i];
        }
#pragma endscop
}

static void gather(int n, const int *from, double *x, double *y) {
#pragma scop
    for (int t = 0; t < 5; t++) {
        for (int i = 0; i < n; i++) y[i] = x[from[i]] + x[i];
        for (int i = 0; i < n; i++) x[i] = 0.5 * y[i];
    }
#pragma endscop
}

/* Memory between two pages that cannot be read. */
static double *fenced(size_t count) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *all = mmap(NULL, count * sizeof(double) + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(all + page, count * sizeof(double), PROT_READ | PROT_WRITE);
    return memcpy(all + page, drawn(count), count * sizeof(double));
}

int main(int argc, char **argv) {
    enum { N = 2000, M = 1 << 16, STEPS = 9 };
    static int at[N], speed[N];
    double *x = drawn(N), *y = drawn(N);
    if (argc < 2) return 1;
    if (!strcmp(argv[1], "compete")) compete(N, M / 8, drawn(M / 8), drawn(M / 8), x);
    if (!strcmp(argv[1], "drift") || !strcmp(argv[1], "astray")) {
        double *table = fenced(M);
        for (int i = 0; i < N; i++) at[i] = M / 2 - i % 2, speed[i] = (int)(draw() * 8000);
        speed[N - 1] = M / 2 / (STEPS - 1), at[N - 1] = M / 2 - 1, speed[N - 2] = -speed[N - 1];
        /* Astray, the last subscripts run into the output, which lies in the same block of memory. */
        drift(N, STEPS, table, at, speed, argv[1][0] == 'd' ? x : table + M - N);
        show("table", table, M * sizeof *table);
    }
    for (int reach = 1; reach <= 3 && !strcmp(argv[1], "gather"); reach += 2) {
        for (int i = 0; i < N; i++) at[i] = (i + reach) % N;
        gather(N, at, x, y);
    }
    show("x", x, N * sizeof *x);
    return 0;
}
