/* Updates that can be regrouped, and some that cannot. */
#include <math.h>
#define MAX(a, b) ((a) > (b) ? (a) : (b))
static int larger(int a, int b) { return a > b ? a : b; }
long total;
int best, at, worst, last;
short narrow;
unsigned mask;
double peak, low;
float single;

// expect: [1r 1r 1r]
void integers(int n, int *a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        total = a[i] + total - i;
        if (a[i] > 1) narrow += 20000 * a[i];
        mask ^= a[i] << i;
    }
#pragma endscop
}

// expect: [1r 1r]
void positions(int n, int *a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (3 * a[i] > best) { best = 3 * a[i]; at = i; }
        if (a[i] <= worst) { last = i; worst = a[i]; }
    }
#pragma endscop
}

// expect: [1r 1r]
void floating_positions(int n, double *x) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (i % 4 && x[i] >= peak) { peak = x[i]; at = i; }
        if (!(low < x[i])) { low = x[i]; last = i; }
    }
#pragma endscop
}

// expect: [1r 1r 1r]
void macros_and_functions(int n, double *x, float *y) {
#pragma scop
    for (int i = 0; i < n; i++) {
        peak = MAX(peak, x[i]);
        low = fmin(x[i], low);
        single = fmax(single, y[i]);
    }
#pragma endscop
}

// expect: [1r]
void through_calls_and_short_loops(int n, int *a, int *b) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int sum = a[i] + a[i + 1];
        b[i] = sum;
        for (int k = 0; k < 3; k++) best = larger(best, sum * a[i + k]);
    }
#pragma endscop
}

// expect: [1r]
void a_flag(int n, double *x) {
#pragma scop
    for (int i = 0; i < n; i++)
        if (x[i] > 0.8) last = i;
#pragma endscop
}

// expect: [1 2r 1 most:1]
void for_each_row(int n, double **x, double *y) {
#pragma scop
    for (int i = 0; i < n; i++) {
        double most = x[i][0];
        for (int j = 1; j < n; j++) most = x[i][j] > most ? x[i][j] : most;
        y[i] = most;
    }
#pragma endscop
}

// expect: [1 1 1 1 1]
void not_exact(int n, double *x, int *a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        peak += x[i];
        if (x[i] > single) single = x[i];
        total = a[i] - total;
        best += x[i] > 0.5 ? 0.5 : -1.5;
        if (a[i] > worst) worst = a[i] - 1;
    }
#pragma endscop
}

// expect: [1r 1r 1 1]
double regrouped_sums_and_products(int n, int *a, double *b) {
    double sum = 0, halved = 0, other = 0;
    float product = 1;
#pragma scop
    for (int i = 0; i < n; i++) {
        sum = a[i] + sum - a[i + 1] * 0.5; /* small whole numbers and halves, so that no order rounds */
        if (a[i] > 1) product *= 2.0;
        halved = halved / 2 + a[i];
        other = a[i] - other;
    }
#pragma endscop
    return sum + product + halved + other;
}
