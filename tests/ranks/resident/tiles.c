/* Each sweep lies in a loop over tiles, of which there is one. Arguments: tiles steps */
#include <stdio.h>
#include <stdlib.h>

enum { N = 400 };

static double (*now)[N][N], (*next)[N][N];

static double heat(double a[N][N]) {
    double total = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++) total += a[i][j];
    return total;
}

static void smooth(double to[N][N], double from[N][N]) {
    for (int i = 1; i < N - 1; i++)
        for (int j = 0; j < N; j++) to[i][j] = (from[i - 1][j] + from[i + 1][j]) / 3 + j;
}

int main(int argc, char **argv) {
    int tiles = atoi(argv[1]);
    now = calloc(tiles, sizeof *now), next = calloc(tiles, sizeof *next);
    for (int step = atoi(argv[2]); step > 0; step--) {
        double total = 0, (*old)[N][N] = now;
        smooth(next[0], now[0]);
        now = next, next = old;
        for (int tile = 0; tile < tiles; tile++) total += heat(now[tile]);
        printf("%a\n", total);
    }
    return 0;
}
