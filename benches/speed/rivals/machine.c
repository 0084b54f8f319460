/* Prints the machine's peak in operations, and its memory bandwidth in bytes, for each second on all threads.
 * The peak is that of separate multiplies and adds, since every build here has -ffp-contract=off. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif
typedef double vector __attribute__((vector_size(8 * LANES)));
enum { CHAINS = 7, ROUNDS = 20000000, WORDS = 1 << 26, TURNS = 5 };

static volatile double one = 1, sink;

static void arithmetic(void) {
    vector sums[CHAINS], products[CHAINS], by = one + (vector){0};
    for (int k = 0; k < CHAINS; k++) sums[k] = products[k] = one + (vector){0};
    for (long round = 0; round < ROUNDS; round++)
#pragma GCC unroll 8
        for (int k = 0; k < CHAINS; k++) sums[k] += by, products[k] *= by;
    for (int k = 0; k < CHAINS; k++)
        for (int lane = 0; lane < LANES; lane++) sink = sums[k][lane] + products[k][lane];
}

int main(void) {
    double *a = calloc(WORDS, sizeof *a), *b = calloc(WORDS, sizeof *b), peak = 0, bandwidth = 0;
    if (!a || !b) return 1;
    for (int turn = 0; turn < TURNS; turn++) {
        double start = omp_get_wtime();
#pragma omp parallel
        arithmetic();
        double middle = omp_get_wtime();
#pragma omp parallel for
        for (long k = 0; k < WORDS; k++) a[k] += 1, b[k] += 1;
        double operations = 2.0 * CHAINS * LANES * ROUNDS * omp_get_max_threads() / (middle - start);
        double loaded = 16.0 * WORDS / (omp_get_wtime() - middle);
        peak = operations > peak ? operations : peak;
        bandwidth = loaded > bandwidth ? loaded : bandwidth;
    }
    sink = a[1] + b[1];
    printf("%e %e\n", peak, bandwidth);
    return 0;
}
