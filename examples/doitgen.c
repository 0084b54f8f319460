// expect: parallel
/* Change of basis along the last index of a three-index tensor, in place, as used in
 * multiresolution analysis: T(i,j,q) becomes the sum over p of T(i,j,p) basis(p,q).
 * Arguments: ni nj np */
#include "common.h"

static void doitgen(int ni, int nj, int np, double T[ni][nj][np], double basis[np][np],
                    double old[np]) {
#pragma scop
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++) {
            for (int p = 0; p < np; p++)
                old[p] = T[i][j][p];
            for (int q = 0; q < np; q++) {
                double sum = 0.0;
                for (int p = 0; p < np; p++)
                    sum += old[p] * basis[p][q];
                T[i][j][q] = sum;
            }
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int ni = argc > 1 ? atoi(argv[1]) : 13;
    int nj = argc > 2 ? atoi(argv[2]) : 11;
    int np = argc > 3 ? atoi(argv[3]) : 17;
    assert(ni > 0 && nj > 0 && np > 0);
    double (*T)[nj][np] = zeros(sizeof(double[ni][nj][np]));
    double (*basis)[np] = zeros(sizeof(double[np][np])), *old = zeros(np * sizeof *old);
    for (int i = 0; i < ni; i++)
        for (int j = 0; j < nj; j++)
            for (int p = 0; p < np; p++)
                T[i][j][p] = uniform();
    for (int p = 0; p < np; p++)
        for (int q = 0; q < np; q++)
            basis[p][q] = uniform() - 0.5;

    double start = now();
    doitgen(ni, nj, np, T, basis, old);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("T", T, sizeof(double[ni][nj][np]));
    free(T); free(basis); free(old);
    return 0;
}
