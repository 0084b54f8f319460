#include "resident/heap.h"

#include "core/environment.h"
#include "core/settings.h"
#include "core/support.h"
#include "kernels/context.h"
#include "mpi/context.h"
#include "resident/copies.h"
#include "resident/directory.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/ledger.h"
#include "resident/maps.h"
#include "resident/regions.h"
#include "resident/traps.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum {
    SP_UNIT = 1 << 20, SP_LARGEST_SLOT = 256 << 10, SP_SLOT_SIZES = 178,
    SP_SLACK = 8,                      /* the C library's blocks mostly have this much more than was asked for */
    SP_SPARE_BLOCKS = 16, SP_LARGEST_SPARE = 32 << 20,
    SP_LEAST_SCATTERED = 8 * SP_UNIT
};

/* What a unit belongs to. `slot` is zero for a large block, and `units` is empty if it is free. */
typedef struct {
    sp_extent units, bytes;
    size_t slot;
} sp_block;

static SP_LIST(sp_block) sp_units;
static struct sp_slots_of_size {
    SP_LIST(void *) free;
    sp_extent unused;
} sp_slots_by_size[SP_SLOT_SIZES];
/* Large blocks that were freed, and keep their pages on all ranks for a temporary of the same size. */
static struct {
    uintptr_t at[SP_SPARE_BLOCKS];
    int count;
} sp_spares;

static atomic_flag sp_heap_lock = ATOMIC_FLAG_INIT;

static sp_block *sp_block_at(uintptr_t at) { return &sp_units.at[(at - SP_HEAP_START) / SP_UNIT]; }

static int sp_is_on_heap(const void *at) { return (uintptr_t)at - SP_HEAP_START < SP_HEAP_LIMIT - SP_HEAP_START; }

sp_extent sp_find_object(uintptr_t at) {
    if (sp_is_in(sp_heap, at)) {
        const sp_block *block = sp_block_at(at);
        uintptr_t first = block->slot ? at - (at - block->units.first) % block->slot : 0;
        return block->slot ? (sp_extent){first, first + block->slot} : block->bytes;
    }
    SP_EACH_STATIC(variable)
        if (sp_is_in(sp_extent_of(variable), at))
            return sp_extent_of(variable);
    return (sp_extent){0, 0};
}

/* Other threads may free a block, and grow the heap's lists by doing so. */
static void sp_lock_heap(void) {
    while (atomic_flag_test_and_set_explicit(&sp_heap_lock, memory_order_acquire))
        continue;
}

static void sp_unlock_heap(void) { atomic_flag_clear_explicit(&sp_heap_lock, memory_order_release); }

/* Sixteen sizes for each power of two. Gives their number, and rounds `bytes` up. */
static int sp_slot_size(size_t *bytes) {
    int shift = *bytes <= 512 ? 4 : 59 - __builtin_clzl(*bytes - 1);
    *bytes = ((*bytes - 1) | ((1UL << shift) - 1)) + 1;
    return 16 * (shift - 4) + (int)(*bytes >> shift);
}

void sp_note_memory_in_use(void) { sp_is_tight |= sp_is_short_of_memory |= sp_bytes_in_use > sp_memory_of_rank; }

/* The first free units that hold so many bytes, all zero. Empty if there are none. */
static sp_extent sp_take_units(size_t bytes) {
    size_t count = (bytes + SP_UNIT - 1) / SP_UNIT, first = 0;
    for (size_t k = 0; k < sp_units.count && k < first + count; k++)
        if (sp_size(sp_units.at[k].units))
            k = (first = (sp_units.at[k].units.end - SP_HEAP_START) / SP_UNIT) - 1;
    sp_extent units = {SP_HEAP_START + first * SP_UNIT, SP_HEAP_START + (first + count) * SP_UNIT};
    if (!sp_extend_heap(units.end))
        return (sp_extent){0, 0};
    while (sp_units.count < first + count)
        SP_APPEND(sp_units, (sp_block){.slot = 0});
    sp_assign(&sp_regions, sp_heap, SP_RESIDENT);
    sp_bytes_in_use += count * SP_UNIT;
    sp_note_memory_in_use();
    return units;
}

