// expect: same
/* A random program, run at sizes below, at and past tile edges. Arguments, for one other size: n m steps */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Folds a value into a checksum. NaNs count as one, since their sign is the compiler's choice. */
static unsigned long long mix(unsigned long long hash, double value) {
    unsigned long long bits = 1;
    if (value == value) memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * 0x100000001b3u;
    return hash ^ hash >> 29;
}

static void kernel(int n, int m, int steps, int ePARAMETERS) {
    double total = 0.5, last = 0.25, largest = -2;
    unsigned count = 7;
    int size[] = {n, m}, plane = n % 2;
#pragma scop
REGION
#pragma endscop
    printf("n %d m %d steps %d: scalars %llx", n, m, steps, mix(mix(mix(count + plane, total), last), largest));
}

static int draw(void) {
    static unsigned long long state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % 1001;
}

#define MAKE(type, a, length, value) \
    int a##_length = length; \
    type *a = malloc(a##_length * sizeof *a); \
    for (int x = 0; x < a##_length; x++) a[x] = value
#define ROWS(type, a) \
    type *a##_rows[e]; \
    for (int x = 0; x < e; x++) a##_rows[x] = a + (e - 1 - x) * e
#define SHOW(a) \
    hash = 0; \
    for (int x = 0; x < a##_length; x++) hash = mix(hash, a[x]); \
    printf(" " #a " %llx", hash); \
    free(a)

static void try_size(int n, int m, int steps) {
    int most = n > m ? n : m, e = 2 * (most > steps ? most : steps) + 8;
    unsigned long long hash;
MAKE_ALL
    kernel(n, m, steps, eARGUMENTS);
SHOW_ALL
    printf("\n");
}

int main(int argc, char **argv) {
    static const int sizes[][3] = {{0, 0, 1}, {0, 5, 2}, {6, 0, 2}, {5, 5, 0}, {1, 1, 1}, {2, 3, 2}, {3, 4, 5},
                                   {4, 4, 4}, {5, 3, 3}, {8, 9, 9}, {17, 7, 3}, {15, 16, 5}, {33, 31, 2}, {32, 65, 2}};
    if (argc > 3)
        try_size(atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));
    else
        for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++) try_size(sizes[k][0], sizes[k][1], sizes[k][2]);
    return 0;
}
