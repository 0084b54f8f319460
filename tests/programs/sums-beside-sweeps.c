/* expect: parallel in every region, test: ranks. Floating sums within time loops, pipelines and sparse products. */
#include "common.h"

static void jacobi(int n, int steps, double u[n][n], double v[n][n], double *history) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        double residual = 0, worst = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                double d = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - u[i][j];
                v[i][j] = u[i][j] + d;
                residual += d * d;
                worst = fmax(worst, d);
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i][j] = v[i][j];
        history[t] = residual + worst;
    }
#pragma endscop
}

/* One sum runs through all steps. */
static double gauss_seidel(int n, int steps, double u[n][n]) {
    double moved = 0;
#pragma scop
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                double d = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]) - u[i][j];
                u[i][j] += d;
                moved += fabs(d);
            }
#pragma endscop
    return moved;
}

static void power_method(int n, int steps, double *restrict p, double *restrict q, double *restrict norms) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) {
            q[i] = 2 * p[i] - p[i - 1] - p[i + 1];
            norms[t] += q[i] * q[i];
        }
        for (int i = 1; i < n - 1; i++)
            p[i] = q[i] / sqrt(norms[t]);
    }
#pragma endscop
}

static double across_rows(int n, double u[n][n]) {
    double sum = 0;
#pragma scop
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++)
            sum += u[i][j];
#pragma endscop
    return sum;
}

static double sparse(int n, const int *starts, const int *columns, const double *a, const double *p, double *q) {
    double dot = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
        double row = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            row += a[k] * p[columns[k]];
        q[i] = row;
        dot += row * p[i];
    }
#pragma endscop
    return dot;
}

static double without_arrays(int n) {
    double area = 0;
#pragma scop
    for (int i = 0; i < n; i++)
        area += 4 / (1 + (i + 0.5) / n * (i + 0.5) / n);
#pragma endscop
    return area / n;
}

int main(int argc, char **argv) {
    int n = argv[argc] ? 0 : 149 + argc, cells = n * n;
    void *u = drawn(cells), *v = drawn(cells);
    double history[5] = {0}, *a = drawn(3 * cells);
    int *starts = malloc((cells + 1) * sizeof *starts), *columns = malloc(3 * cells * sizeof *columns);
    for (int k = 0; k < 3 * cells; k++)
        starts[(k + 1) / 3] = (k + 1) / 3 * 3, columns[k] = k * 37 % cells;
    jacobi(n, 5, u, v, history);
    show("history", history, sizeof history);
    printf("%a\n", gauss_seidel(n, 3, u));
    power_method(cells, 5, u, v, history);
    show("norms", history, sizeof history);
    printf("%a %a %a\n", across_rows(n, u), sparse(cells, starts, columns, a, u, v), without_arrays(cells));
    show("u", u, cells * sizeof(double));
    show("v", v, cells * sizeof(double));
    return 0;
}
