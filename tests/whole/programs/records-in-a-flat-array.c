// expect: parallel
// Loops that count in fields. Cells stream into different fields of their neighbours, and rows are sorted in place.
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 9000, FIELDS = 5, ROW = 100 };
static float one[(CELLS + 2 * ROW) * FIELDS], other[(CELLS + 2 * ROW) * FIELDS];
static int keys[CELLS * FIELDS], comparisons;

static void stream(const float *from, float *to, int second) {
    for (int i = 0; i < CELLS * FIELDS; i += FIELDS) { // shared
        to[i] = from[i] + from[i + 1];
        to[i + ROW * FIELDS + 1] = from[i + 1] - 1;
        to[i - ROW * FIELDS + second] = from[i + 2] / 2 + i;
    }
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static int counting(const void *a, const void *b) { return a == b ? 0 : (comparisons++, ascending(a, b)); }

int main(int argc, char **argv) {
    int width = FIELDS + argc - 1, radius = 1 + argc;
    (void)argv;
    for (int step = 0; step < 4; step++) {
        stream(one + ROW * FIELDS, other + ROW * FIELDS, 2);
        // Now two cells write one field.
        stream(other + ROW * FIELDS, one + ROW * FIELDS, step % 2);
    }
    for (int row = 0; row < CELLS; row++) { // shared
        for (int k = 0; k <= 2 * radius; k++) keys[row * width + k] = (row + 3) * (k + 7) % 31;
        qsort(&keys[row * width], width, sizeof *keys, ascending);
        for (int at = row * width; at < (row + 1) * width; at++) keys[at] += at % width * 3 % 7 * 9;
    }
    for (int row = 0; row < CELLS - 1; row++) qsort(&keys[row * width], width + 1, sizeof *keys, ascending);
    for (int row = 0; row < CELLS; row++) qsort(&keys[row * width], width, sizeof *keys, counting);
    unsigned hash = comparisons;
    for (int k = 0; k < CELLS * FIELDS; k++) hash = hash * 31 + keys[k] + (unsigned)(long)one[k];
    printf("%u\n", hash);
}
