#include "resident/regions.h"

#include "core/modules.h"
#include "core/support.h"
#include "include/shared_loops.h"
#include "resident/maps.h"

#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The pages of the executable that begin as zeros, as the heap's do, and not as part of its file. */
static sp_map sp_zeroed;

static int sp_stack_rights = PROT_READ | PROT_WRITE;

sp_extent sp_extent_of(const stayput_static *variable) {
    return (sp_extent){(uintptr_t)variable->first, (uintptr_t)variable->first + variable->bytes};
}

int sp_is_in(sp_extent bytes, uintptr_t at) { return bytes.first <= at && at < bytes.end; }

int sp_is_resident(uintptr_t at) { return sp_run_around(&sp_regions, at).value == SP_RESIDENT; }

/* It takes no memory until it is touched. Zero if the addresses cannot be had. */
static int sp_reserve(sp_extent bytes, int rights) {
    if (!sp_size(bytes))
        return 1;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    void *at = mmap((void *)bytes.first, (size_t)sp_size(bytes), rights, flags, -1, 0);
    if (at != MAP_FAILED && at != (void *)bytes.first)
        munmap(at, (size_t)sp_size(bytes));
    return at == (void *)bytes.first;
}

int sp_extend_heap(uintptr_t end) {
    if (end <= sp_heap.end)
        return 1;
    if (end > SP_HEAP_LIMIT || !sp_reserve((sp_extent){sp_heap.end, end}, PROT_READ | PROT_WRITE))
        return 0;
    sp_heap.end = end;
    return 1;
}

int sp_extend_stack(uintptr_t first) {
    if (first >= sp_stack.first)
        return 1;
    if (!sp_reserve((sp_extent){first, sp_stack.first}, sp_stack_rights))
        return 0;
    sp_stack.first = first;
    return 1;
}

static int sp_note_executable(sp_module *module, size_t size, void *nothing) {
    (void)size, (void)nothing;
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W))
            sp_assign(&sp_regions, (sp_extent){segment->p_vaddr, segment->p_vaddr + segment->p_memsz}, SP_CONSTANT);
        else if (segment->p_type == PT_LOAD)
            sp_assign(&sp_zeroed, sp_pages_within((sp_extent){segment->p_vaddr + segment->p_filesz,
                                                              segment->p_vaddr + segment->p_memsz}), 1);
        else if (segment->p_type == PT_GNU_STACK && segment->p_flags & PF_X)
            sp_stack_rights |= PROT_EXEC;
    return module->base ? -1 : 1;
}

int sp_find_regions(void) {
    SP_EACH_STATIC(variable) {
        sp_raise(&sp_regions, sp_extent_of(variable), variable->kind == STAYPUT_READ_ONLY ? SP_CONSTANT : SP_MIRRORED);
        if (variable->kind == STAYPUT_LARGE) {
            sp_raise(&sp_regions, sp_pages_within(sp_extent_of(variable)), SP_RESIDENT);
            sp_assign(&sp_large_statics, sp_extent_of(variable), 1);
        } else if (variable->kind == STAYPUT_SMALL) {
            SP_APPEND(sp_small_statics, sp_extent_of(variable));
        }
    }
    return sp_each_module(sp_note_executable, NULL) > 0;
}

static int sp_begins_as_zeros(sp_extent bytes) {
    sp_run_of_map run = sp_first_run(&sp_zeroed, bytes);
    return sp_is_in(sp_heap, bytes.first) || (run.value && run.bytes.end == bytes.end);
}

void sp_clear(sp_extent bytes) {
    sp_extent pages = sp_pages_within(bytes);
    if (!sp_size(pages) || !sp_begins_as_zeros(pages) ||
        madvise((void *)pages.first, (size_t)sp_size(pages), MADV_DONTNEED))
        pages = (sp_extent){bytes.end, bytes.end};
    for (int k = 0; k < 2; k++) {
        sp_extent edge = k ? (sp_extent){pages.end, bytes.end} : (sp_extent){bytes.first, pages.first};
        memset((void *)edge.first, 0, (size_t)sp_size(edge));
    }
}

sp_run_of_map sp_first_blank_run(sp_extent bytes) {
    enum { LEAST = 4 * SP_PAGE, MOST_ENTRIES = 1024, PRESENT_OR_SWAPPED = 62 };
    sp_run_of_map run = {bytes, 0};
    int may_be_blank = sp_size(bytes) >= LEAST && sp_begins_as_zeros(bytes);
    int file = may_be_blank ? open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC) : -1;
    uint64_t entries[MOST_ENTRIES];
    for (uintptr_t page = bytes.first / SP_PAGE, batch = 16; file >= 0 && page * SP_PAGE < run.bytes.end;
         batch = batch < MOST_ENTRIES ? 2 * batch : batch) {
        long length = pread(file, entries, batch * sizeof *entries, (off_t)(page * sizeof *entries));
        long count = length / (long)sizeof *entries;
        if (count <= 0 && run.value)
            run.bytes.end = page * SP_PAGE;
        if (count <= 0)
            break;
        for (long k = 0; k < count && page * SP_PAGE < run.bytes.end; k++, page++)
            if (page == bytes.first / SP_PAGE)
                run.value = !(entries[k] >> PRESENT_OR_SWAPPED);
            else if (run.value != !(entries[k] >> PRESENT_OR_SWAPPED))
                run.bytes.end = page * SP_PAGE;
    }
    if (file >= 0)
        close(file);
    return run;
}
