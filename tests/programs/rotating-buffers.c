/* expect: parallel. Time loops rotate their buffers by pointer, by field, in a callee and by index, for every remainder of steps. */
#include <stdio.h>

enum { N = 203 };
static double first[N], second[N], third[N], planes[3][N];
#define SWEEP(to, from) for (int i = 1; i < N - 1; i++) to[i] = 0.4 * from[i - 1] + 0.5 * from[i + 1]

struct wave { double *past, *now, *next; };

static void swap(double **a, double **b) {
    double *kept = *a;
    *a = *b;
    *b = kept;
}

static void by_field(int steps, struct wave *w) {
#pragma scop
    while (steps--) {
        SWEEP(w->next, w->now) - 0.25 * w->past[i];
        swap(&w->past, &w->now);
        swap(&w->now, &w->next);
    }
#pragma endscop
}

static void relax(int steps, double *a, double *b) {
    for (int t = 1; t <= steps; t++) {
        SWEEP(b, a) + t;
        double *c = a;
        a = b, b = c;
    }
}

static void in_a_callee(int steps, double *other) {
#pragma scop
    relax(steps, first, other);
#pragma endscop
}

static int by_index(int steps, int cur) {
#pragma scop
    for (int t = steps; t > 0; t--) {
        SWEEP(planes[(cur + 1) % 3], planes[cur]) - 0.25 * planes[(cur + 2) % 3][i];
        if (++cur == 3) cur = 0;
    }
    for (int i = 0; i < N; i++) third[i] += planes[cur][i];
#pragma endscop
    return cur;
}

int main(void) {
    struct wave w = {first, second, third};
    for (int i = 0; i < N; i++) first[i] = planes[0][i] = i % 7, second[i] = planes[1][i] = i % 5 * 0.3;
    for (int steps = 0, cur = 0; steps < 8; steps++) {
        by_field(steps, &w);
        in_a_callee(steps, steps == 5 ? first : second);
        cur = by_index(steps, cur);
        printf("%d %d %d %d\n", cur, w.past == first, w.now == first, w.now == second);
    }
    for (int i = 0; i < N; i++) printf("%a %a %a %a\n", first[i], second[i], third[i], planes[i % 3][i]);
    return 0;
}
