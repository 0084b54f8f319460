/* What the examples share: inputs that repeat, a clock, and a checksum of the results. */
#ifndef COMMON_H
#define COMMON_H

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double uniform(void) { /* reproducible pseudo-random numbers in [0, 1) */
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 11) * 0x1p-53;
}

static inline void *zeros(size_t bytes) {
    void *p = aligned_alloc(64, (bytes / 64 + 1) * 64);
    if (!p) { perror("aligned_alloc"); exit(1); }
    return memset(p, 0, bytes);
}

static inline void report(const char *name, const void *data, size_t bytes) {
    uint64_t hash = 0xcbf29ce484222325u; /* FNV-1a */
    for (size_t k = 0; k < bytes; k++)
        hash = (hash ^ ((const unsigned char *)data)[k]) * 0x100000001b3u;
    printf("%s %016llx\n", name, (unsigned long long)hash);
}

static inline double now(void) {
    struct timespec ts;
    timespec_get(&ts, TIME_UTC);
    return ts.tv_sec + 1e-9 * ts.tv_nsec;
}

#endif