static void sp_describe_units(sp_extent units, sp_block block) {
    for (uintptr_t at = units.first; at < units.end; at += SP_UNIT)
        *sp_block_at(at) = block;
}

static void sp_give_back_units(sp_extent units) {
    if (sp_kernels.loops_are_away)
        sp_pass_guards(1), sp_forget_pages(units), sp_pass_guards(0), sp_assign(&sp_sweeps, units, 0);
    else
        sp_clear(units);
    sp_describe_units(units, (sp_block){.slot = 0});
    sp_bytes_in_use -= (size_t)sp_size(units);
}

static void sp_drop_spares(void) {
    while (sp_spares.count)
        sp_give_back_units(sp_block_at(sp_spares.at[--sp_spares.count])->units);
}

void sp_scatter_when_written(sp_extent pages) {
    if (sp_is_tight && sp_size(pages) >= SP_LEAST_SCATTERED && !sp_kernels.loops_are_away)
        sp_go_away();
    if (sp_is_tight && sp_size(pages) >= SP_LEAST_SCATTERED && sp_kernels.loops_are_away && sp_reserve_on_workers())
        sp_tighten(pages, SP_CLOSED);
}

static void *sp_take_large(size_t bytes, size_t alignment, int *is_zero) {
    static unsigned colour;
    for (int k = sp_spares.count; k-- > 0;) {
        uintptr_t first = sp_spares.at[k];
        if ((size_t)sp_size(sp_block_at(first)->bytes) == bytes && !(first % alignment))
            return sp_spares.at[k] = sp_spares.at[--sp_spares.count], (void *)first;
    }
    sp_drop_spares();
    /* Arrays that begin alike would compete for the same sets of the caches. */
    size_t offset = alignment > 64 ? 0 : colour++ % 31 * (SP_PAGE + 5 * 64);
    sp_extent units = sp_take_units(offset + bytes);
    if (!sp_size(units))
        return NULL;
    sp_describe_units(units, (sp_block){units, {units.first + offset, units.first + offset + bytes}, 0});
    sp_scatter_when_written(units);
    return *is_zero = 1, (void *)(units.first + offset);
}

static void *sp_take_slot_of(size_t bytes, int *is_zero) {
    struct sp_slots_of_size *slots = &sp_slots_by_size[sp_slot_size(&bytes)];
    if (slots->free.count)
        return slots->free.at[--slots->free.count];
    if ((size_t)sp_size(slots->unused) < bytes) {
        sp_step_in();
        slots->unused = sp_take_units(SP_UNIT);
        sp_describe_units(slots->unused, (sp_block){slots->unused, slots->unused, bytes});
        sp_step_out();
    }
    *is_zero = 1;
    return sp_size(slots->unused) ? (void *)((slots->unused.first += bytes) - bytes) : NULL;
}

/* Null if it is for the C library to provide, as all within a team is. */
static void *sp_take_block(size_t bytes, size_t alignment, int clears) {
    if (!sp_is_host || omp_get_level() || sp_settings.forked || alignment > SP_UNIT || !alignment ||
        alignment & (alignment - 1) || bytes / (size_t)sp_mpi.size > 2 * sp_physical_bytes)
        return NULL;
    size_t room = (bytes + SP_SLACK + alignment - 1) / alignment * alignment;
    int is_zero = 0, error = errno;
    void *block;
    sp_lock_heap();
    if (room <= SP_LARGEST_SLOT) {
        block = sp_take_slot_of(room, &is_zero);
    } else {
        sp_environment program = sp_set_aside();
        sp_step_in(), block = sp_take_large(room, alignment, &is_zero), sp_step_out();
        sp_set_environment(&program);
    }
    sp_unlock_heap();
    errno = error;
    return block && clears && !is_zero ? stayput_memset(block, 0, bytes) : block;
}

