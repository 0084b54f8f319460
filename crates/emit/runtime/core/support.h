/* What all of the runtime uses: the way out when something fails, memory, lists and the clock. */
#ifndef SP_CORE_SUPPORT_H
#define SP_CORE_SUPPORT_H

#include "core/linkage.h"

/* Ends the other ranks, in a runtime that has any. */
SP_STATE void (*sp_abort_ranks)(void);

/* A list that grows. It begins as zeros, and `at` is freed at its end. */
#define SP_LIST(type) struct { type *at; size_t count, room; }
#define SP_APPEND(list, item) \
    ((list).at = sp_make_room((list).at, (list).count, &(list).room, sizeof *(list).at), \
     (list).at[(list).count++] = (item))

SP_INTERNAL _Noreturn void sp_fail(const char *format, ...);
SP_INTERNAL void *sp_allocate(size_t bytes);
SP_INTERNAL void *sp_zeros(size_t count, size_t size);
SP_INTERNAL void *sp_duplicate(const void *from, size_t bytes);
SP_INTERNAL const char *sp_duplicate_text(const char *text);

/* For one more item. Null if there is no memory, and the items are still where they were. */
SP_INTERNAL void *sp_try_room(void *items, size_t count, size_t *room, size_t size);

SP_INTERNAL void *sp_make_room(void *items, size_t count, size_t *room, size_t size);
SP_INTERNAL long sp_nanoseconds(void);

SP_INTERNAL long sp_ceiling(long a, long divisor);

/* Stores take their cache lines from another core one after the other. For plain x86-64, compilers only ask to read. */
static inline void sp_prefetch_to_write(const void *at) {
#ifdef __x86_64__
    __asm__ volatile("prefetchw (%0)" : : "r"(at));
#else
    __builtin_prefetch(at, 1);
#endif
}

#endif
