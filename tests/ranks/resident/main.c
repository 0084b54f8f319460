/* Arguments: what to do between the steps, the side of the plate, and the number of steps. */
#define _GNU_SOURCE
#include "plate.h"

#include <errno.h>
#include <fenv.h>
#include <math.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static plate now, next;
static long cells;

static void probe(void) { printf("%a\n", AT(&now, now.n - 1, 3)); }

static void source(void) { AT(&now, now.n - 2, 5) += 1.5, probe(); }

static void sums(void) { printf("%a %a\n", total(&now), hottest(&now)); }

static void reload(const char *path) {
    plate copy = new_plate(now.n);
    FILE *file = fopen(path, "rb");
    printf("%zu\n", fread(copy.cell, sizeof(double), cells + 1, file));
    fclose(file), free(now.cell);
    now = copy;
}

/* Out row by row, and in at once. */
static void files(void) {
    FILE *file = fopen("plate.bin", "wb");
    for (int i = 0; i < now.n + 2; i++)
        fwrite(&AT(&now, i, 0), sizeof(double), now.n + 2, file);
    fclose(file);
    reload("plate.bin");
}

static void full(void) {
    FILE *file = fopen("/dev/full", "wb");
    size_t count = fwrite(now.cell, sizeof(double), cells, file);
    printf("%zu %s\n", count, strerror(errno));
}

static void library(void) {
    span all = {now.cell, cells};
    printf("%a\n", unseen_sum(&all));
    step(&next, &now);
    all.first = now.cell;
    unseen_save(&all, "unseen.bin");
    reload("unseen.bin");
}

static jmp_buf landing;

static void leap(plate *p) {
    fill(p), free(p->cell);
    longjmp(landing, 1);
}

/* A freed block's address comes back as zeros, and a block that moves keeps its values. */
static void heap(void) {
    static plate spare;
    spare = new_plate(now.n);
    if (!setjmp(landing))
        leap(&spare);
    spare = new_plate(now.n);
    printf("%a\n", total(&spare));
    free(spare.cell);
    static int times = 1;
    now.cell = realloc(now.cell, cells * sizeof(double) * (times++ % 3 + 1));
    plate shifted = {now.n - 4, now.cell + 3 * now.n};
    fill(&shifted);
    char *line = malloc(4);
    size_t room = 4;
    FILE *text = fmemopen("a line that outgrows the block which the program gave it\n", 57, "r");
    printf("%zd\n", getline(&line, &room, text));
    fclose(text), free(line);
}

static void child(void) {
    fflush(stdout);
    if (!fork())
        sums(), fflush(stdout), _exit(0);
    wait(NULL);
}

static volatile double seen;

static void on_signal(int number) { seen = AT(&now, now.n, number); }

static void handler(void) {
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    step(&next, &now), raise(SIGUSR1);
    signal(SIGUSR1, SIG_DFL);
    printf("%a\n", seen);
}

static void environment(void) {
    fesetround(FE_UPWARD), feclearexcept(FE_ALL_EXCEPT), errno = 0;
    step(&next, &now);
    for (int i = 1; i <= now.n; i++)
        for (int j = 1; j <= now.n; j++)
            AT(&next, i, j) = log(i < now.n ? 1 + AT(&now, i, j) : 0 * AT(&now, i, j));
    int error = errno, divided = !!fetestexcept(FE_DIVBYZERO);
    fesetround(FE_TONEAREST);
    printf("%d %d %a\n", error, divided, hottest(&next));
}

enum { SIDE = 70 };
static double fixed[SIDE][SIDE], turned[SIDE][SIDE];

/* Rows of their own, static arrays and the stack, and a loop across the rows that ranks hold. */
static void homes(void) {
    double local[SIDE][SIDE], *rows[2][SIDE];
    for (int i = 0; i < SIDE; i++)
        rows[0][i] = malloc(SIDE * sizeof(double)), rows[1][i] = malloc(SIDE * sizeof(double));
    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            rows[0][i][j] = local[i][j] = fixed[i][j] += AT(&now, 1 + i % now.n, 1 + j % now.n) / (1 + j);
    for (int j = 0; j < SIDE; j++)
        for (int i = 1; i < SIDE; i++)
            turned[i][j] = turned[i - 1][j] / (2 + fixed[j][i]) + local[i][j];
    for (int i = 1; i < SIDE - 1; i++)
        for (int j = 0; j < SIDE; j++)
            rows[1][i][j] = rows[0][i - 1][j] / (3 + rows[0][i + 1][j]) + turned[i][j];
    double sum = 0;
    for (int i = 1; i < SIDE - 1; i++)
        sum = 0.5 * sum + rows[1][i][i] + local[i][SIDE - i] + turned[i][1], free(rows[0][i]), free(rows[1][i]);
    printf("%a\n", sum);
}

static double mirror[200 * 200];

/* Between blocks, into a static array whose ends are mirrored, and within one block. */
static void copies(void) {
    long some = cells < 200 * 200 ? cells : 200 * 200;
    memcpy(next.cell, now.cell, cells * sizeof(double));
    memset(now.cell, 0, cells * sizeof(double));
    memset(now.cell + cells / 3, 0x3f, cells / 2 * sizeof(double));
    memcpy(mirror, next.cell + cells - some, some * sizeof(double));
    printf("%a %a %a %a\n", total(&now), total(&next), mirror[some / 2], mirror[some - now.n - 5]);
    memmove(next.cell + 5, next.cell, (cells - 5) * sizeof(double));
    step(&now, &next);
}

static void swap_by_copy(void) { memcpy(next.cell, now.cell, cells * sizeof(double)), memcpy(now.cell, next.cell, cells * sizeof(double)); }

static void last_words(void) {
    static int times;
    if (!times++)
        atexit(sums);
}

static int has_destructor;

__attribute__((destructor)) static void very_last_words(void) {
    if (has_destructor)
        probe();
}

static void destructor(void) { has_destructor = 1; }

static void crash(void) { *(volatile double *)(cells & 8) = 0; }

static void peak(void) {
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    for (long kilobytes; fgets(line, sizeof line, status);)
        if (sscanf(line, "VmHWM: %ld", &kilobytes) == 1)
            fprintf(stderr, "%ld\n", kilobytes);
    fclose(status);
}

static const struct {
    const char *name;
    void (*act)(void);
} acts[] = {{"source", source}, {"sums", sums},   {"files", files},         {"full", full},         {"library", library},
            {"heap", heap},     {"child", child}, {"handler", handler},     {"environment", environment}, {"homes", homes},
            {"last", last_words}, {"destructor", destructor}, {"crash", crash}, {"peak", peak}, {"copies", copies},
            {"swap", swap_by_copy}};

int main(int argc, char **argv) {
    if (argc < 4)
        return 2;
    while (strstr(argv[1], "keyless") && pkey_alloc(0, 0) >= 0)
        continue;
    int n = atoi(argv[2]);
    now = new_plate(n), next = new_plate(n), cells = (long)(n + 2) * (n + 2);
    fill(&now);
    for (int pass = atoi(argv[3]); pass > 0; pass--)
        for (size_t k = 0; k < sizeof acts / sizeof *acts; k++)
            if (strstr(argv[1], acts[k].name))
                step(&next, &now), acts[k].act();
    step(&next, &now), probe();
    return 0;
}
