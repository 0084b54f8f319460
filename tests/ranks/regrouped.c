/* A sum that keeps its order, and a line of sums and products that `--reassociate` regroups. */
#include "../programs/common.h"

#include <complex.h>

int main(int argc, char **argv) {
    int n = atoi(argv[argc - 1]);
    double (*a)[n] = drawn((size_t)n * n), *x = drawn((size_t)n * n), sum = 0, product = 1;
    double complex wave = 0;
    long double wide = 0;
#pragma scop
    for (int k = 0; k < n * n; k++)
        sum += x[k] * x[k];
#pragma endscop
    printf("%a\n", sum);
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            wave += CMPLX(a[i][j] / 3, a[i][j] / 7);
            product *= 1 + a[i][j] / 1024;
        }
    for (int k = 0; k < n * n; k++)
        wide += x[k] / 3.0L;
#pragma endscop
    printf("%a %a %a %La\n", creal(wave), cimag(wave), product, wide);
    return 0;
}
