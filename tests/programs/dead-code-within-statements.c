/* expect: parallel. Loops, branches and operands that never run name variables that their statements do not use. */
#include "common.h"

static void dead(int m, int n, double a[n][m], const double *unused, double *total) {
#pragma scop
    {
        double s = 1, t = 2;
        for (int i = 0; i < n; i++)
            for (int j = 2; j <= 1; j++) s += a[i][j];
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                if (a[i][j] > 0.1) {
                    if (i < 0) t += unused[j];
                    a[i][j] = j >= m ? unused[i] : a[i][j] * 3;
                }
        total[0] += s + t;
    }
#pragma endscop
}

int main(void) {
    enum { M = 70, N = 90 };
    double (*a)[M] = drawn(M * N), total = 4;
    dead(M, N, a, NULL, &total);
    show("a", a, N * sizeof *a), show("total", &total, sizeof total);
    return 0;
}
