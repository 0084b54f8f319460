#include "core/modules.h"

#include "core/settings.h"

#include <link.h>
#include <stdint.h>
#include <string.h>

static int sp_match_address(sp_module *module, size_t size, void *found) {
    (void)size;
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        if (segment->p_type == PT_LOAD &&
            ((sp_module *)found)->base - (module->base + segment->p_vaddr) < segment->p_memsz)
            return *(sp_module *)found = *module, 1;
    return 0;
}

const char *sp_module_at(uintptr_t address) {
    sp_module found = {.base = address};
    return sp_each_module(sp_match_address, &found) ? found.path : NULL;
}

int sp_is_in_executable(void) {
    const char *path = sp_module_at((uintptr_t)&sp_settings);
    return !path || !*path;
}

static int sp_note_loads(sp_module *module, size_t size, void *loads) {
    (void)size;
    return *(unsigned long long *)loads = module->loads, 1;
}

unsigned long long sp_loads(void) {
    unsigned long long loads = 0;
    sp_each_module(sp_note_loads, &loads);
    return loads;
}

static int sp_add_thread_storage(sp_module *module, size_t size, void *bytes) {
    (void)size;
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        *(size_t *)bytes += segment->p_type == PT_TLS ? segment->p_memsz + segment->p_align : 0;
    return 0;
}

size_t sp_thread_storage(void) {
    size_t bytes = 0;
    sp_each_module(sp_add_thread_storage, &bytes);
    return bytes;
}

/* Zero if the module's dynamic section has no such entry. */
static uintptr_t sp_dynamic_entry(const sp_module *module, long tag) {
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        for (const ElfW(Dyn) *entry = (const void *)(module->base + segment->p_vaddr);
             segment->p_type == PT_DYNAMIC && entry->d_tag; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these addresses only where it can write. */
static const void *sp_dynamic_table(const sp_module *module, long tag) {
    uintptr_t address = sp_dynamic_entry(module, tag);
    return (const void *)(address < module->base ? address + module->base : address);
}

int sp_may_call(const sp_module *module, const char *const *names) {
    if (sizeof(void *) < 8 || (!*module->path && !sp_dynamic_entry(module, DT_NEEDED)))
        return 1;
    const ElfW(Sym) *symbols = sp_dynamic_table(module, DT_SYMTAB);
    const char *texts = sp_dynamic_table(module, DT_STRTAB);
    const long tables[2][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    for (int k = 0; k < 2; k++) {
        const ElfW(Rela) *use = sp_dynamic_table(module, tables[k][0]);
        for (size_t left = sp_dynamic_entry(module, tables[k][1]) / sizeof *use; left; left--, use++) {
            uint64_t symbol = ELF64_R_SYM((uint64_t)use->r_info);
            for (const char *const *name = names; symbol && *name; name++)
                if (!strcmp(texts + symbols[symbol].st_name, *name))
                    return 1;
        }
    }
    return 0;
}
