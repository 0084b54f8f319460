// expect: parallel
/* The corners of a rank's box get multiplied by these factors, and counters start far from zero. */
#include <stdio.h>

enum { N = 40, STEP = 64 };
static double wide[N * STEP], narrow[N], again[N * STEP];

static void thin_out(int n) {
#pragma scop
    for (int i = 0; i < n; i++)
        narrow[i] = wide[STEP * i] + wide[STEP * i + 1];
    for (int i = 1; i < n; i++)
        again[STEP * i] = narrow[i - 1] + wide[33 * i];
#pragma endscop
}

static void far_out(long first, long n) {
#pragma scop
    for (long i = first; i < first + n; i++)
        narrow[i - first] += wide[50 * (i - first)];
#pragma endscop
}

int main(void) {
    for (int k = 0; k < N * STEP; k++)
        wide[k] = k % 1009;
    thin_out(N);
    far_out(1L << 45, N);
    for (int i = 0; i < N; i++)
        printf("%g %g\n", narrow[i], again[STEP * i]);
    return 0;
}
