#include "loops/blocks.h"

#include "core/modules.h"
#include "include/shared_loops.h"
#include "loops/paging.h"

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

enum { SP_LEAST_BLOCK = 16 << 10, SP_BLOCK_SET_BITS = 11, SP_BLOCKS_IN_SET = 4 };

typedef struct {
    _Atomic uintptr_t starts[SP_BLOCKS_IN_SET];
    size_t sizes[SP_BLOCKS_IN_SET];
    _Atomic int was_full; /* so that a large block may be missing */
} sp_block_set;

static sp_block_set sp_block_sets[1 << SP_BLOCK_SET_BITS];

static sp_block_set *sp_set_of(uintptr_t block) {
    return &sp_block_sets[block * 0x9e3779b97f4a7c15UL >> (64 - SP_BLOCK_SET_BITS)];
}

/* Its place in its set, or -1. */
static int sp_find_block(uintptr_t block) {
    for (int k = 0; block && k < SP_BLOCKS_IN_SET; k++)
        if (atomic_load_explicit(&sp_set_of(block)->starts[k], memory_order_relaxed) == block)
            return k;
    return -1;
}

static void *sp_note_block(void *block, size_t bytes) {
    if (bytes < SP_LEAST_BLOCK || !block)
        return sp_map_heap_after(block, bytes), block;
    sp_block_set *set = sp_set_of((uintptr_t)block);
    for (int k = 0; k < SP_BLOCKS_IN_SET; k++)
        if (atomic_compare_exchange_strong(&set->starts[k], &(uintptr_t){0}, (uintptr_t)block))
            return set->sizes[k] = bytes, block;
    set->was_full = 1;
    return block;
}

/* Gives its size, or zero if it was not known. */
static size_t sp_forget_block(void *block) {
    int k = sp_find_block((uintptr_t)block);
    size_t bytes = k < 0 ? 0 : sp_set_of((uintptr_t)block)->sizes[k];
    if (k >= 0)
        sp_set_of((uintptr_t)block)->starts[k] = 0;
    return bytes;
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
    int k = sp_find_block((uintptr_t)address);
    return k >= 0 && sp_blocks_have_gaps() ? (const void *)&sp_set_of((uintptr_t)address)->starts[k] : NULL;
}

#define SP_WRAPPER(type, name, parameters)                                                         \
    extern type sp_real_##name parameters __asm__("__real_" #name) __attribute__((weak));          \
    type sp_wrap_##name parameters __asm__("__wrap_" #name) SP_STAND_IN;                           \
    type sp_wrap_##name parameters

SP_WRAPPER(void *, malloc, (size_t bytes)) { return sp_note_block(sp_real_malloc(bytes), bytes); }

SP_WRAPPER(void *, calloc, (size_t count, size_t size)) {
    return sp_note_block(sp_real_calloc(count, size), count * size);
}

SP_WRAPPER(void *, realloc, (void *block, size_t bytes)) {
    size_t before = sp_forget_block(block);
    void *moved = sp_real_realloc(block, bytes);
    return moved || !bytes ? sp_note_block(moved, bytes) : (sp_note_block(block, before), NULL);
}

SP_WRAPPER(void *, aligned_alloc, (size_t alignment, size_t bytes)) {
    return sp_note_block(sp_real_aligned_alloc(alignment, bytes), bytes);
}

SP_WRAPPER(int, posix_memalign, (void **block, size_t alignment, size_t bytes)) {
    int error = sp_real_posix_memalign(block, alignment, bytes);
    return error ? error : (sp_note_block(*block, bytes), 0);
}

SP_WRAPPER(void *, memalign, (size_t alignment, size_t bytes)) {
    return sp_note_block(sp_real_memalign(alignment, bytes), bytes);
}

SP_WRAPPER(void *, valloc, (size_t bytes)) { return sp_note_block(sp_real_valloc(bytes), bytes); }

SP_WRAPPER(void, free, (void *block)) { sp_forget_block(block), sp_real_free(block); }

STAYPUT_API long stayput_loop_block_size(long address) {
    const sp_block_set *set = sp_set_of((uintptr_t)address);
    int k = sp_find_block((uintptr_t)address);
    return k >= 0 ? (long)set->sizes[k] : sp_real_malloc && !set->was_full ? SP_LEAST_BLOCK : STAYPUT_FAR;
}
