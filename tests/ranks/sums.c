/* Conjugate gradients on a square. Arguments: the size, and the most passes. */
#include "../programs/common.h"

int main(int argc, char **argv) {
    int n = atoi(argv[1]), most = atoi(argv[argc - 1]), pass = 0;
    size_t cells = (size_t)n * n;
    double (*x)[n] = drawn(cells), (*r)[n] = drawn(cells), (*p)[n] = drawn(cells), (*q)[n] = drawn(cells);
    double size = (double)cells / 12, next = size, along;
#pragma scop
    do {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                p[i][j] = r[i][j] + next / size * p[i][j];
        printf("pass %d\n", pass);
        size = next, along = 0, next = 0;
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                q[i][j] = 4.5 * p[i][j] - p[i - 1][j] - p[i + 1][j] - p[i][j - 1] - p[i][j + 1];
                along += p[i][j] * q[i][j];
            }
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++) {
                x[i][j] += size / along * p[i][j];
                r[i][j] -= size / along * q[i][j];
                next += r[i][j] * r[i][j];
            }
        printf("%a\n", next);
    } while (next > 1e-200 && ++pass < most);
#pragma endscop
    show("x", x, n * sizeof *x);
    return 0;
}
