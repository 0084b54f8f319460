#include "core/machine.h"

#include "core/support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void sp_scale_times(double factor) {
    for (int k = 0; k < SP_MACHINE_FIGURES; k++)
        *sp_figures[k].value *= sp_figures[k].in_cycles ? factor : 1;
}

/* Reads `name = value`. Gives the figure's number, or SP_MACHINE_FIGURES for the version. */
static int sp_read_figure(const char *path, int number, const char *line) {
    char name[64], more;
    double value;
    if (sscanf(line, " %63[a-z_] = %lf %c", name, &value, &more) != 2)
        sp_fail("STAYPUT_MACHINE: %s:%d: expected a line such as `latency_seconds = 2.5e-6`", path, number);
    if (!strcmp(name, "version")) {
        if (value != SP_MACHINE_VERSION)
            sp_fail("STAYPUT_MACHINE: %s has version %g, but this program reads version %d", path, value,
                    SP_MACHINE_VERSION);
        return SP_MACHINE_FIGURES;
    }
    int k = 0;
    while (k < SP_MACHINE_FIGURES && strcmp(name, sp_figures[k].name))
        k++;
    if (k == SP_MACHINE_FIGURES)
        sp_fail("STAYPUT_MACHINE: %s:%d: there is no figure `%s`", path, number, name);
    if (!(value >= 1e-15 && value <= 1e15))
        sp_fail("STAYPUT_MACHINE: %s:%d: `%s` must be a number from 1e-15 to 1e15", path, number, name);
    *sp_figures[k].value = value;
    return k;
}

static char *sp_machine_text(const char *path) {
    FILE *in = fopen(path, "rb");
    char *text = sp_allocate(SP_LONGEST_MACHINE + 1);
    size_t length = in ? fread(text, 1, SP_LONGEST_MACHINE + 1, in) : 0;
    if (!in || ferror(in))
        sp_fail("STAYPUT_MACHINE: cannot read %s: %s", path, strerror(errno));
    fclose(in);
    if (length > SP_LONGEST_MACHINE || memchr(text, 0, length))
        sp_fail("STAYPUT_MACHINE: %s is not UTF-8 text of at most %d bytes", path, SP_LONGEST_MACHINE);
    text[length] = 0;
    return text;
}

void sp_read_machine(void) {
    const char *path = getenv("STAYPUT_MACHINE");
    if (!path || !*path)
        return;
    char *text = sp_machine_text(path), *line = text + (strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3);
    int seen[SP_MACHINE_FIGURES + 1] = {0};
    sp_scale_times(sp_machine.cycle_seconds);
    for (int number = 1; *line; number++) {
        char *end = line + strcspn(line, "\r\n"), *next = end + (!strncmp(end, "\r\n", 2) ? 2 : *end != 0);
        line[strcspn(line, "#\r\n")] = 0;
        if (line[strspn(line, " \t")] && seen[sp_read_figure(path, number, line)]++)
            sp_fail("STAYPUT_MACHINE: %s:%d: this figure is given twice", path, number);
        line = next;
    }
    if (!seen[SP_MACHINE_FIGURES])
        sp_fail("STAYPUT_MACHINE: %s lacks the line `version = %d`", path, SP_MACHINE_VERSION);
    sp_scale_times(1 / sp_machine.cycle_seconds);
    free(text);
}
