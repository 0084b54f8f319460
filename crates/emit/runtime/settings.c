/* The environment's variables, and the way out when something fails. */
#include "stayput.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct {
    int force;
    long tile, grain, depth; /* zero if not set */
    long memory;             /* the bytes that a rank may use for arrays; zero if not set */
    long room;               /* those that the system leaves a worker for them; zero without a limit */
    long piece;              /* the most bytes in one message */
    const char *report, *profile;
    int ranks;   /* zero without a launcher */
    enum { SP_BEST, SP_GREEDY, SP_NONE } replicate;
    int neighbours; /* the ranks on this machine */
    int threads; /* at most; zero leaves it to OpenMP */
    int forked;  /* a child of fork has lost its threads and its ranks */
} sp_settings;

/* Ends the other ranks, in a runtime that has any. */
static void (*sp_end_ranks)(void);

static _Noreturn void sp_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("stayput: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    if (sp_end_ranks)
        sp_end_ranks();
    _Exit(EXIT_FAILURE);
}

static void *sp_allocate(size_t bytes) {
    void *memory = aligned_alloc(64, (bytes + 64) / 64 * 64);
    if (!memory)
        sp_fail("out of memory: %zu more bytes are needed", bytes);
    return memory;
}

/* A list that grows. It begins as zeros, and `at` is freed at its end. */
#define SP_LIST(type) struct { type *at; size_t count, room; }
#define SP_APPEND(list, item) \
    ((list).at = sp_make_room((list).at, (list).count, &(list).room, sizeof *(list).at), (list).at[(list).count++] = (item))

/* For one more item. Null if there is no memory, and the items are still where they were. */
static void *sp_try_room(void *items, size_t count, size_t *room, size_t size) {
    return count < *room ? items : realloc(items, (*room = 2 * *room + 16) * size);
}

static void *sp_make_room(void *items, size_t count, size_t *room, size_t size) {
    if (!(items = sp_try_room(items, count, room, size)))
        sp_fail("out of memory: %zu more bytes are needed", *room * size);
    return items;
}

static long sp_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static long sp_number(const char *name, long least, long most) {
    const char *text = getenv(name);
    if (!text || !*text)
        return 0;
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < least || value > most)
        sp_fail("%s is \"%s\", but must be a whole number from %ld to %ld", name, text, least, most);
    return value;
}

/* Such as 4G, 1.5 GiB or 65_536, as the command line takes them. Every unit is a power of 1024. */
static long sp_bytes(const char *name) {
    const char *text = getenv(name), *units = "KMGTPE", *unit;
    if (!text || !*text)
        return 0;
    char plain[64] = "", *end;
    for (size_t k = 0, used = 0; text[k] && used + 1 < sizeof plain; k++)
        if (text[k] != '_' && text[k] != ' ')
            plain[used++] = text[k];
    double bytes = strpbrk(plain, "xX") ? (end = plain, 0) : strtod(plain, &end);
    if (*end && (unit = strchr(units, toupper((unsigned char)*end)))) {
        bytes *= (double)(1L << 10 * (unit - units + 1));
        end += 1 + (end[1] == 'i' || end[1] == 'I');
    }
    end += *end == 'B' || *end == 'b';
    if (*end || !(bytes >= 1 && bytes <= (double)STAYPUT_FAR))
        sp_fail("%s is \"%s\", but must be a size such as 512M or 4G", name, text);
    return (long)bytes;
}

static int sp_replication(const char *name) {
    const char *text = getenv(name), *words[] = {[SP_BEST] = "best", [SP_GREEDY] = "greedy", [SP_NONE] = "none"};
    for (int k = 0; k <= SP_NONE; k++)
        if (!text || !*text || !strcmp(text, words[k]))
            return k;
    sp_fail("%s is \"%s\", but must be none, greedy or best", name, text);
}

static void sp_read_settings(void) {
    sp_settings.replicate = sp_replication("STAYPUT_REPLICATE");
    sp_settings.force = (int)sp_number("STAYPUT_FORCE", 0, 1);
    sp_settings.tile = sp_number("STAYPUT_TILE", 1, 1000000000);
    sp_settings.grain = sp_number("STAYPUT_GRAIN", 1, 1000000000);
    sp_settings.depth = sp_number("STAYPUT_DEPTH", 1, 1000000);
    sp_settings.memory = sp_bytes("STAYPUT_MEMORY");
    sp_settings.piece = sp_number("STAYPUT_PIECE", 64, 1 << 30);
    sp_settings.piece = sp_settings.piece ? sp_settings.piece : 256 << 10;
}