static void sp_free_block(void *at) {
    int error = errno;
    sp_lock_heap();
    sp_block block = *sp_block_at((uintptr_t)at);
    if (block.slot) {
        SP_APPEND(sp_slots_by_size[sp_slot_size(&block.slot)].free, at);
    } else if (sp_size(block.units) <= SP_LARGEST_SPARE && sp_spares.count < SP_SPARE_BLOCKS) {
        sp_spares.at[sp_spares.count++] = (uintptr_t)at;
    } else if (sp_is_host) {
        sp_step_in(), sp_give_back_units(block.units), sp_step_out();
    } else {
        sp_give_back_units(block.units);
    }
    sp_unlock_heap();
    errno = error;
}

static size_t sp_usable_bytes(const void *at) {
    sp_lock_heap();
    size_t bytes = sp_find_object((uintptr_t)at).end - (uintptr_t)at;
    sp_unlock_heap();
    return bytes;
}

/* The link gives these names to the program's own calls. */
void *stayput_malloc(size_t bytes) {
    void *block = sp_take_block(bytes, 16, 0);
    return block ? block : malloc(bytes);
}

void *stayput_calloc(size_t count, size_t size) {
    size_t bytes;
    void *block = __builtin_mul_overflow(count, size, &bytes) ? NULL : sp_take_block(bytes, 16, 1);
    return block ? block : calloc(count, size);
}

void *stayput_aligned_alloc(size_t alignment, size_t bytes) {
    void *block = sp_take_block(bytes, alignment == 8 ? 16 : alignment, 0);
    return block ? block : aligned_alloc(alignment, bytes);
}

void *stayput_memalign(size_t alignment, size_t bytes) {
    void *block = sp_take_block(bytes, alignment == 8 ? 16 : alignment, 0);
    return block ? block : memalign(alignment, bytes);
}

int stayput_posix_memalign(void **result, size_t alignment, size_t bytes) {
    void *block = alignment < sizeof block ? NULL : sp_take_block(bytes, alignment == 8 ? 16 : alignment, 0);
    return block ? (*result = block, 0) : posix_memalign(result, alignment, bytes);
}

void *stayput_realloc(void *old, size_t bytes) { return old ? realloc(old, bytes) : stayput_malloc(bytes); }

/* Any code may be handed a block, so these three take the place of the C library's. `dlsym` may call the first. */
void free(void *at) {
    static void (*_Atomic next)(void *);
    static _Thread_local int is_finding;
    if (sp_is_on_heap(at)) {
        sp_free_block(at);
        return;
    }
    if (!next && !is_finding++)
        next = __extension__(void (*)(void *)) dlsym(RTLD_NEXT, "free");
    if (next)
        next(at);
}

void *realloc(void *old, size_t bytes) {
    static void *(*_Atomic next)(void *, size_t);
    if (!sp_is_on_heap(old)) {
        if (!next)
            next = __extension__(void *(*)(void *, size_t)) dlsym(RTLD_NEXT, "realloc");
        return next(old, bytes);
    }
    size_t had = sp_usable_bytes(old);
    if (bytes && bytes <= had && bytes >= had / 2)
        return old;
    /* A block that grows gets room for more, or small steps would copy it again and again. */
    void *moved = bytes > had && bytes < had + had / 4 ? sp_take_block(had + had / 4, 16, 0) : NULL;
    if (bytes && !moved && !(moved = stayput_malloc(bytes)))
        return NULL;
    if (moved)
        stayput_memcpy(moved, old, bytes < had ? bytes : had);
    sp_free_block(old);
    return moved;
}

size_t malloc_usable_size(void *at) {
    if (sp_is_on_heap(at))
        return sp_usable_bytes(at);
    return (__extension__(size_t (*)(void *)) dlsym(RTLD_NEXT, "malloc_usable_size"))(at);
}
