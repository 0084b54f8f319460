// expect: parallel
// Pointers that never meet are declared so in a team. Those that may meet, or are compared, must not be.
#include <stdio.h>
#include <stdlib.h>

static void blend(int n, double *to, double *from, double *same, const double *end) {
    for (int i = 0; i < n; i++) { // on ranks
        to[i] = from[i] / 3;
        same[i] += 1;
        to[i] += from[i] + (from + i + 1 == end);
    }
}

static void mirror(int n, int depth, double *u) {
    for (int j = 0; j < depth; j++)
        for (int i = 0; i < n; i++)
            u[(n - 2 + j) * n + i] = u[(n - 3 - j) * n + i];
}

int main(int argc, char **argv) {
    int n = 300 + argc, all = n * n;
    double *a = malloc(sizeof(double) * all), *b = malloc(sizeof(double) * all), *c = calloc(all, sizeof(double)), sum = 0;
    (void)argv;
    for (int k = 0; k < all; k++) // on ranks
        a[k] = k % 7, b[k] = k % 11 / 3.0;
    for (int step = 0; step < 4; step++) {
        blend(all, c, a, step % 2 ? a : b, a + all);
        mirror(n, 1 + step % 2, c);
        for (int k = 0; k < all; k++) // on ranks
            b[k] += c[k] / (1 + a[k]), c[k] = b[k] - a[k];
    }
    for (int k = 0; k < all; k++)
        sum = 0.999 * sum + b[k] + c[k];
    printf("%a\n", sum);
}
