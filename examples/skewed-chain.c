// expect: parallel
/* A synthetic filter of four coupled stages, one saturating. Single delays fan out from (1,-7)
 * to (0,8), yet round the cycles they add up to (1,1), (2,1), (2,0) and (3,1).
 * Arguments: n m */
#include "common.h"
#include <math.h>

static void skewed_chain(int n, int m, double a[n][m], double b[n][m], double c[n][m],
                         double d[n][m]) {
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 8; j < m - 7; j++) {
            a[i][j] += 0.45 * b[i - 1][j + 7] - 0.35 * d[i - 1][j + 6];
            b[i][j] += 0.55 * a[i][j - 8] + 0.25 * c[i - 1][j + 5];
            c[i][j] += 0.60 * b[i - 1][j - 6] - 0.30 * d[i - 1][j - 7];
            d[i][j] += tanh(0.90 * c[i - 1][j + 7]);
        }
#pragma endscop
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 39;
    int m = argc > 2 ? atoi(argv[2]) : 67;
    assert(n > 0 && m > 0);
    size_t bytes = sizeof(double[n][m]);
    double (*a)[m] = zeros(bytes), (*b)[m] = zeros(bytes);
    double (*c)[m] = zeros(bytes), (*d)[m] = zeros(bytes);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            a[i][j] = uniform() - 0.5;
            b[i][j] = uniform() - 0.4;
            c[i][j] = uniform() - 0.6;
            d[i][j] = uniform() - 0.5;
        }

    double start = now();
    skewed_chain(n, m, a, b, c, d);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("a", a, bytes);
    report("b", b, bytes);
    report("c", c, bytes);
    report("d", d, bytes);
    free(a); free(b); free(c); free(d);
    return 0;
}
