#include "core/support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

_Noreturn void sp_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("stayput: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    if (sp_abort_ranks)
        sp_abort_ranks();
    _Exit(EXIT_FAILURE);
}

void *sp_allocate(size_t bytes) {
    void *memory = aligned_alloc(64, (bytes + 64) / 64 * 64);
    if (!memory)
        sp_fail("out of memory: %zu more bytes are needed", bytes);
    return memory;
}

void *sp_zeros(size_t count, size_t size) { return memset(sp_allocate(count * size), 0, count * size); }

void *sp_duplicate(const void *from, size_t bytes) {
    return bytes ? memcpy(sp_allocate(bytes), from, bytes) : NULL;
}

const char *sp_duplicate_text(const char *text) { return sp_duplicate(text, strlen(text) + 1); }

void *sp_try_room(void *items, size_t count, size_t *room, size_t size) {
    return count < *room ? items : realloc(items, (*room = 2 * *room + 16) * size);
}

void *sp_make_room(void *items, size_t count, size_t *room, size_t size) {
    if (!(items = sp_try_room(items, count, room, size)))
        sp_fail("out of memory: %zu more bytes are needed", *room * size);
    return items;
}

long sp_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/* Most short loops have one tile, and a division would be much of their time. */
long sp_ceiling(long a, long divisor) { return a > 0 && a <= divisor ? 1 : (a + divisor - 1) / divisor; }
