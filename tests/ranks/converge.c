/* Jacobi's method, with the largest change so far. Arguments: the size, the most passes, and the passes between two checksums. */
#include "../programs/common.h"

int main(int argc, char **argv) {
    int n = atoi(argv[1]), most = atoi(argv[2]), gap = atoi(argv[argc - 1]), pass = 0;
    double (*u)[n] = drawn((size_t)n * n), (*v)[n] = drawn((size_t)n * n), change = 0;
#pragma scop
    do {
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                v[i][j] = 0.25 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
        if (++pass % gap == 0)
            show("v", v, n * sizeof *v);
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                change = fmax(change, fabs(v[i][j] - u[i][j]));
                u[i][j] = v[i][j];
            }
        printf("%a\n", change);
    } while (change > 1e-9 && pass < most);
#pragma endscop
    show("u", u, n * sizeof *u);
    return 0;
}
