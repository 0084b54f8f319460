// expect: parallel
/* Pearson correlation between every two columns of a table of n observations of m
 * variables. The table is centred in place on the way.
 * Arguments: n m */
#include "common.h"
#include <math.h>

static void corcol(int n, int m, double x[n][m], double mean[m], double norm[m], double r[m][m]) {
#pragma scop
    for (int a = 0; a < m; a++) {
        double sum = 0.0, squares = 0.0;
        for (int i = 0; i < n; i++)
            sum += x[i][a];
        mean[a] = sum / n;
        for (int i = 0; i < n; i++) {
            x[i][a] -= mean[a];
            squares += x[i][a] * x[i][a];
        }
        norm[a] = sqrt(squares);
    }
    for (int a = 0; a < m; a++) {
        for (int b = 0; b < a; b++) {
            double cross = 0.0;
            for (int i = 0; i < n; i++)
                cross += x[i][a] * x[i][b];
            double scale = norm[a] * norm[b];
            r[a][b] = r[b][a] = scale > 0.0 ? cross / scale : 0.0;
        }
        r[a][a] = 1.0;
    }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 47;
    int m = argc > 2 ? atoi(argv[2]) : 31;
    assert(n > 0 && m > 0);
    double (*x)[m] = zeros(sizeof(double[n][m])), (*r)[m] = zeros(sizeof(double[m][m]));
    double *mean = zeros(m * sizeof *mean), *norm = zeros(m * sizeof *norm);
    for (int i = 0; i < n; i++) {
        double common = uniform(); /* a hidden factor that the variables share */
        for (int a = 0; a < m; a++)
            x[i][a] = 0.01 * a + 0.3 * (a % 7 - 3) * common + uniform();
    }

    double start = now();
    corcol(n, m, x, mean, norm, r);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("mean", mean, m * sizeof *mean);
    report("r", r, sizeof(double[m][m]));
    free(x); free(r); free(mean); free(norm);
    return 0;
}
