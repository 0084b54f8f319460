// expect: parallel
// Variables that each iteration steps by the same amount, and some that only seem to be such.
#include <stdio.h>

enum { N = 300, M = 40 };
static long a[3 * N * M];
static int at;

static void show(const char *way, long last) {
    unsigned long hash = 0;
    for (int k = 0; k < 3 * N * M; k++) hash = hash * 31 + a[k];
    printf("%s %ld %lu\n", way, last, hash);
}

static void all(int n, int m, int *width) {
    int k = 5, i;
    for (i = 0; i < n; i++) // shared
        for (int j = 0; j < m; j++) a[k++] += i - j;
    show("counter", k);
    long *p = a + 3 * N * M;
    for (i = n; i > 0; i--) { // shared
        for (int j = 0; j < m; j++) *--p += i * j;
        p -= 2;
    }
    show("pointer", p - a);
    double sum = 0;
    for (i = 0, k = 7; i < n; i++, k += m, sum += 0.1 * k) { // shared
        if (a[k] % 3 == 0) continue;
        a[k] += k;
    }
    show("in the head", k + (long)(sum * 1e3));
    for (i = 0; i < n; i++) { // shared
        a[i] = a[i] / 2 + at;
        at -= 3;
    }
    show("as a value", at);
    for (i = 0, k = 0; i < n; i++)
        for (int j = 0; j <= i % m; j++) a[k++] += i;
    show("unevenly", k);
    for (i = 0, k = 0; i < n; i++) {
        a[k] += i;
        if (a[k] % 2) k++;
    }
    show("by data", k);
    for (i = 0, k = 0; i < n; i++, k += m - 1)
        for (int j = 0; j < m; j++) a[k + j] = a[k + j] / 2 + i;
    show("overlapping", k);
    k = 1, width = n > N / 2 ? width : &k;
    for (i = 0; i < n && i < 12; i++) a[k] += i, k += *width;
    for (i = 0, k = 1; i < 12; i++) a[k] += i, k += *width;
    show("by itself", k);
}

int main(int argc, char **argv) {
    (void)argv;
    for (int round = 0; round < 3; round++) all(N >> round, M - round * argc, &argc);
}
