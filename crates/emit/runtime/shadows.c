/* Stand-ins for arrays that a kernel writes under conditions, and whose boxes may reach past their ends.
 *
 * What lies there belongs to others, who may change it meanwhile or forbid writing. So such a box is never copied back
 * whole. The kernel gets a copy, and only the elements that it changes are stored. */
#include "stayput.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    stayput_array real, now, before;
    void *memory[2]; /* null until it is cast */
} sp_shadow;

/* For the box of `real`. If the shadow is cast already, that must hold its old box, whose values it keeps. */
static void sp_cast_shadow(sp_shadow *shadow, const stayput_array *real) {
    sp_shadow old = *shadow;
    sp_piece box = sp_piece_of(real), known = sp_piece_of(&old.real);
    if (old.memory[0] && !memcmp(&box, &known, sizeof box))
        return;
    shadow->real = shadow->now = shadow->before = *real;
    shadow->memory[0] = sp_give_memory(&shadow->now, stayput_max(1, sp_row_stride(real)));
    shadow->memory[1] = sp_give_memory(&shadow->before, 1);
    sp_copy_piece(&shadow->before, real, &box);
    sp_copy_piece(&shadow->now, &shadow->before, &box);
    if (old.memory[0]) {
        sp_copy_piece(&shadow->now, &old.now, &known);
        sp_copy_piece(&shadow->before, &old.before, &known);
    }
    free(old.memory[0]), free(old.memory[1]);
}

static void sp_store_changes(const sp_shadow *shadow) {
    const stayput_array *real = &shadow->real;
    sp_piece box = sp_piece_of(real), row = box;
    long length = sp_row_length(&box, real->rank), size = real->size;
    do {
        char *own = sp_element(real, row.lo), *now = sp_element(&shadow->now, row.lo), *before = sp_element(&shadow->before, row.lo);
        for (long k = 0, step = sp_row_stride(&shadow->now) * size; k < length; k++)
            if (size == 8 ? memcmp(now + k * step, before + k * 8, 8) : memcmp(now + k * step, before + k * size, (size_t)size))
                sp_copy(own + k * sp_row_stride(real) * size, 0, now + k * step, 0, 1, size);
    } while (sp_next_row(&box, real->rank, row.lo));
}

static void sp_end_shadow(sp_shadow *shadow, int stores) {
    if (shadow->memory[0] && stores)
        sp_store_changes(shadow);
    free(shadow->memory[0]), free(shadow->memory[1]);
}

static int sp_is_doubtful(const stayput_array *array) { return array->flags & STAYPUT_DOUBTFUL && !sp_is_empty(array); }

/* Puts a shadow in the place of each doubtful array. */
static sp_shadow *sp_cast_shadows(stayput_array *arrays, int count) {
    sp_shadow *shadows = memset(sp_allocate((size_t)count * sizeof *shadows), 0, (size_t)count * sizeof *shadows);
    for (int k = 0; k < count; k++)
        if (sp_is_doubtful(&arrays[k])) {
            sp_cast_shadow(&shadows[k], &arrays[k]);
            arrays[k] = shadows[k].now;
        }
    return shadows;
}

static void sp_end_shadows(sp_shadow *shadows, stayput_array *arrays, int count, int stores) {
    for (int k = 0; k < count && shadows; k++) {
        arrays[k] = shadows[k].memory[0] ? shadows[k].real : arrays[k];
        sp_end_shadow(&shadows[k], stores);
    }
    free(shadows);
}
