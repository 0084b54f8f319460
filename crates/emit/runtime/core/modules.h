/* What the executable and the shared libraries of this process tell about it. */
#ifndef SP_CORE_MODULES_H
#define SP_CORE_MODULES_H

#include "core/linkage.h"

#include <link.h>
#include <stdint.h>

/* An emitted file follows the user's headers, when it is too late to define _GNU_SOURCE. So the runtime declares GNU's
 * functions itself, under names of its own. This is the start of `struct dl_phdr_info`. */
typedef struct {
    ElfW(Addr) base;
    const char *path; /* empty for the executable */
    const ElfW(Phdr) *segments;
    ElfW(Half) segment_count;
    unsigned long long loads; /* of all modules so far */
} sp_module;
extern int sp_each_module(int (*visit)(sp_module *module, size_t size, void *data),
                          void *data) __asm__("dl_iterate_phdr");
extern long sp_system_call(long number, ...) __asm__("syscall");
/* Weak, since a static program has none. */
extern void *sp_find_symbol(void *handle, const char *name) __asm__("dlsym") __attribute__((weak));

/* The path of the module that holds an address. Null if none does. */
SP_INTERNAL const char *sp_module_at(uintptr_t address);

SP_INTERNAL int sp_is_in_executable(void);

/* It grows whenever a library is loaded. */
SP_INTERNAL unsigned long long sp_loads(void);

/* The bytes of thread-local variables, which the C library takes out of each new thread's stack. */
SP_INTERNAL size_t sp_thread_storage(void);

/* Whether a module may call one of `names`, which end in null. A static executable may call anything. */
SP_INTERNAL int sp_may_call(const sp_module *module, const char *const *names);

#endif
