/* A hot disc cools on an insulated plate. Each step heats one cell, and now and then the heat is logged.
 * Arguments: n steps */
#include "field.h"
#include <stdio.h>
#include <stdlib.h>

static void log_step(int step, const field *f) {
    double probe = f->value[(size_t)(3 * f->nx / 5) * (f->ny + 2) + f->ny / 2];
    printf("step %d: probe %.17g, heat %.17g\n", step, probe, field_heat(f));
}

int main(int argc, char **argv) {
    int n = argc > 1 ? atoi(argv[1]) : 61, steps = argc > 2 ? atoi(argv[2]) : 23;
    field *now = field_new(n, n), *next = field_new(n, n);
    field_start(now);
    for (int step = 0; step < steps; step++) {
        now->value[(size_t)(4 * n / 5) * (n + 2) + n / 3] += 2.5;
        field_insulate(now);
        field_diffuse(next, now, 0.2);
        field *old = now;
        now = next;
        next = old;
        if ((step + 1) % 250 == 0 || step + 1 == steps)
            log_step(step + 1, now);
    }
    field_free(now);
    field_free(next);
}
