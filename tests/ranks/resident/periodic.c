/* One step of a grid in each of the usual spellings of its edges. Arguments: the spelling, and the steps. */
#include <stdio.h>
#include <stdlib.h>

static const int across[] = {0, 1, 0, -1}, down[] = {1, 0, -1, 0};

static int wrapped(int i, int n) {
    if (i < 0)
        i += n;
    if (i >= n)
        i -= n;
    return i;
}

int main(int argc, char **argv) {
    int n = 253 + argc, *above = malloc(n * sizeof *above), *below = malloc(n * sizeof *below), way = *argv[1];
    double *a = malloc(n * n * sizeof *a), *b = calloc(n * n, sizeof *b), *old, total = 0;
    for (int i = 0; i < n; i++)
        above[i] = (i + n - 1) % n, below[i] = (i + 1) % n;
    for (int c = 0; c < n * n; c++)
        a[c] = c % 31;
    for (int step = atoi(argv[2]); step > 0; step--, old = a, a = b, b = old) {
        if (way == '%')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    b[i * n + j] = (a[(i + n - 1) % n * n + j] + a[(i + 1) % n * n + (j + 1) % n]) / 2;
        if (way == 'm')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    b[i * n + j] = (a[((i - 1) & (n - 1)) * n + j] + a[((i + 1) & (n - 1)) * n + j]) / 2;
        if (way == 'c')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    b[i * n + j] = (a[(i ? i - 1 : n - 1) * n + j] + a[(i == n - 1 ? 0 : i + 1) * n + j]) / 2;
        if (way == 'i')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    b[i * n + j] = (a[wrapped(i - 1, n) * n + wrapped(j + 1, n)] + a[wrapped(i + 1, n) * n + j]) / 2;
        if (way == 't')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++)
                    b[i * n + j] = (a[above[i] * n + below[j]] + a[below[i] * n + j]) / 2;
        if (way == 'd')
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++) {
                    double sum = 0;
                    for (int q = 0; q < 4; q++)
                        sum += a[(i + down[q] + n) % n * n + (j + across[q] + n) % n];
                    b[i * n + j] = sum / 4;
                }
        if (way == 'w') {
            for (int k = 0; k < n; k++)
                a[k] = a[n + k], a[k * n] = a[k * n + 1];
            for (int i = 1; i < n - 1; i++)
                for (int j = 1; j < n; j++)
                    b[i * n + j] = (a[(i - 1) * n + j - 1] + a[(i + 1) * n + j]) / 2;
        }
    }
    for (int c = 0; c < n * n; c++)
        total += a[c] * (c % 7);
    printf("%a\n", total);
}
