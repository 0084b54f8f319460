#include <stdio.h>
#include <time.h>

/* The benchmark times all that follows the first of these, and the second half of the steps. */
static void mark(int step, int steps) {
    struct timespec now;
    if ((step == 0 || step == steps / 2 || step == steps) && !clock_gettime(CLOCK_MONOTONIC, &now))
        fprintf(stderr, "step %ld.%09ld\n", now.tv_sec, now.tv_nsec);
}
