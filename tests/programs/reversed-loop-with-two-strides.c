// expect: threads
/* The plan runs j downward. gcc 12 then addresses the store from null, and would drop the whole loop. */
#include <stdio.h>

enum { SIDE = 80 };
static double A[SIDE][SIDE];

static void spread(int n, int m, int e, double a[e][e]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            a[i][2 * j + 1] = -0.47 * a[i][2 * j + 1] + -0.47 * a[i + 1][j];
#pragma endscop
}

int main(void) {
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            A[i][j] = (i * 7 + j * 3) % 11;
    for (int size = 1; size < SIDE / 2; size += 9)
        spread(size, size, SIDE, A);
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            printf("%a\n", A[i][j]);
    return 0;
}
