/* Conjugate gradients on the nine-point matrix of an n by n mesh, in compressed rows.
 * Arguments: n steps */
#include "linear.h"
#include "marks.h"
#include <stdlib.h>

static struct sparse assemble(int n) {
    size_t rows = (size_t)n * n;
    struct sparse a = {n * n, malloc((rows + 1) * sizeof(int)), malloc(9 * rows * sizeof(int)), malloc(9 * rows * sizeof(double))};
    int count = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a.start[i * n + j] = count;
            for (int p = i - 1; p <= i + 1; p++)
                for (int q = j - 1; q <= j + 1; q++)
                    if (p >= 0 && p < n && q >= 0 && q < n) {
                        a.column[count] = p * n + q;
                        a.entry[count++] = p == i && q == j ? 8.0 + 1e-4 * ((i + 2 * j) % 5) : -1.0;
                    }
        }
    a.start[rows] = count;
    return a;
}

int main(int argc, char **argv) {
    int side = atoi(argv[1]), steps = atoi(argv[argc - 1]), n = side * side;
    struct sparse a = assemble(side);
    mark(0, steps);
    double *x = calloc(n, sizeof *x), *r = malloc(n * sizeof *r), *p = malloc(n * sizeof *p), *ap = malloc(n * sizeof *ap);
    for (int i = 0; i < n; i++)
        p[i] = r[i] = 1.0 + (i % 11) / 7.0;
    double rr = dot(n, r, r);
    for (int step = 1; step <= steps; step++) {
        multiply(&a, p, ap);
        double alpha = rr / dot(n, p, ap), before = rr;
        combine(n, 1, x, alpha, p, x);
        combine(n, 1, r, -alpha, ap, r);
        rr = dot(n, r, r);
        combine(n, 1, r, rr / before, p, p);
        printf("%.17g\n", rr);
        mark(step, steps);
    }
    printf("%.17g\n", dot(n, x, x));
}
