/* expect: parallel in every region, test: ranks. Conditions never hold where the memory is read-only. */
#define _DEFAULT_SOURCE
#include "common.h"
#include <sys/mman.h>

enum { N = 40 };

static void *constant(const void *values, size_t bytes) {
    void *pages = memcpy(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), values, bytes);
    mprotect(pages, bytes, PROT_READ);
    return pages;
}

static void clamp(int n, double a[n][n], double most) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (a[i][j] > most) a[i][j] = most;
#pragma endscop
}

static void clamp_rows(int n, double **a, double most) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++)
            if (a[i][j] > most) a[i][j] = most;
#pragma endscop
}

static void count(int n, const double *a, double most, long *over, double *largest) {
#pragma scop
    for (int i = 0; i < n; i++) {
        if (a[i] > most) ++*over;
        if (a[i] > most && a[i] > *largest) *largest = a[i];
    }
#pragma endscop
}

static void shorten(int n, double d[n][n]) {
#pragma scop
    for (int k = 0; k < n; k++)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                if (d[i][k] + d[k][j] < d[i][j]) d[i][j] = d[i][k] + d[k][j];
#pragma endscop
}

static void untab(int n, char *text) {
#pragma scop
    for (int i = 0; i < n; i++)
        if (text[i] == '\t') text[i] = ' ';
#pragma endscop
}

/* A private mapping shows later changes to its file only in pages that were never stored to. */
static void leave_a_file_clean(void) {
    FILE *file = tmpfile();
    fwrite(drawn(N * N), sizeof(double), N * N, file), fflush(file);
    double *mapped = mmap(NULL, N * N * sizeof *mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE, fileno(file), 0);
    clamp(N, (void *)mapped, 1);
    rewind(file), fwrite(drawn(N * N), sizeof(double), N * N, file), fflush(file);
    show("mapped", mapped, N * N * sizeof *mapped);
}

int main(void) {
    static const char text[N * N] = "no tabs";
    untab(N * N, (char *)text), leave_a_file_clean();
    double *a = drawn(N * N), *fixed = constant(a, N * N * sizeof *a), *rows[N], largest = 0;
    long over = 0;
    clamp(N, (void *)fixed, 1), clamp(N, (void *)a, 0.4);
    for (int i = 0; i < N; i++) rows[i] = (i % 2 ? a : fixed) + i * N;
    for (int i = 1; i < N; i += 2) a[i * N + i] = 2;
    clamp_rows(N, rows, 1);
    show("clamped", a, N * N * sizeof *a);

    count(N * N, a, 1, constant(&over, sizeof over), constant(&largest, sizeof largest));
    count(N * N, a, 1, NULL, NULL);
    count(N * N, a, 0.3, &over, &largest);
    printf("%ld %a\n", over, largest);

    for (int k = 0; k < N * N; k++) a[k] = floor(100 * fabs(a[k]));
    shorten(N, (void *)a);
    shorten(N, constant(a, N * N * sizeof *a));
    show("shortest", a, N * N * sizeof *a);
}
