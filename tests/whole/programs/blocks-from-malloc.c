// expect: parallel
// All vectors come from one call of calloc, and some point into others. Only the blocks at run time tell them apart.
#include <stdio.h>
#include <stdlib.h>

enum { N = 9000 };
typedef struct { long *data; } vector;
static int from[N];

static void make(vector *v, const vector *within, long count) {
    v->data = within ? within->data + count : calloc(count, sizeof *v->data);
}

static void product(const vector *x, vector *y) {
    const long *in = x->data;
    long *out = y->data;
    for (int i = 0; i < N; i++) out[i] = in[from[i]] + i % 7; // shared
    printf("%ld\n", out[N - 1]);
}

int main(void) {
    vector a, b, part;
    for (int round = 0; round < 4; round++) {
        for (int i = 0; i < N; i++) from[i] = round % 2 ? i : N - 1 - i;
        make(&a, NULL, N + 1), make(&b, NULL, N), make(&part, &a, 1);
        product(&a, &b), product(&b, &a), product(&a, &a), product(&a, &part);
        // The second block's address may now lie within the first.
        long gap = (long)((size_t)b.data - (size_t)a.data) / (long)sizeof(long);
        free(b.data), a.data = realloc(a.data, 3 * N * sizeof *a.data);
        for (int i = 0; i < 3 * N; i++) a.data[i] = 0;
        gap = gap > 0 && gap < 2 * N ? gap : N;
        for (int i = 0; i < N; i++) from[i] = gap + i - 1;
        make(&part, &a, gap), product(&a, &part), free(a.data);
    }
}
