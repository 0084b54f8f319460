/* Kernels on ranks that are short of memory. Arguments: the case, the rank to limit, and the megabytes that it has left. */
#define _GNU_SOURCE
#include "../programs/common.h"
#include <sys/resource.h>
#include <unistd.h>

enum { SMALL = 100, LARGE = 3000 };

/* Only once the job has started is it known how much MPI takes. Without ranks there is no such file. */
static void allow_only(const char *rank, long megabytes) {
    char path[64];
    long process, pages;
    snprintf(path, sizeof path, "pid%s", rank);
    FILE *in = fopen(path, "r");
    if (!in || fscanf(in, "%ld", &process) != 1)
        return;
    snprintf(path, sizeof path, "/proc/%ld/statm", process);
    if (fscanf(fopen(path, "r"), "%*d %*d %*d %*d %*d %ld", &pages) != 1)
        abort();
    rlim_t bytes = pages * sysconf(_SC_PAGESIZE) + (megabytes << 20);
    if (prlimit(process, RLIMIT_DATA, &(struct rlimit){bytes, bytes}, NULL))
        abort();
}

static void arrays(int n, double a[][LARGE]) {
#pragma scop
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) a[i][j] += i + j;
#pragma endscop
}

static void temporaries(int n, double *diagonal) {
#pragma scop
    double (*u)[n] = malloc(n * sizeof *u);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) u[i][j] = diagonal[i] + j;
    for (int t = 0; t < 2; t++)
        for (int i = 1; i < n; i++)
            for (int j = 1; j < n; j++) u[i][j] = 0.5 * (u[i - 1][j] + u[i][j - 1]);
    for (int i = 0; i < n; i++) diagonal[i] = u[i][i];
    free(u);
#pragma endscop
}

static void gather(int n, const int *from, double *x, double *y) {
#pragma scop
    for (int t = 0; t < 2; t++) {
        for (int i = 0; i < n; i++) y[i] = x[from[i]] + i;
        for (int i = 0; i < n; i++) x[i] = 0.5 * y[i];
    }
#pragma endscop
}

int main(int argc, char **argv) {
    double (*a)[LARGE] = calloc(LARGE, sizeof *a);
    int *from = calloc(LARGE * 500, sizeof *from);
    allow_only(argv[2], atoi(argv[argc - 1]));
    if (!strcmp(argv[1], "arrays"))
        arrays(SMALL, a), arrays(LARGE, a), arrays(SMALL, a);
    if (!strcmp(argv[1], "temporaries"))
        temporaries(SMALL, a[1]), temporaries(LARGE, a[1]), temporaries(SMALL, a[1]);
    if (!strcmp(argv[1], "gather"))
        gather(LARGE * 500, from, a[0], a[1000]);
    for (int i = 1; i < LARGE; i += i < SMALL ? 30 : 500) show("row", a[i], sizeof *a);
}
