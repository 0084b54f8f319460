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
static _Thread_local sp_buffer sp_bottom, *sp_top;

static void sp_free_above(sp_buffer *bottom) {
    for (sp_buffer *own; (own = bottom->above); free(own))
        bottom->above = own->above, free(own->memory);
}

/* The largest small buffers that there has been room for. They are still there from that time. */
static _Thread_local double sp_most_once, sp_most_each;

void sp_free_buffers(void) {
    sp_free_above(&sp_bottom);
    sp_top = NULL;
    sp_most_once = sp_most_each = 0;
}

/* The threads that have buffers, linked by the `below` of their bottoms. The key frees those of each thread that ends. */
static sp_buffer *sp_bottoms;
static pthread_mutex_t sp_bottoms_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t sp_buffers_key;
static _Atomic int sp_has_key;

/* After a fork, the list and its lock belong to threads that are gone. */
static void sp_list_thread(int is_alive) {
    if (sp_settings.forked)
        return;
    pthread_mutex_lock(&sp_bottoms_lock);
    sp_buffer **link = &sp_bottoms;
    while (*link && *link != &sp_bottom)
        link = &(*link)->below;
    if (!*link && is_alive && sp_has_key)
        *link = &sp_bottom, sp_bottom.below = NULL;
    else if (*link && !is_alive)
        *link = sp_bottom.below;
    pthread_mutex_unlock(&sp_bottoms_lock);
}

static void sp_end_thread(void *nothing) {
    (void)nothing;
    sp_list_thread(0);
    sp_free_buffers();
}

static void sp_make_key(void) { sp_has_key = !pthread_key_create(&sp_buffers_key, sp_end_thread); }

static void sp_free_when_thread_ends(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, sp_make_key);
    if (sp_has_key && !pthread_setspecific(sp_buffers_key, &sp_bottom))
        sp_list_thread(1);
}

/* The calls of kernels that are under way. It is negative while all buffers are being freed. */
static _Atomic long sp_calls;

void sp_begin_using_buffers(void) {
    for (long calls = ++sp_calls; calls < 0 && !sp_settings.forked; calls = sp_calls)
        thrd_yield();
}

void sp_end_using_buffers(void) { sp_calls--; }

void sp_forget_buffers(void) {
    if (!atomic_exchange(&sp_has_key, 0))
        return;
    if (!sp_settings.forked && atomic_compare_exchange_strong(&sp_calls, &(long){0}, -STAYPUT_FAR)) {
        pthread_mutex_lock(&sp_bottoms_lock);
        for (; sp_bottoms; sp_bottoms = sp_bottoms->below)
            sp_free_above(sp_bottoms);
        pthread_mutex_unlock(&sp_bottoms_lock);
        sp_calls += STAYPUT_FAR;
    }
    pthread_key_delete(sp_buffers_key);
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
    bytes += sp_threading_tls.pool.size < threads && threads > 1 ? (double)sp_limited_memory() / SP_PARTS_OF_A_LIMIT : 0;
    return bytes < (double)STAYPUT_FAR && sp_can_allocate((size_t)bytes);
}

static int sp_has_room(double once, double each) {
    if (once <= sp_most_once && each <= sp_most_each)
        return 1;
    sp_environment program = sp_set_aside();
    int has_room = sp_can_spare(once + each * sp_threads());
    if (has_room && once <= SP_KEPT_BYTES && each <= SP_KEPT_BYTES) {
        sp_most_once = once > sp_most_once ? once : sp_most_once;
        sp_most_each = each > sp_most_each ? each : sp_most_each;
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
    sp_buffer *below = sp_top ? sp_top : &sp_bottom;
    if (!below->above) {
        sp_free_when_thread_ends();
        below->above = sp_allocate(sizeof *below);
        *below->above = (sp_buffer){.below = below};
    }
    sp_top = below->above;
    int is_new = sp_top->bytes < bytes;
    if (is_new) {
        free(sp_top->memory);
        sp_top->memory = sp_allocate(sp_top->bytes = bytes);
        sp_arrays.has_grown = 1;
    }
    array->base = (char *)((uintptr_t)sp_top->memory + (uintptr_t)array->base);
    if (is_new && sp_arrays_tls.on_new_memory)
        sp_arrays_tls.on_new_memory(array);
    return array->base;
}

STAYPUT_API void stayput_give(void) {
    if (sp_top->bytes > SP_KEPT_BYTES) {
        free(sp_top->memory);
        sp_top->memory = NULL;
        sp_top->bytes = 0;
    }
    sp_top = sp_top->below;
}
