/* Buffers that change roles, and memory that lives only in a region. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SWEEP(to, from) for (int i = 1; i < n - 1; i++) to[i] = 0.5 * (from[i - 1] + from[i + 1])

// expect: [2 2 0 0]
double *swapped_pointers(int n, int steps, double *cur, double *next) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        SWEEP(next, cur) + t;
        double *old = cur;
        cur = next;
        next = old;
    }
#pragma endscop
    return cur;
}

struct wave { double *past, *now, *next; };
static void swap(double **a, double **b) { double *kept = *a; *a = *b; *b = kept; }

// expect: [2 2 2 1 1 1 0 0 0 0 if]
void rotated_fields_and_a_reader(int n, int steps, struct wave *w, double *out) {
#pragma scop
    while (steps-- > 0) {
        SWEEP(w->next, w->now) - w->past[i];
        swap(&w->past, &w->now);
        swap(&w->now, &w->next);
    }
    for (int i = 0; i < n; i++) out[i] = w->now[i];
#pragma endscop
}

static void relax(int n, int steps, double *a, double *b) {
    for (int t = 1; t <= steps; t++) {
        SWEEP(b, a);
        double *c = a;
        a = b, b = c;
    }
}

// expect: [2 2]
void swapped_in_a_callee(int n, int steps, double *a) {
    static double spare[40];
#pragma scop
    relax(n, steps, a, spare);
#pragma endscop
}

// expect: [2 2]
void chosen_by_parity(int n, int steps, double *a, double *b) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        double *from = t % 2 ? b : a, *to = t % 2 ? a : b;
        SWEEP(to, from);
    }
#pragma endscop
}

// expect: [1] !
void swapped_on_a_condition_on_data(int n, int steps, double *a, double *b) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        SWEEP(b, a);
        if (b[1] > 0.5) swap(&a, &b);
    }
#pragma endscop
}

// expect: [2 2 2 0 0 0]
int rotated_indices(int n, int steps, int past, int now, int next, double u[][40]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        SWEEP(u[next], u[now]) - u[past][i];
        int spare = past;
        past = now, now = next, next = spare;
    }
#pragma endscop
    return now;
}

// expect: [2 2 1 1 0 if]
int a_toggled_index(int n, unsigned steps, int cur, double u[][40], double *out) {
    cur %= 2;
#pragma scop
    for (unsigned t = 0; t < steps; t++) {
        SWEEP(u[1 - cur], u[cur]);
        cur = 1 - cur;
    }
    for (int i = 0; i < n; i++) out[i] = u[cur][i];
#pragma endscop
    return cur;
}

// expect: [2 2 2 0 if]
void an_index_modulo_three(int n, int steps, int cur, double u[][40]) {
#pragma scop
    for (int t = steps; t > 0; t--) {
        SWEEP(u[(cur + 1) % 3], u[cur]) - u[(cur + 2) % 3][i];
        cur = (cur + 1) % 3;
    }
#pragma endscop
}

static void *zeros(size_t bytes) {
    void *p = malloc(bytes);
    if (!p) { perror("malloc"); exit(1); }
    return memset(p, 0, bytes);
}

// expect: [1 1 1 2 2 1 1 u:1 v:1 if]
void allocated_swapped_and_freed(int n, int steps, double *out) {
#pragma scop
    double *u = calloc(n, sizeof *u), *v = zeros(n * sizeof *v);
    assert(u);
    for (int i = 1; i < n - 1; i++) u[i] = i;
    for (int t = 0; t < steps; t++) {
        SWEEP(v, u);
        swap(&u, &v);
    }
    for (int i = 0; i < n; i++) out[i] = u[i];
    free(u);
    if (v) free(v);
#pragma endscop
}

// expect: [2 2 1 grid*2 grid:2 row:2 if]
void a_flat_grid_and_a_row_for_each_iteration(int n, int m, double *out) {
#pragma scop
    double *grid = (double *)malloc(sizeof(double[n][m]));
    if (grid == NULL) return;
    for (int i = 0; i < n; i++) {
        double *row = malloc(m * sizeof(double));
        for (int j = 0; j < m; j++) row[j] = i + j;
        for (int j = 0; j < m; j++) grid[i * m + j] = row[m - 1 - j];
        free(row);
    }
    for (int j = 0; j < m; j++) out[j] = n > 0 ? grid[(n - 1) * m + j] : 0;
    free(grid);
#pragma endscop
}

// expect: [1 1 copy:1]
void a_local_array(int n, double *a) {
#pragma scop
    double copy[n];
    for (int i = 0; i < n; i++) copy[i] = a[i];
    SWEEP(a, copy);
#pragma endscop
}

// expect: [1] [1] ! !
void memory_that_lives_on(int n, double *a) {
#pragma scop
    double *kept = malloc(n * sizeof *kept);
    for (int i = 0; i < n; i++) kept[i] = a[i];
    puts("between");
    SWEEP(a, kept);
    free(kept);
#pragma endscop
}
