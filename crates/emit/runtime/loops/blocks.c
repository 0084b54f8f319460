#include "loops/blocks.h"

#include "core/modules.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum { SP_LEAST_BLOCK = 16 << 10, SP_BLOCK_SET_BITS = 11, SP_BLOCKS_IN_SET = 4 };

/* A block whose set is full stays unknown. */
static _Atomic uintptr_t sp_blocks[1 << SP_BLOCK_SET_BITS][SP_BLOCKS_IN_SET];

static _Atomic uintptr_t *sp_set_of(uintptr_t block) {
    return sp_blocks[block * 0x9e3779b97f4a7c15UL >> (64 - SP_BLOCK_SET_BITS)];
}

static _Atomic uintptr_t *sp_find_block(uintptr_t block) {
    for (_Atomic uintptr_t *at = sp_set_of(block), *end = at + SP_BLOCKS_IN_SET; block && at < end; at++)
        if (atomic_load_explicit(at, memory_order_relaxed) == block)
            return at;
    return NULL;
}

static void *sp_note_block(void *block, size_t bytes) {
    for (int k = 0; bytes >= SP_LEAST_BLOCK && k < SP_BLOCKS_IN_SET; k++)
        if (atomic_compare_exchange_strong(sp_set_of((uintptr_t)block) + k, &(uintptr_t){0}, (uintptr_t)block))
            break;
    return block;
}

static void *sp_forget_block(void *block) {
    _Atomic uintptr_t *at = sp_find_block((uintptr_t)block);
    if (at)
        *at = 0;
    return block;
}

/* Other allocators put blocks side by side, so that the start of one is also the end of another. */
static int sp_blocks_have_gaps(void) {
    static _Atomic int answer;
    if (!answer) {
        const char *path = sp_find_symbol ? sp_module_at((uintptr_t)sp_find_symbol(NULL, "malloc")) : NULL;
        answer = path && strstr(path, "/libc.so") ? 1 : -1;
    }
    return answer > 0;
}

const void *sp_witness_of_block(long address) {
    const _Atomic uintptr_t *at = sp_find_block((uintptr_t)address);
    return at && sp_blocks_have_gaps() ? (const void *)at : NULL;
}

#define SP_WRAPPER(type, name, parameters)                                                         \
    extern type sp_real_##name parameters __asm__("__real_" #name) __attribute__((weak));          \
    type sp_wrap_##name parameters __asm__("__wrap_" #name) __attribute__((visibility("hidden"))); \
    type sp_wrap_##name parameters

SP_WRAPPER(void *, malloc, (size_t bytes)) { return sp_note_block(sp_real_malloc(bytes), bytes); }

SP_WRAPPER(void *, calloc, (size_t count, size_t size)) {
    return sp_note_block(sp_real_calloc(count, size), count * size);
}

SP_WRAPPER(void *, realloc, (void *block, size_t bytes)) {
    return sp_note_block(sp_real_realloc(sp_forget_block(block), bytes), bytes);
}

SP_WRAPPER(void *, aligned_alloc, (size_t alignment, size_t bytes)) {
    return sp_note_block(sp_real_aligned_alloc(alignment, bytes), bytes);
}

SP_WRAPPER(int, posix_memalign, (void **block, size_t alignment, size_t bytes)) {
    int error = sp_real_posix_memalign(block, alignment, bytes);
    return error ? error : (sp_note_block(*block, bytes), 0);
}

SP_WRAPPER(void, free, (void *block)) { sp_real_free(sp_forget_block(block)); }
