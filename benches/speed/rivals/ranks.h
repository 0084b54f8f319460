/* MPI as one would write it by hand, in the place of an example's region. Each rank has a block of rows.
 * All ranks fill the arrays themselves, so nothing is dealt out; rank 0 collects the results. */
#include <mpi.h>
#include <stdlib.h>

static int rank, ranks, above, below;

static void finish(void) { MPI_Finalize(); }

__attribute__((constructor)) static void start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    above = rank ? rank - 1 : MPI_PROC_NULL;
    below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    atexit(finish);
}

static int first_row(int n, int owner) { return 1 + (int)((long)(n - 2) * owner / ranks); }

static void collect(int n, double u[n][n]) {
    for (int owner = 1; owner < ranks; owner++) {
        int first = first_row(n, owner), count = (first_row(n, owner + 1) - first) * n;
        if (rank == owner) MPI_Send(u[first], count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        if (rank == 0) MPI_Recv(u[first], count, MPI_DOUBLE, owner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

static void shift(double *sent, int to, double *received, int from, int count) {
    MPI_Sendrecv(sent, count, MPI_DOUBLE, to, 1, received, count, MPI_DOUBLE, from, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void jacobi_sweep(int n, double to[restrict n][n], double from[restrict n][n]) {
    int first = first_row(n, rank), end = first_row(n, rank + 1);
    for (int i = first; i < end; i++)
        for (int j = 1; j < n - 1; j++)
            to[i][j] = 0.5 * from[i][j] + 0.125 * (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]);
    shift(to[first], above, to[end], below, n);
    shift(to[end - 1], below, to[first - 1], above, n);
}

static void jacobi_by_hand(int n, int steps, double u[n][n], double v[n][n]) {
    for (int t = 0; t < steps; t++) {
        jacobi_sweep(n, v, u);
        jacobi_sweep(n, u, v);
    }
    collect(n, u);
    collect(n, v);
    if (rank) exit(0);
}

/* A pipeline of strips of columns in each sweep. */
static void gauss_seidel_by_hand(int n, int sweeps, double u[n][n]) {
    enum { COLUMNS = 256 };
    int first = first_row(n, rank), end = first_row(n, rank + 1);
    for (int t = 0; t < sweeps; t++) {
        for (int left = 1; left < n - 1; left += COLUMNS) {
            int count = n - 1 - left < COLUMNS ? n - 1 - left : COLUMNS;
            MPI_Recv(&u[first - 1][left], count, MPI_DOUBLE, above, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            for (int i = first; i < end; i++)
                for (int j = left; j < left + count; j++)
                    u[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
            MPI_Send(&u[end - 1][left], count, MPI_DOUBLE, below, 2, MPI_COMM_WORLD);
        }
        shift(u[first], above, u[end], below, n);
    }
    collect(n, u);
    if (rank) exit(0);
}

#define JACOBI_2D jacobi_by_hand(n, steps, u, v);
#define GAUSS_SEIDEL gauss_seidel_by_hand(n, sweeps, u);
