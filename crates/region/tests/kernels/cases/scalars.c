/* Statements, their locals, and the expansion of what they share. */
#include <stdio.h>

// expect: [2 3 2 sum:2]
void dot_products(int n, double **a, double **c) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += a[i][k] * a[j][k];
            c[i][j] = sum;
        }
#pragma endscop
}

// expect: [1 1]
void one_statement_for_a_shared_scalar(int n, double *a, double *b, double *c) {
    double x;
    int i, r;
#pragma scop
    for (i = 0; i < n; i++) {
        x = a[i];
        for (r = 1; r <= 4; r++) x += a[i + r];
        if (x > 2) x = 2;
        b[i] = x;
        c[i] = a[i];
    }
#pragma endscop
}

// expect: [1 2 1 2 3 2 s:1 s:2]
void two_live_ranges(int n, double **a) {
    double s;
#pragma scop
    for (int j = 0; j < n; j++) {
        s = a[j][j];
        for (int k = 0; k < j; k++) s -= a[j][k];
        a[j][j] = s;
        for (int i = j + 1; i < n; i++) {
            s = a[i][j];
            for (int k = 0; k < j; k++) s -= a[i][k] * a[j][k];
            a[i][j] = s;
        }
    }
#pragma endscop
}

// expect: [1 1 2 2 2 scale:1 row:2]
double last_values(int n, int m, double **a, double *row) {
    double scale = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
        scale = 1.5 + a[i][0];
        for (int j = 0; j < m; j++) row[j] = a[i][j] / scale;
        for (int j = 0; j < m; j++) a[i][j] = row[j] - row[m - 1 - j];
    }
#pragma endscop
    return scale;
}

// expect: [2 2 row:2]
void a_private_row(int n, double **a) {
    double row[20];
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) row[j] = a[i][j];
        for (int j = 0; j < n; j++) a[i][j] = row[n - 1 - j];
    }
#pragma endscop
}

// expect: [2 3 2 row:2 if]
void a_row_read_as_far_as_it_is_written(int n, int m, double **a, double *row) {
#pragma scop
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++)
            for (int k = 0; k < 2; k++) row[2 * j + k] = a[i][j] + k;
        for (int j = 0; j < m; j++) a[i][j] = row[j];
    }
#pragma endscop
}

// expect: [2 2]
void a_grid_in_a_time_loop(int n, int steps, double *u, double *next) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++) next[i] = u[i - 1] + u[i + 1];
        for (int i = 1; i < n; i++) u[i] = next[i];
    }
#pragma endscop
}

// expect: [1 2 1 2 1 t:2]
void a_declared_row(int n, double **a, double *b) {
#pragma scop
    for (int i = 0; i < n; i++) {
        double t[400];
        t[0] = b[i];
        for (int j = 1; j <= n; j++) t[j] = t[j - 1] + a[i][j];
        t[n] *= 2;
        for (int j = 0; j < n; j++) a[i][j] = t[n - j];
        b[i] = t[n];
    }
#pragma endscop
}

// expect: [1]
void a_small_local_array(int n, double **a) {
#pragma scop
    for (int i = 0; i < n; i++) {
        double t[3];
        for (int k = 0; k < 3; k++) t[k] = a[i][k];
        for (int k = 0; k < 3; k++) a[i][k] = t[(k + 1) % 3];
    }
#pragma endscop
}

// expect: [1 2 x:1]
void written_in_both_branches(int n, double **a) {
    double x;
#pragma scop
    for (int i = 0; i < n; i++) {
        if (a[i][0] > 0.5) x = 1;
        else x = a[i][1];
        for (int j = 0; j < n; j++) a[i][j] += x;
    }
#pragma endscop
}

// expect: [1r 2]
void kept_from_an_earlier_iteration(int n, double **a, double x) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (a[i][0] > 0.5) x = a[i][1];
        for (int j = 0; j < n; j++) a[i][j] += x;
    }
#pragma endscop
}

// expect: [1 1 2 x:1]
void read_on_the_next_entry(int n, double **a, double x) {
#pragma scop
    a[0][0] = x;
    for (int i = 0; i < n; i++) {
        x = a[i][1];
        for (int j = 0; j < n; j++) a[i][j] += x;
    }
#pragma endscop
}

// expect: [1 1 1 k:1]
int a_search(int n, double a[20][20], int *at) {
    int k = 0;
#pragma scop
    for (int i = 0; i < n; i++) {
        for (k = 0; k < n; k++) {
            if (a[i][k] > 0.7) break;
            a[i][k] = 0;
        }
        at[i] = k;
    }
#pragma endscop
    return k;
}

// expect: [1 if]
void sparse_rows(int n, int *start, int *column, double *x, double *y) {
#pragma scop
    for (int r = 0; r < n; r++) {
        double sum = y[r];
        for (int k = start[r]; k < start[r + 1]; k++) sum += x[column[k]];
        y[r] = sum;
    }
#pragma endscop
}

// expect: [1]
void a_histogram(int n, int *bin, double *weight) {
    static double mass[4];
#pragma scop
    for (int i = 0; i < n; i++) mass[bin[i]] += weight[i];
#pragma endscop
}

// expect: [2 2 if]
void inspected_once(int n, int steps, int *left, double *x, double *y) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) y[i] = left[i] > 1 ? x[left[i] - 2] : x[i];
        for (int i = 0; i < n; i++) x[i] = y[i] + t;
    }
#pragma endscop
}

// expect: !
void subscripts_that_the_loop_writes(int n, int *next, double *x, double *y) {
#pragma scop
    for (int i = 0; i < n; i++) {
        y[i] = x[next[i]];
        next[i + 1] = i;
    }
#pragma endscop
}

// expect: [1] [1] !
void around_output(int n, double *a, double *b) {
#pragma scop
    for (int i = 0; i < n; i++) a[i] += b[i];
    printf("%a", a[0]);
    for (int i = 0; i < n; i++) b[i] += a[i];
#pragma endscop
}

// expect: [1] [1]
void a_bound_from_data(int n, int *count, double *a) {
    int m;
#pragma scop
    for (int i = 0; i < n; i++) count[i] += 1;
    m = count[0];
    for (int i = 0; i < m; i++) a[i] += 1;
#pragma endscop
}

// expect: [1] [1]
void a_declaration_that_outlives_its_run(int n, double *a) {
#pragma scop
    for (int i = 0; i < n; i++) a[i] += 1;
    double first = a[0];
    for (int i = 0; i < n; i++) a[i] /= first;
#pragma endscop
    a[n] = first;
}

// expect: [2 2 0 0]
void rotating_planes(int n, int steps, int old, int new, double u[16][20]) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n; i++) u[new][i] = u[old][i - 1] + u[old][i + 1];
        int spare = old;
        old = new;
        new = spare;
    }
#pragma endscop
}

// expect: [1 1r 1] !
void until_converged(int n, int sweeps, double *x, double *next) {
    double change = 1;
#pragma scop
    while (sweeps > 0 && change > 0.01) {
        change = 0;
        for (int i = 1; i < n; i++) {
            next[i] = 0.3 * (x[i - 1] - x[i + 1]);
            if (next[i] - x[i] > change) change = next[i] - x[i];
        }
        for (int i = 1; i < n; i++) x[i] = next[i];
        sweeps--;
    }
#pragma endscop
}
