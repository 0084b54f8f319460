// expect: parallel
// The workers stay in one team from loop to loop. Pauses, slow iterations, small calls and a fork must not confuse them.
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { N = 5000 };
static unsigned a[N];

static void mix(int n, int slow) {
    for (int i = 0; i < n; i++) // shared
        for (int k = i == slow ? -400000 : 0; k < 9; k++) a[i] = a[i] * 69069 + k + i;
}

static unsigned rounds(int count) {
    unsigned hash = 0;
    for (int round = 0; round < count; round++) {
        mix(round % 5 ? N : 2 + round % 3, round % 50 == 1 ? 0 : round % 50 == 2 ? N - 1 : -1);
        if (round % 40 == 3) nanosleep(&(struct timespec){0, round * 2000}, NULL);
        hash = hash * 31 + a[round % N] + a[N - 1];
    }
    return hash;
}

int main(void) {
    printf("%u\n", rounds(400)), fflush(stdout);
    if (!fork()) printf("%u\n", rounds(20)), fflush(stdout), _exit(0);
    wait(NULL);
    printf("%u\n", rounds(100));
}
