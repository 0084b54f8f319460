// expect: threads. Iterations that follow chains of uneven length are interleaved, also where a speculation fails.
#include <stdio.h>
#include <stdlib.h>

static void walk(int n, int m, const int next[m], const double weight[m], double *sum, int *ends) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int at = i % m, steps;
        double total = i;
        for (steps = 0; steps < next[i % m] % 7; steps += 2) {
            total = total / 3 + weight[at];
            at = next[at];
        }
        while (at % 5) {
            if (weight[at] > 0.9)
                break;
            for (int k = 0; k < 2; k++)
                total += k * weight[at];
            at = next[at];
            if (++steps > 40)
                break;
        }
        sum[i] = total;
        ends[i] = at + 1000 * steps;
    }
#pragma endscop
}

/* Nothing says how long `table` is, or that it begins where it points. */
static void look_up(int n, const double *table, double *state, int least) {
#pragma scop
    for (int i = 0; i < n; i++) {
        double x = state[i];
        int rounds = 1 + (int)(4 * x);
        for (int r = 0; r < rounds; r++)
            x = table[least + (int)(x * 500)];
        state[i] = x;
    }
#pragma endscop
}

int main(void) {
    enum { M = 1009, N = 40013 };
    int *next = malloc(M * sizeof *next), *ends = malloc(N * sizeof *ends);
    double *weight = malloc(M * sizeof *weight), *sum = malloc(N * sizeof *sum);
    for (int k = 0; k < M; k++)
        next[k] = (k * 37 + 11) % M, weight[k] = k * 61 % M / (double)M;
    const int sizes[] = {0, 15, 16, 17, N};
    for (int s = 0; s < 5; s++) {
        double check = 0;
        walk(sizes[s], M, next, weight, sum, ends);
        for (int i = 0; i < sizes[s]; i++)
            check = check / 2 + sum[i] + ends[i], sum[i] = i % 97 / 97.0;
        look_up(sizes[s], weight, sum, 3);
        look_up(sizes[s], weight + 20, sum, -20);
        for (int i = 0; i < sizes[s]; i++)
            check += sum[i] * (i % 13);
        printf("%a\n", check);
    }
    return 0;
}
