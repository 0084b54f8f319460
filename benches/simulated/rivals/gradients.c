/* `programs/gradients.c` in MPI by hand. Each rank assembles a strip of the mesh, and has a ghost line on either side. */
#include "linear.h"
#include "marks.h"
#include <mpi.h>
#include <stdlib.h>

static double dot_of_all(int n, const double *x, const double *y) {
    double sum = dot(n, x, y);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

int main(int argc, char **argv) {
    int side = atoi(argv[1]), steps = atoi(argv[2]), rank, ranks, count = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank), MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int first = side * rank / ranks, end = side * (rank + 1) / ranks, n = (end - first) * side;
    int above = rank ? rank - 1 : MPI_PROC_NULL, below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    struct sparse a = {n, malloc((n + 1L) * sizeof(int)), malloc(9L * n * sizeof(int)), malloc(9L * n * sizeof(double))};
    for (int i = first; i < end; i++)
        for (int j = 0; j < side; j++) {
            a.start[(i - first) * side + j] = count;
            for (int p = i - 1; p <= i + 1; p++)
                for (int q = j - 1; q <= j + 1; q++)
                    if (p >= 0 && p < side && q >= 0 && q < side) {
                        a.column[count] = (p - first) * side + q;
                        a.entry[count++] = p == i && q == j ? 8.0 + 1e-4 * ((i + 2 * j) % 5) : -1.0;
                    }
        }
    a.start[n] = count;
    if (!rank)
        mark(0, steps);
    double *x = calloc(n, sizeof *x), *r = malloc(n * sizeof *r), *ap = malloc(n * sizeof *ap);
    double *p = (double *)malloc((n + 2 * side) * sizeof *p) + side;
    for (int i = 0; i < n; i++)
        p[i] = r[i] = 1.0 + ((first * side + i) % 11) / 7.0;
    double rr = dot_of_all(n, r, r);
    for (int step = 1; step <= steps; step++) {
        MPI_Request halos[4];
        MPI_Irecv(p - side, side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &halos[0]);
        MPI_Irecv(p + n, side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &halos[1]);
        MPI_Isend(p, side, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &halos[2]);
        MPI_Isend(p + n - side, side, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &halos[3]);
        for (int k = 0; k < 4; k++)
            MPI_Wait(&halos[k], MPI_STATUS_IGNORE);
        multiply(&a, p, ap);
        double alpha = rr / dot_of_all(n, p, ap), before = rr;
        combine(n, 1, x, alpha, p, x);
        combine(n, 1, r, -alpha, ap, r);
        rr = dot_of_all(n, r, r);
        combine(n, 1, r, rr / before, p, p);
        if (!rank)
            printf("%.17g\n", rr), mark(step, steps);
    }
    double norm = dot_of_all(n, x, x);
    if (!rank)
        printf("%.17g\n", norm);
    return MPI_Finalize();
}
