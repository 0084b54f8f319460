// expect: parallel
// An index array first keeps iterations apart, and then chains them. Each loop sees it changed in another way.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 6000 };
static long pool[2 * N + 1];

static void apart(int *from) { for (int k = 0; k < N; k++) from[k] = k; }
static void chained(int *from) { for (int k = 0; k < N; k++) from[k] = N + k; }
static void show(const char *way) { printf("%s %ld\n", way, pool[2 * N]), memset(pool, 0, sizeof pool); }
static int descending(const void *a, const void *b) { return *(const int *)b - *(const int *)a; }

#define SWEEP(name)                                                  \
    static int name##_from[N];                                       \
    static void name(const int *from, const long *in, long *out) {   \
        for (int i = 0; i < N; i++) out[i] = in[from[i]] + 1;        \
    }
#define RUN(name, from) name(from, pool, pool + N + 1)

SWEEP(in_loop)
SWEEP(in_turn)
SWEEP(by_pointer)
SWEEP(by_copy)
SWEEP(by_jump)
SWEEP(by_sort)
SWEEP(anew)
SWEEP(on_stack)
SWEEP(at_exit)

static void (*change)(int *) = apart;

static void with_own(void (*fill)(int *)) {
    int own[N];
    fill(own), RUN(on_stack, own);
}

static void jumping(void) {
    int round = 0;
    apart(by_jump_from);
again:
    RUN(by_jump, by_jump_from);
    chained(by_jump_from);
    if (round++ < 1) goto again;
}

static void last(void) { chained(at_exit_from), RUN(at_exit, at_exit_from), show("at exit"); }

int main(void) {
    static int other[N], fixed[N];
    apart(fixed), chained(other);
    const long *in = pool;
    long *out = pool + N + 1;
    for (int step = 0; step < 3; step++)
        for (int i = 0; i < N; i++) // shared
            out[i] += in[fixed[i]] + step;
    show("never");

    apart(in_loop_from);
    for (int step = 0; step < 2; step++) RUN(in_loop, in_loop_from), chained(in_loop_from);
    show("in a loop");

    apart(in_turn_from), RUN(in_turn, in_turn_from), chained(in_turn_from), RUN(in_turn, in_turn_from);
    show("in turn");

    for (int step = 0; step < 2; step++) change(by_pointer_from), change = chained, RUN(by_pointer, by_pointer_from);
    show("through a pointer");

    apart(by_copy_from);
    for (int step = 0; step < 2; step++) RUN(by_copy, by_copy_from), memcpy(by_copy_from, other, sizeof other);
    show("by a copy");

    jumping(), show("by a jump");

    // Only the last iteration's subscript is its own element, until the sort gives it to the first.
    apart(by_sort_from), by_sort_from[N - 1] = 2 * N;
    for (int step = 0; step < 2; step++) RUN(by_sort, by_sort_from), qsort(by_sort_from, N, sizeof(int), descending);
    printf("%ld ", out[0]), show("by a sort");

    for (int step = 0; step < 2; step++) {
        int *from = malloc(N * sizeof *from);
        (step ? chained : apart)(from), RUN(anew, from), free(from);
    }
    show("anew");

    with_own(apart), with_own(chained), show("on the stack");

    atexit(last), apart(at_exit_from), RUN(at_exit, at_exit_from);
}
