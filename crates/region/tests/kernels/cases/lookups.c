/* Subscripts that depend on what the kernel computes. */

// expect: [2 2 table? weight? if]
void lookups_in_a_time_loop(int n, int steps, const int *table, int *weight, int *state) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) {
            int k = state[i];
            for (int c = 0; c < k; c++) k = (table[k] + weight[k / 2]) % 4;
            state[i] = k;
        }
        if (t % 2 == 0)
            for (int g = 0; g < n / 2; g++) weight[g] = state[2 * g] % 3;
    }
#pragma endscop
}

// expect: [1 1 edge? if]
void a_search_and_a_division_by_its_result(int n, const int *edge, int *bin, int *share) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int k = bin[i];
        while (k < 9 && edge[k] < 2) k++;
        bin[i] = k + 1;
        share[i] = 100 / bin[i];
    }
#pragma endscop
}

// expect: [1 if]
void a_mask_bounds_its_subscript(int n, int size, const double *table, int *hash, double *out) {
#pragma scop
    for (int i = 0; i < n; i++) {
        int h = hash[i] * 5 + 1;
        out[i] = table[h & (size - 1)];
        hash[i] = h % 7;
    }
#pragma endscop
}

// expect: !
void writes_are_not_guessed(int n, int *count, int *bin) {
#pragma scop
    for (int i = 0; i < n; i++) bin[i] = count[bin[i]]++ % 4;
#pragma endscop
}
