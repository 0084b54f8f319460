// expect: threads
/* Independent recurrences are fused in pairs, although their loops differ in length and direction. */
#include "common.h"

static void filters(int n, int m, double *x, double *low, double *high, double *back, double *echo) {
#pragma scop
    for (int i = 1; i < n; i++) low[i] = low[i - 1] / 3 + x[i];
    for (int i = 5; i < m; i++) high[i] = x[m - i] - high[i - 1] / 7;
    for (int i = n - 2; i >= 0; i--) back[i] = back[i + 1] * 0.5 + x[i];
    for (int i = 0; i < m; i++)
        for (int k = 1; k <= 4 && k <= i; k++) echo[i] += echo[i - k] / (3 + k);
#pragma endscop
}

int main(void) {
    for (int n = 1; n < 4000; n *= 15) {
        double *x = drawn(n), *low = drawn(n), *high = drawn(n), *back = drawn(n), *echo = drawn(n);
        filters(n, 2 * n / 3, x, low, high, back, echo);
        show("low", low, n * sizeof *x), show("high", high, n * sizeof *x);
        show("back", back, n * sizeof *x), show("echo", echo, n * sizeof *x);
        free(x), free(low), free(high), free(back), free(echo);
    }
}
