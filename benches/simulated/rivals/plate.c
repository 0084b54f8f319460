/* `programs/plate.c` in MPI by hand, in strips of rows. */
#include "marks.h"
#include <mpi.h>
#include <stdlib.h>

#define AT(value, i, j) value[(size_t)((i) - first + 1) * (n + 2) + (j)]

static int first_row(int n, int rank, int ranks) { return 1 + (int)((long)n * rank / ranks); }

int main(int argc, char **argv) {
    int n = atoi(argv[1]), steps = atoi(argv[2]), rank, ranks, prober = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (!rank)
        mark(0, steps);
    int first = first_row(n, rank, ranks), last = first_row(n, rank + 1, ranks) - 1;
    int above = rank ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    while (first_row(n, prober + 1, ranks) <= 3 * n / 5)
        prober++;
    size_t cells = (size_t)(last - first + 3) * (n + 2);
    double *now = calloc(cells, sizeof *now), *next = calloc(cells, sizeof *next);
    for (int i = first; i <= last; i++)
        for (int j = 1; j <= n; j++) {
            double x = (i - 0.4 * n) / n, y = (j - 0.55 * n) / n;
            AT(now, i, j) = (x * x + y * y < 0.04 ? 90.0 : 15.0) + 0.01 * ((7 * i + 13 * j) % 17);
        }
    for (int step = 1; step <= steps; step++) {
        if (first <= 4 * n / 5 && 4 * n / 5 <= last)
            AT(now, 4 * n / 5, n / 3) += 2.5;
        MPI_Request halos[4];
        MPI_Irecv(&AT(now, first - 1, 1), n, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &halos[0]);
        MPI_Irecv(&AT(now, last + 1, 1), n, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &halos[1]);
        MPI_Isend(&AT(now, first, 1), n, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &halos[2]);
        MPI_Isend(&AT(now, last, 1), n, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &halos[3]);
        for (int i = first; i <= last; i++)
            AT(now, i, 0) = AT(now, i, 1), AT(now, i, n + 1) = AT(now, i, n);
        for (int j = 1; j <= n && first == 1; j++)
            AT(now, 0, j) = AT(now, 1, j);
        for (int j = 1; j <= n && last == n; j++)
            AT(now, n + 1, j) = AT(now, n, j);
        for (int k = 0; k < 4; k++)
            MPI_Wait(&halos[k], MPI_STATUS_IGNORE);
        for (int i = first; i <= last; i++)
            for (int j = 1; j <= n; j++) {
                double t = AT(now, i, j), k = 0.2 / (1.0 + 0.002 * t);
                AT(next, i, j) = t + k * (AT(now, i - 1, j) + AT(now, i + 1, j) + AT(now, i, j - 1) + AT(now, i, j + 1) - 4 * t);
            }
        double *old = now, probe, heat = 0;
        now = next;
        next = old;
        if (rank == prober)
            MPI_Send(&AT(now, 3 * n / 5, n / 2), 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
        if (!rank)
            MPI_Recv(&probe, 1, MPI_DOUBLE, prober, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE), printf("%.17g\n", probe);
        if (step % 10 == 0) {
            for (int i = first; i <= last; i++)
                for (int j = 1; j <= n; j++)
                    heat += AT(now, i, j);
            MPI_Allreduce(MPI_IN_PLACE, &heat, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
        if (!rank && step % 10 == 0)
            printf("%.17g\n", heat);
        if (!rank)
            mark(step, steps);
    }
    return MPI_Finalize();
}
