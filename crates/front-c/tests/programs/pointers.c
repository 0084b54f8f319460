/* Pointers that are declared at the top of a function and set where they are needed. */
#include <stdio.h>

static double a[30], b[30];

static void halve(double *v, int rows) {
    double *row;
    for (int i = 0; i < rows; i++) {
        row = v + 5 * i;
        row[1] /= 2;
    }
}

static void replaced(int n, double **rows) {
    double *p, *q = NULL;
    int i, j;
#pragma scop
    for (i = 0; i < n; i++) {
        p = rows[i], q = b + 5 * i;
        for (j = 0; j < 5; j++) *q++ += p[j];
    }
    for (i = 0; i < n; i++)
        for (j = 0, p = &b[i]; j < n; j++, p += 5) a[i] += *p;
    halve(a, n);
#pragma endscop
}

static void kept(int n) {
    double *after = a, *carried = a, *chosen = a, *stepped, *outside = a, *twice;
#pragma scop
    for (int i = 0; i < n; i++) {
        after = b + i; /* stays */
        after[1] += 1;
    }
    for (int i = 0; i < n; i++) {
        carried[i] += 2;
        carried = b + i; /* stays */
    }
    for (int i = 0; i < n; i++) {
        if (i & 1)
            chosen = b;
        chosen[i] += 3;
    }
    stepped = a;
    for (int i = 0; i < n; i++, stepped = b + i) stepped[0] += 4; /* stays */
    for (int i = 0; i < n; i++) {
        outside = b + i; /* stays */
        *outside += 5;
    }
    outside[2] += 6;
    for (int i = 0; i < n; i++) {
        twice = a;
        if (i & 2)
            twice = b;
        twice[i] += 7;
    }
#pragma endscop
    printf("%a\n", *after);
}

int main(void) {
    double *rows[6];
    for (int i = 0; i < 30; i++) a[i] = i * 0.7, rows[i / 5] = a + 25 - i / 5 * 5;
    replaced(5, rows);
    kept(6);
    for (int i = 0; i < 30; i++) printf("%a %a\n", a[i], b[i]);
    return 0;
}
