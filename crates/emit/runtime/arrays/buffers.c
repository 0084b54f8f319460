#include "arrays/buffers.h"

#include "arrays/context.h"
#include "arrays/layout.h"
#include "core/environment.h"
#include "core/limits.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/stayput.h"
#include "threads/context.h"
#include "threads/pool.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <threads.h>

/* Buffers are kept between uses unless they are large. */
enum { SP_KEPT_BYTES = 32 << 20, SP_MARGIN_BYTES = 1 << 20 };
typedef struct sp_buffer {
    struct sp_buffer *below, *above;
    void *memory;
    size_t bytes;
} sp_buffer;

static _Thread_local struct {
    sp_buffer bottom, *top;
    double most_once, most_each; /* the largest small buffers that there has been room for, which are still there */
} sp_buffers;

static struct {
    sp_buffer *bottoms; /* of the threads that have buffers, linked by their `below` */
    pthread_mutex_t lock;
    pthread_key_t key; /* it frees those of each thread that ends */
    _Atomic int has_key;
    _Atomic long calls; /* of kernels, that are under way; negative while all buffers are being freed */
} sp_all_buffers = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void sp_free_above(sp_buffer *bottom) {
    for (sp_buffer *buffer; (buffer = bottom->above); free(buffer))
        bottom->above = buffer->above, free(buffer->memory);
}

void sp_free_buffers(void) {
    sp_free_above(&sp_buffers.bottom);
    sp_buffers.top = NULL;
    sp_buffers.most_once = sp_buffers.most_each = 0;
}

/* After a fork, the list and its lock belong to threads that are gone. */
static void sp_list_thread(int is_alive) {
    if (sp_settings.forked)
        return;
    pthread_mutex_lock(&sp_all_buffers.lock);
    sp_buffer **link = &sp_all_buffers.bottoms;
    while (*link && *link != &sp_buffers.bottom)
        link = &(*link)->below;
    if (!*link && is_alive && sp_all_buffers.has_key)
        *link = &sp_buffers.bottom, sp_buffers.bottom.below = NULL;
    else if (*link && !is_alive)
        *link = sp_buffers.bottom.below;
    pthread_mutex_unlock(&sp_all_buffers.lock);
}

static void sp_end_thread(void *nothing) {
    (void)nothing;
    sp_list_thread(0);
    sp_free_buffers();
}

static void sp_make_key(void) { sp_all_buffers.has_key = !pthread_key_create(&sp_all_buffers.key, sp_end_thread); }

static void sp_free_when_thread_ends(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sp_make_key);
    if (sp_all_buffers.has_key && !pthread_setspecific(sp_all_buffers.key, &sp_buffers.bottom))
        sp_list_thread(1);
}

void sp_begin_using_buffers(void) {
    for (long calls = ++sp_all_buffers.calls; calls < 0 && !sp_settings.forked; calls = sp_all_buffers.calls)
        thrd_yield();
}

void sp_end_using_buffers(void) { sp_all_buffers.calls--; }

void sp_forget_buffers(void) {
    if (!atomic_exchange(&sp_all_buffers.has_key, 0))
        return;
    if (!sp_settings.forked && atomic_compare_exchange_strong(&sp_all_buffers.calls, &(long){0}, -STAYPUT_FAR)) {
        pthread_mutex_lock(&sp_all_buffers.lock);
        for (; sp_all_buffers.bottoms; sp_all_buffers.bottoms = sp_all_buffers.bottoms->below)
            sp_free_above(sp_all_buffers.bottoms);
        pthread_mutex_unlock(&sp_all_buffers.lock);
        sp_all_buffers.calls += STAYPUT_FAR;
    }
    pthread_key_delete(sp_all_buffers.key);
    sp_free_buffers();
}

int sp_can_allocate(size_t bytes) {
#ifdef MAP_ANONYMOUS
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages != MAP_FAILED)
        return munmap(pages, bytes), 1;
#endif
    void *volatile memory = malloc(bytes);
    int can = memory != NULL;
    free(memory);
    return can;
}

int sp_can_spare(double bytes) {
    int threads = sp_threads();
    bytes = bytes * 1.03 + SP_MARGIN_BYTES;
    bytes += sp_threading_tls.pool.size < threads && threads > 1 ? (double)sp_limited_memory() / SP_PARTS_OF_A_LIMIT
                                                                 : 0;
    return bytes < (double)STAYPUT_FAR && sp_can_allocate((size_t)bytes);
}

static int sp_has_room(double once, double each) {
    if (once <= sp_buffers.most_once && each <= sp_buffers.most_each)
        return 1;
    sp_environment program = sp_set_aside();
    int has_room = sp_can_spare(once + each * sp_threads());
    if (has_room && once <= SP_KEPT_BYTES && each <= SP_KEPT_BYTES) {
        sp_buffers.most_once = once > sp_buffers.most_once ? once : sp_buffers.most_once;
        sp_buffers.most_each = each > sp_buffers.most_each ? each : sp_buffers.most_each;
    }
    sp_set_environment(&program);
    return has_room;
}

STAYPUT_API int stayput_has_room(double once, double each) {
    sp_arrays_tls.needs_ranks = !sp_has_room(once, each);
    return !sp_arrays_tls.needs_ranks || sp_arrays_tls.leads_ranks;
}

STAYPUT_API void *stayput_take(stayput_array *array) {
    size_t bytes = sp_lay_out(array);
    sp_buffer *below = sp_buffers.top ? sp_buffers.top : &sp_buffers.bottom;
    if (!below->above) {
        sp_free_when_thread_ends();
        below->above = sp_allocate(sizeof *below);
        *below->above = (sp_buffer){.below = below};
    }
    sp_buffers.top = below->above;
    int is_new = sp_buffers.top->bytes < bytes;
    if (is_new) {
        free(sp_buffers.top->memory);
        sp_buffers.top->memory = sp_allocate(sp_buffers.top->bytes = bytes);
        sp_arrays.has_grown = 1;
    }
    array->base = (char *)((uintptr_t)sp_buffers.top->memory + (uintptr_t)array->base);
    if (is_new && sp_arrays_tls.on_new_memory)
        sp_arrays_tls.on_new_memory(array);
    return array->base;
}

STAYPUT_API void stayput_give(void) {
    if (sp_buffers.top->bytes > SP_KEPT_BYTES) {
        free(sp_buffers.top->memory);
        sp_buffers.top->memory = NULL;
        sp_buffers.top->bytes = 0;
    }
    sp_buffers.top = sp_buffers.top->below;
}
