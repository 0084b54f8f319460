// expect: parallel
// Between the sweeps lie loops that no threads can share. On ranks they must give the same, whether they migrate or not.
#include <stdio.h>
#include <stdlib.h>

enum { N = 203 };
static unsigned state = 1;
static double running;
static double kick(void) { return (state = state * 1664525u + 1013904223u) / 4e11; }
static int place;
static void shift(double *a) { a[place] = a[place - 1] / 2; }

int main(int argc, char **argv) {
    int n = N + argc - 1, *next = malloc(n * n * sizeof *next), *bins = calloc(16, sizeof *bins), at = 0, k;
    double *a = malloc(n * n * sizeof *a), *b = calloc(n * n, sizeof *b), *mean = calloc(n, sizeof *mean), last = 0;
    float product = 1;
    for (int c = 0; c < n * n; c++)
        a[c] = c % 31 / 31.0, next[c] = c * 7 % (n * n);
    for (int step = 0; step < 6; step++) {
        int walked = n, above = 0;
        for (int i = 1; i < n - 1; i++) // on ranks
            for (int j = 0; j < n; j++, walked++)
                b[walked] = 0.5 * (a[walked - n] + a[walked + n]);
        const double *from = b + n * n;
        double *to = a + n * n;
        for (int c = n * n; c > 0; c--) // on ranks
            *--to = 0.9 * *--from;
        for (k = 0; k < n; k++) {
            a[k] = a[n + k], a[(n - 1) * n + k] = a[(n - 2) * n + k];
            a[k * n] = a[k * n + 1], a[k * n + n - 1] = a[k * n + n - 2];
        }
        for (int c = 0; c < n * n; c++) {
            last = a[c] = 0.75 * a[c] + 0.25 * last;
            above += last > 0.4;
            product *= 1 + (float)last / 1e6f;
        }
        for (int c = n * n - 2; c >= 0; c -= 1 + step % 2)
            running = b[c] = b[c] - 0.1 * b[c + 1] + running / 8;
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                mean[j] += a[i * n + j];
        long counts[16] = {0};
        for (int c = 0; c < n * n; c++)
            counts[(int)(a[c] * 15)]++;
        for (int c = 0; c < n * n; c++)
            bins[(int)(a[c] * 15)] += c % 3;
        for (int c = 0; c < n * n; c++)
            a[c] += kick();
        for (place = 1; place < n; place++)
            shift(mean);
        // Their subscripts depend on what they write, or on an integer that they carry.
        for (int c = 0; c < n * n - 1; c++)
            next[c + 1] = (next[c] + step + 1) % (n * n), b[c] += a[next[c]] / 16;
        for (int c = 0; c < n * n; c++)
            if (a[c] > 0.45)
                b[at] = a[c], at = (at + 5) % (n * n);
        printf("%d %d %d %d %d %a %a %a %a\n", k, walked, (int)(to - a), above, at, last, product, running, mean[n / 3]);
        printf("%ld %d %u %a %a %a %a\n", counts[5], bins[6], state, a[0], a[n * n - 1], b[5], b[n * n / 2]);
    }
    return argv == 0;
}
