/* Inputs that repeat, and checksums, for the programs that try several spellings of one idiom. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline double draw(void) { /* in [-0.5, 0.5) */
    static unsigned long long state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(state >> 11) * 0x1p-53 - 0.5;
}

static inline void *drawn(size_t count) {
    double *values = malloc((count + 1) * sizeof *values);
    for (size_t k = 0; k < count; k++) values[k] = draw();
    return values;
}

static inline void show(const char *name, const void *data, size_t bytes) {
    unsigned long long hash = 0xcbf29ce484222325u;
    for (size_t k = 0; k < bytes; k++) hash = (hash ^ ((const unsigned char *)data)[k]) * 0x100000001b3u;
    printf("%s %016llx\n", name, hash);
}
