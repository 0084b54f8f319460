/* OpenMP as one would write it by hand, in the place of an example's region. */

static void jacobi_sweep(int n, double to[restrict n][n], double from[restrict n][n]) {
#pragma omp for schedule(static)
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            to[i][j] = 0.5 * from[i][j] + 0.125 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
}

static void jacobi_by_hand(int n, int steps, double u[n][n], double v[n][n]) {
#pragma omp parallel
    for (int t = 0; t < steps; t++) {
        jacobi_sweep(n, v, u);
        jacobi_sweep(n, u, v);
    }
}

/* A wavefront of tiles in each sweep. */
static void gauss_seidel_by_hand(int n, int sweeps, double u[n][n]) {
    enum { ROWS = 64, COLUMNS = 256 };
    const int down = (n - 3) / ROWS + 1, across = (n - 3) / COLUMNS + 1;
#pragma omp parallel
    for (int t = 0; t < sweeps; t++) {
#pragma omp for ordered(2) schedule(static, 1)
        for (int a = 0; a < down; a++)
            for (int b = 0; b < across; b++) {
#pragma omp ordered depend(sink : a - 1, b)
                for (int i = 1 + a * ROWS; i <= (a + 1) * ROWS && i < n - 1; i++)
                    for (int j = 1 + b * COLUMNS; j <= (b + 1) * COLUMNS && j < n - 1; j++)
                        u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
#pragma omp ordered depend(source)
            }
    }
}

#define JACOBI_2D jacobi_by_hand(n, steps, u, v);
#define GAUSS_SEIDEL gauss_seidel_by_hand(n, sweeps, u);
