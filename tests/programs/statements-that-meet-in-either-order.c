// expect: parallel in every region
/* Lined up by the element that they touch, the two statements of each nest meet at one point. Which of them must go
 * first depends on the point. */
#include <stdio.h>

enum { N = 37 };
static double a[2 * N][2 * N], b[2 * N][2 * N], c[2 * N][2 * N];

static void overwrite(int m, int n) {
#pragma scop
    for (int i = 1; i < m; i++) {
        for (int j = 0; j < n; j++)
            b[i + 1][2 * j] = i - 0.25 * j;
        for (int j = 0; j < n; j++)
            b[2 * i][j + 1] = 0.5 * i + j;
    }
#pragma endscop
}

static void read_askew(int m, int n) {
#pragma scop
    for (int i = 1; i < m; i++) {
        for (int j = 0; j < n; j++)
            a[i + 1][j + 1] += i + 0.125 * j;
        for (int j = n - 1; j >= 0; j--)
            c[i + 1][j + 1] = 0.5 * a[j][j + i];
    }
#pragma endscop
}

int main(void) {
    overwrite(N, N - 2);
    read_askew(N, N - 2);
    for (int i = 0; i < 2 * N; i++)
        for (int j = 0; j < 2 * N; j++)
            printf("%a %a %a\n", a[i][j], b[i][j], c[i][j]);
    return 0;
}
