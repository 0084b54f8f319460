// expect: parallel
/* Smith-Waterman local alignment of two DNA sequences of lengths n and m with a linear gap
 * penalty: the whole score table, and the best score in it.
 * Arguments: n m */
#include "common.h"

enum { MATCH = 3, MISMATCH = -2, GAP = 3 };

static int max(int a, int b) { return a > b ? a : b; }

static int smith_waterman(int n, int m, const char *a, const char *b, int H[n + 1][m + 1]) {
    int best = 0;
#pragma scop
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            int aligned = H[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? MATCH : MISMATCH);
            int gapped = max(H[i - 1][j], H[i][j - 1]) - GAP;
            H[i][j] = max(0, max(aligned, gapped));
            best = max(best, H[i][j]);
        }
#pragma endscop
    return best;
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 83;
    int m = argc > 2 ? atoi(argv[2]) : 71;
    assert(n > 0 && m > 0);
    char *a = zeros(n), *b = zeros(m);
    int (*H)[m + 1] = zeros(sizeof(int[n + 1][m + 1]));
    for (int i = 0; i < n; i++)
        a[i] = "ACGT"[(int)(4 * uniform())];
    for (int j = 0; j < m; j++) /* a rotated copy of a, with deletions and mutations */
        b[j] = uniform() < 0.7 ? a[(j + j / 23 + n / 3) % n] : "ACGT"[(int)(4 * uniform())];

    double start = now();
    int best = smith_waterman(n, m, a, b, H);
    fprintf(stderr, "seconds %.6f\n", now() - start);

    report("H", H, sizeof(int[n + 1][m + 1]));
    report("best", &best, sizeof best);
    free(a); free(b); free(H);
    return 0;
}
