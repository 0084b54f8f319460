// expect: parallel
// The error of a late row wins over that of a late column.
#include <errno.h>
#include <math.h>
#include <stdio.h>

enum { N = 120, M = 400 };
static double v[N][M], w[N][M];

int main(int argc, char **argv) {
    const int n = N - argc, m = M - argc;
    w[2][M - 5] = -2, w[3][1] = -1;
    errno = 0;
    for (int i = 1; i < n; i++)
        for (int j = 0; j < m; j++)
            v[i][j] = v[i - 1][j] / 2 + log(1 + w[i][j]);
    const int error = errno;
    printf("%d %g\n", error, v[5][5]);
}
