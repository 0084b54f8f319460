/* Rank 0 writes blocks from their ends down while memory is tight. Then a smaller array takes a large one's place. */
#include <stdio.h>
#include <stdlib.h>

enum { BLOCKS = 16, N = 42000 };

static void sweep(double *a, int n) {
    for (int i = 0; i < n; i++) a[i] = a[i] * .5 + i;
}

int main(int argc, char **argv) {
    double *a[BLOCKS], total = 0;
    int n = N + argc - 1;
    for (int k = 0; k < BLOCKS; k++) a[k] = calloc(n, sizeof(double));
    for (int step = 0; step < 4; step++)
        for (int k = 0; k < BLOCKS; k++) {
            sweep(a[k], n);
            volatile double *cell = a[k];
            for (int i = N - 1; i >= 0; i--) cell[i] = step;
            total += cell[7];
        }
    double *last = calloc(20 * n, sizeof(double));
    sweep(last, 20 * n), total += last[9], free(last);
    last = calloc(n *= 3, sizeof(double));
    for (int step = 0; step < 9; step++) {
        for (int i = 0; i < n; i++) last[i] = last[i] * .25 + i;
        printf("%a %a\n", total, last[9]);
    }
    return 0;
}
