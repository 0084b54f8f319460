// expect: parallel
// Scratch whose length varies: rows, and lists that a search appends to. Some of it is read where it was not written.
#include <stdio.h>
#include <stdlib.h>

enum { N = 400 };
static int x[N], next[N], length[N];
static long y[N];

static void show(const char *way, long more) {
    unsigned long hash = more;
    for (int k = 0; k < N; k++) hash = hash * 31 + y[k];
    printf("%s %lu\n", way, hash);
}

static void rows(int n, int copies) {
    long *own = malloc(copies * N * sizeof *own), *kept = calloc(N, sizeof *kept);
    for (int i = 0; i < n; i++) { // shared
        int count = copies * length[i];
        for (int k = 0; k < count; k++) own[k] = x[k % N] + i;
        for (int k = 0; k < count; k++) y[i] += own[k] * own[count - 1 - k];
    }
    for (int i = 0; i < n; i++) {
        for (int k = 0; k < length[i]; k++) kept[k] = x[k] + i;
        for (int k = 0; k < length[i]; k++) y[i] += kept[k];
    }
    show("rows", kept[3] + kept[N / 2]), free(own), free(kept);
}

static void lists(int n) {
    int near[N], *far = malloc(N * sizeof *far), stale[N + 1] = {0}, gaps[N] = {0};
    for (int i = 0; i < n; i++) { // shared
        int count = 0, others = 0;
        for (int cell = 0; cell < 3; cell++)
            for (int j = cell; j >= 0; j = next[j]) {
                if (j == i) continue;
                if (abs(x[i] - x[j]) < 20) near[count++] = j;
                else if (x[j] % 2) far[others++] = j;
            }
        for (int k = 0; k < count; k++) y[i] += near[k] * k;
        for (int k = others - 1; k >= 0; k--) y[i] = y[i] / 2 + far[k];
    }
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (int j = 0; j < n; j++)
            if (abs(x[i] - x[j]) < 20) stale[count++] = j;
        for (int k = 0; k <= count; k++) y[i] += stale[k];
    }
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (int j = 0; j < n; j++)
            if (abs(x[i] - x[j]) < 20) {
                if (x[j] % 5) gaps[count] = j;
                count++;
            }
        for (int k = 0; k < count; k++) y[i] += gaps[k];
    }
    show("lists", 0), free(far);
}

int main(int argc, char **argv) {
    (void)argv;
    for (int k = 0; k < N; k++) x[k] = k * k % 101, next[k] = k + 3 < N ? k + 3 : -1, length[k] = k * 37 % N;
    // The block grows where it lies.
    for (int copies = 1; copies < 40; copies *= 3) rows(N - argc, copies);
    lists(N - argc);
}
