/* The plate of `examples/plate`. Each step heats one cell and logs another, and every tenth adds up the heat.
 * Arguments: n steps */
#include "field.h"
#include "marks.h"
#include <stdlib.h>

int main(int argc, char **argv) {
    int n = atoi(argv[1]), steps = atoi(argv[argc - 1]);
    mark(0, steps);
    field *now = field_new(n, n), *next = field_new(n, n);
    field_start(now);
    for (int step = 1; step <= steps; step++) {
        now->value[(size_t)(4 * n / 5) * (n + 2) + n / 3] += 2.5;
        field_insulate(now);
        field_diffuse(next, now, 0.2);
        field *old = now;
        now = next;
        next = old;
        printf("%.17g\n", now->value[(size_t)(3 * n / 5) * (n + 2) + n / 2]);
        if (step % 10 == 0)
            printf("%.17g\n", field_heat(now));
        mark(step, steps);
    }
}
