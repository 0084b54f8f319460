// expect: same
FLAGS
/* A random program, run at sizes below, at and past tile edges. Arguments, for one other run: n m steps number
 *
 * A plain copy of the region runs first, and its faults tell which pages it reads and which it writes. The region itself
 * then gets no more than that. */
#define _DEFAULT_SOURCE
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* Folds a value into a checksum. NaNs count as one, since their sign is the compiler's choice. */
static unsigned long long mix(unsigned long long hash, double value) {
    unsigned long long bits = 1;
    if (value == value) memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * 0x100000001b3u;
    return hash ^ hash >> 29;
}

static const int offsets[] = {-1, 0, 2, 1};

__attribute__((noinline)) static void kernel(int n, int m, int steps, int ePARAMETERS) {
    double total = 0.5, last = 0.25, largest = -2;
    unsigned count = 7;
    int size[] = {n, m}, plane = n % 2;
#pragma scop
REGION
#pragma endscop
    printf("n %d m %d steps %d: scalars %llx", n, m, steps, mix(mix(mix(count + plane, total), last), largest));
}

/* No load or store of this copy may be optimised away. */
#define KEEP __asm__ volatile("" ::: "memory")
__attribute__((noinline)) static void rehearse(int n, int m, int steps, int ePARAMETERS) {
    volatile double total = 0.5, last = 0.25, largest = -2;
    volatile unsigned count = 7;
    int size[] = {n, m}, plane = n % 2;
    KEEP;
LITERALLY
}

/* An array between two unreadable pages, and the rights that each of its pages needs. */
static struct array {
    char *pages, *first;
    long bytes, count, size;
    int is_floating;
    unsigned char *rights;
} arrays[8], *next;
static long page, run;

/* In every fourth run the values are so small that conditions fail and products underflow. */
static int is_faint(void) { return run % 4 == 2; }

/* Fills the elements in one page, or folds them into `hash`. */
static void visit(const struct array *a, long k, unsigned long long *hash) {
    char *at = a->pages + k * page, *end = at + page;
    for (at = at < a->first ? a->first : at; at < end && at < a->first + a->bytes; at += a->size) {
        unsigned long drawn = (at - a->first + (a - arrays) + 1) * 0x9e3779b97f4a7c15u;
        union { long whole; float single; double twice; } value = {(drawn ^ drawn >> 29) * 0xbf58476d1ce4e5b9u % 1001};
        if (hash) {
            value.whole = 0, memcpy(&value, at, a->size);
            *hash = mix(*hash, !a->is_floating ? value.whole % 1000003 : a->size == 4 ? value.single : value.twice);
            continue;
        }
        long halves = 2 * value.whole - 1001;
        if (!a->is_floating) value.whole %= is_faint() ? 64 : 1001;
        else if (a->size == 4) value.single = halves * (is_faint() ? 0x1p-126f : 0x1.1p-10f);
        else value.twice = halves * (is_faint() ? 0x1p-1022 : 0x1.1p-10);
        memcpy(at, &value, a->size);
    }
}

/* The stacks of new threads count too. */
static void allow_more(long bytes) {
    static long allowed;
    if (!allowed) {
        FILE *sizes = fopen("/proc/self/statm", "r");
        if (fscanf(sizes, "%*d %*d %*d %*d %*d %ld", &allowed) != 1) abort();
        fclose(sizes), allowed *= page;
    }
    setrlimit(RLIMIT_DATA, &(struct rlimit){allowed += bytes, RLIM_INFINITY});
}

static void on_fault(int number, siginfo_t *fault, void *context) {
    for (struct array *a = arrays; a < next; a++) {
        long k = (long)((unsigned long)((char *)fault->si_addr - a->pages) / page);
        if (k < 1 || k >= a->count - 1) continue;
        if (mprotect(a->pages + k * page, page, PROT_READ | PROT_WRITE))
            allow_more(1 << 20), mprotect(a->pages + k * page, page, PROT_READ | PROT_WRITE);
        a->rights[k] = a->rights[k] ? PROT_READ | PROT_WRITE : PROT_READ;
        if (a->rights[k] == PROT_READ) visit(a, k, NULL), mprotect(a->pages + k * page, page, PROT_READ);
        return;
    }
    abort();
}

/* It begins at the start of a page or, in every other run, ends at the end of one. */
static void *make(long length, long size, int is_floating) {
    long bytes = length * size, count = (bytes + page - 1) / page + 2;
    char *pages = mmap(NULL, count * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char *first = run % 2 ? pages + page : pages + (count - 1) * page - bytes;
    *next++ = (struct array){pages, first, bytes, count, size, is_floating, calloc(count, 1)};
    return first;
}

/* Undoes the rehearsal. Unused pages stay unreadable in every third run only, since that keeps some kernels off ranks. */
static void reset(void) {
    for (struct array *a = arrays; a < next; a++)
        for (long k = 1, end; k < a->count - 1; k = end) {
            for (end = k + 1; !a->rights[k] && end < a->count - 1 && !a->rights[end];) end++;
            if (a->rights[k] & PROT_WRITE) visit(a, k, NULL);
            if (!a->rights[k] && run % 3) mprotect(a->pages + k * page, (end - k) * page, PROT_READ);
        }
}

static void show(void) {
    for (struct array *a = arrays; a < next; a++) {
        unsigned long long hash = 0;
        for (long k = 0; k < a->count; k++)
            if (a->rights[k] & PROT_WRITE) visit(a, k, &hash);
        printf(" %llx", hash);
        munmap(a->pages, a->count * page), free(a->rights);
    }
    printf("\n");
}

/* Compilers move signs about, which would show in the other directions of rounding. */
static void set_modes(void) {
    fesetround(run % 5 == 3 ? FE_TOWARDZERO : FE_TONEAREST);
#ifdef __SSE2__
    if (is_faint()) __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8000); /* flush to zero */
#endif
}

#define MAKE(type, a, length) type *a = make(length, sizeof *a, (type)0.5 != 0)
#define ROWS(type, a) \
    type *a##_rows[e]; \
    for (int x = 0; x < e; x++) a##_rows[x] = a + (e - 1 - x) * e

static void try_size(int n, int m, int steps) {
    int most = n > m ? n : m, e = 2 * (most > steps ? most : steps) + 8;
    struct sigaction usual;
    next = arrays;
MAKE_ALL
    set_modes();
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &usual);
    rehearse(n, m, steps, eARGUMENTS);
    sigaction(SIGSEGV, &usual, NULL);
    reset();
    kernel(n, m, steps, eARGUMENTS);
    fesetenv(FE_DFL_ENV);
    show();
}

int main(int argc, char **argv) {
    static const int sizes[][3] = {{0, 0, 1}, {0, 5, 2}, {6, 0, 2}, {5, 5, 0}, {1, 1, 1}, {2, 3, 2}, {3, 4, 5}, {4, 4, 4},
                                   {5, 3, 3}, {8, 9, 9}, {17, 7, 3}, {15, 16, 5}, {33, 31, 2}, {32, 65, 2}, {24, 29, 2}, LARGE};
    page = sysconf(_SC_PAGESIZE);
    allow_more(128 << 20);
    if (argc > 4)
        run = atoi(argv[4]), try_size(atoi(argv[1]), atoi(argv[2]), atoi(argv[3]));
    else
        for (; run < (long)(sizeof sizes / sizeof *sizes); run++) try_size(sizes[run][0], sizes[run][1], sizes[run][2]);
    return 0;
}
