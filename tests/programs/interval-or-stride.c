// expect: parallel
/* isl 0.25 merges the first two points and the even ones into one interval, which has the odd ones too. */
#include "common.h"

static void update(int n, double a[n][n], double b[n][n]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            if (j < 2 || j % 2 == 0) a[i][j] += 1;
            if (i < 2) b[i][j] = 1;
            if (i % 2 == 0) b[i][j] = 2;
        }
#pragma endscop
}

int main(void) {
    for (int n = 5; n < 30; n += 11) {
        double (*a)[n] = drawn(n * n), (*b)[n] = drawn(n * n);
        update(n, a, b), show("a", a, n * sizeof *a), show("b", b, n * sizeof *b);
        free(a), free(b);
    }
}
