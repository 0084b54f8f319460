#include "sampler/sampler.h"

#include "core/context.h"
#include "core/modules.h"
#include "core/report.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/stayput.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef SP_CAN_SAMPLE
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unwind.h>

enum {
    SP_SAMPLE_SIGNAL = 32,
    SP_SAMPLE_NANOSECONDS = 1000000,
    SP_DEEPEST_SAMPLE = 128,
    SP_MOST_CONTEXTS = 1 << 14,
    SP_MOST_LIBRARIES = 128
};
/* In nanoseconds, between two unfinished reports. */
#define SP_SHORTEST_PAUSE 100000000L
#define SP_LONGEST_PAUSE 10000000000L

/* The table has their two counts, the spans, the scopes, and texts. The first text lists the sources. */
typedef struct {
    uint32_t address;
    int32_t scope; /* up to the next span. Negative for Stayput's own code */
} sp_code_span;
typedef struct {
    int32_t parent; /* -1 for a function, and -2 for one that may have assembly code */
    uint32_t text;  /* the offset of its fields in JSON */
} sp_scope;

/* A node of the tree of calling contexts. A negative scope is the complement of a library's number. */
typedef struct {
    int scope, parent, first_child, next;
    long nanoseconds[2]; /* outside kernels and shared loops, and within */
} sp_context;

static struct {
    uintptr_t base;
    uint32_t span_count;
    const sp_code_span *spans;
    const sp_scope *scopes;
    const char *texts;
    struct sp_library {
        uintptr_t first, end;
        const char *path;
        int is_system;
    } libraries[SP_MOST_LIBRARIES];
    int library_count, context_count;
    int unwinds; /* only where that takes no lock, which the thread may be about to take itself */
    sp_context *contexts;
    long began, next_report, threads;
    char path[4096]; /* empty if the report must be written only once */
} sp_sampler;

extern int sp_find_object_without_lock(void *, void *) __asm__("_dl_find_object") __attribute__((weak));

typedef struct {
    uintptr_t interrupted; /* zero once unwinding has reached it */
    int count, scopes[SP_DEEPEST_SAMPLE];
} sp_chain;

/* Adds the scopes of an address, innermost first. Zero if its frame must not be unwound: assembly code may describe it
 * wrongly. */
static int sp_add_scopes(sp_chain *chain, uintptr_t address) {
    const sp_code_span *spans = sp_sampler.spans;
    uintptr_t offset = address - sp_sampler.base;
    if (offset >= spans->address && offset < spans[sp_sampler.span_count - 1].address) {
        for (uint32_t count = sp_sampler.span_count; count > 1; count -= count / 2)
            spans += spans[count / 2].address <= offset ? count / 2 : 0;
        int scope = spans->scope;
        for (; scope >= 0 && chain->count < SP_DEEPEST_SAMPLE; scope = sp_sampler.scopes[scope].parent)
            chain->scopes[chain->count++] = scope;
        return scope == -1 && chain->count < SP_DEEPEST_SAMPLE;
    }
    for (int k = 0; k < sp_sampler.library_count; k++) {
        const struct sp_library *library = &sp_sampler.libraries[k];
        if (address < library->first || address >= library->end)
            continue;
        if (!library->is_system || (!chain->count && !sp_sampler.unwinds))
            chain->scopes[chain->count++] = ~k;
        return library->is_system;
    }
    return 0;
}

static _Unwind_Reason_Code sp_add_frame(struct _Unwind_Context *frame, void *data) {
    sp_chain *chain = data;
    int is_exact;
    uintptr_t address = _Unwind_GetIPInfo(frame, &is_exact);
    if (chain->interrupted)
        return chain->interrupted = address == chain->interrupted ? 0 : chain->interrupted, _URC_NO_REASON;
    return sp_add_scopes(chain, address - !is_exact) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Its parent, if there is no room for more. */
static int sp_context_within(int parent, int scope) {
    sp_context *all = sp_sampler.contexts;
    int *link = &all[parent].first_child;
    while (*link && all[*link].scope != scope)
        link = &all[*link].next;
    if (!*link && sp_sampler.context_count < SP_MOST_CONTEXTS) {
        all[sp_sampler.context_count] = (sp_context){.scope = scope, .parent = parent};
        *link = sp_sampler.context_count++;
    }
    return *link ? *link : parent;
}

static void sp_write_contexts(int has_finished) {
    sp_print(",\n \"finished\": %s, \"threads\": %ld,", has_finished ? "true" : "false", sp_sampler.threads);
    sp_write_seconds("seconds", sp_nanoseconds() - sp_sampler.began);
    sp_write_plain("\n \"sources\": "), sp_write_plain(sp_sampler.texts), sp_write_plain(",\n \"samples\": [");
    for (int k = 1; k < sp_sampler.context_count; k++) {
        const sp_context *context = &sp_sampler.contexts[k];
        sp_print(context->parent ? "%s\n  {\"parent\": %d," : "%s\n  {", k > 1 ? "," : "", context->parent - 1);
        sp_write_seconds("seconds", context->nanoseconds[0]), sp_write_seconds("call_seconds", context->nanoseconds[1]);
        if (context->scope < 0)
            sp_write_plain(" \"kind\": \"library\", \"file\": "),
                sp_write_text(sp_sampler.libraries[~context->scope].path);
        else
            sp_write_plain(" "), sp_write_plain(sp_sampler.texts + sp_sampler.scopes[context->scope].text);
        sp_write_plain("}");
    }
    sp_write_plain("\n]");
}

/* So that a run which crashes or is killed leaves most of what it measured. This takes at most a 200th of the time. */
static void sp_report_if_due(void) {
    long now = sp_nanoseconds();
    if (now < sp_sampler.next_report || !*sp_sampler.path || atomic_flag_test_and_set(&sp_core.report_lock))
        return;
    sp_write_report(sp_sampler.path, 0);
    long pause = stayput_min(stayput_max((now - sp_sampler.began) / 8, SP_SHORTEST_PAUSE), SP_LONGEST_PAUSE);
    sp_sampler.next_report = now + stayput_max(pause, 200 * (sp_nanoseconds() - now));
    atomic_flag_clear(&sp_core.report_lock);
}

/* The kernel's `struct sigaction`. */
typedef struct {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    const char *restorer;
    unsigned long blocked;
} sp_raw_action;
static sp_raw_action sp_library_action;

static void sp_take_sample(int number, siginfo_t *cause, void *registers) {
    /* Older versions of the C library install their handler at once. Newer ones replace this one, and then ignore
     * timers. */
    if (cause->si_code != SI_TIMER) {
        if ((uintptr_t)sp_library_action.handler > (uintptr_t)SIG_IGN)
            sp_library_action.handler(number, cause, registers);
        return;
    }
    int error = errno, context = 0;
    if (sp_core.around_sample)
        sp_core.around_sample(1);
#ifdef __x86_64__
    sp_chain chain = {.interrupted = (uintptr_t)((ucontext_t *)registers)->uc_mcontext.gregs[16]};
#else
    sp_chain chain = {.interrupted = (uintptr_t)((ucontext_t *)registers)->uc_mcontext.pc};
#endif
    if (sp_add_scopes(&chain, chain.interrupted) && sp_sampler.unwinds)
        _Unwind_Backtrace(sp_add_frame, &chain);
    while (chain.count)
        context = sp_context_within(context, chain.scopes[--chain.count]);
    sp_sampler.contexts[context].nanoseconds[!!sp_core_tls.timing.record] += (1L + cause->si_overrun) *
                                                                             SP_SAMPLE_NANOSECONDS;
    sp_report_if_due();
    if (sp_core.around_sample)
        sp_core.around_sample(0);
    errno = error;
}

void sp_return_from_samples_by(const char *restorer) {
    enum { HAS_RESTORER = 0x04000000 };
    const sp_raw_action action = {sp_take_sample, SA_SIGINFO | SA_RESTART | (restorer ? HAS_RESTORER : 0), restorer,
                                  ~0UL};
    sp_raw_action old;
    if (sp_core_tls.is_sampled &&
        !sp_system_call(SYS_rt_sigaction, (long)SP_SAMPLE_SIGNAL, &action, &old, sizeof action.blocked) &&
        old.handler != action.handler)
        sp_library_action = old;
}

#ifdef __x86_64__
extern const char sp_end_of_sample[];
__asm__(".pushsection .text\n"
        "nop\n"
        "sp_end_of_sample: movq $15, %rax; syscall\n" /* rt_sigreturn, in the very bytes that unwinders look for */
        ".popsection");
#else
static const char *const sp_end_of_sample = NULL;
#endif

static int sp_note_library(sp_module *module, size_t size, void *nothing) {
    static const char *const system[] = {"/libc.so",     "/libm.so",        "/libmvec.so",     "/libpthread.so",
                                         "/libgcc_s.so", "/libgfortran.so", "/libquadmath.so", "/libgomp.so",
                                         "/libomp.so",   "linux-vdso"};
    (void)size, (void)nothing;
    for (int k = 0; k < module->segment_count && !*module->path; k++)
        sp_sampler.base = module->base,
        sp_sampler.unwinds |= sp_find_object_without_lock && module->segments[k].p_type == PT_GNU_EH_FRAME;
    for (const ElfW(Phdr) *segment = module->segments;
         segment < module->segments + module->segment_count && *module->path; segment++) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || sp_sampler.library_count == SP_MOST_LIBRARIES)
            continue;
        struct sp_library new = {module->base + segment->p_vaddr, module->base + segment->p_vaddr + segment->p_memsz,
                                 strdup(module->path), 0};
        for (size_t k = 0; k < sizeof system / sizeof *system; k++)
            new.is_system |= !!strstr(module->path, system[k]);
        if (new.path)
            sp_sampler.libraries[sp_sampler.library_count++] = new;
    }
    return 0;
}

static void *sp_map_zeros(size_t bytes) {
    return (void *)sp_system_call(SYS_mmap, 0L, bytes, (long)(PROT_READ | PROT_WRITE),
                                  (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
}

static int sp_read_at(long file, size_t offset, void *to, size_t bytes) {
    return sp_system_call(SYS_pread64, file, to, bytes, offset) == (long)bytes;
}

/* The table lies in a section that is not loaded. Null if the executable has none. */
static const uint32_t *sp_read_table(long file) {
    ElfW(Ehdr) head;
    ElfW(Shdr) names, section;
    char name[sizeof ".stayput.loops"];
    if (!sp_read_at(file, 0, &head, sizeof head) ||
        !sp_read_at(file, head.e_shoff + head.e_shstrndx * sizeof names, &names, sizeof names))
        return NULL;
    for (size_t k = head.e_shnum;
         k-- > 0 && sp_read_at(file, head.e_shoff + k * sizeof section, &section, sizeof section);) {
        if (!sp_read_at(file, names.sh_offset + section.sh_name, name, sizeof name) ||
            memcmp(name, ".stayput.loops", sizeof name))
            continue;
        void *table = sp_map_zeros(section.sh_size);
        return table != MAP_FAILED && sp_read_at(file, section.sh_offset, table, section.sh_size) ? table : NULL;
    }
    return NULL;
}

static long sp_available_threads(void) {
    unsigned long cores[64] = {0};
    long count = sp_settings.threads         ? sp_settings.threads
                 : getenv("OMP_NUM_THREADS") ? atol(getenv("OMP_NUM_THREADS"))
                                             : 0;
    if (!count && sp_system_call(SYS_sched_getaffinity, 0L, sizeof cores, cores) > 0)
        for (int k = 0; k < 64; k++)
            count += __builtin_popcountl(cores[k]);
    return stayput_max(1, count);
}

/* The program may change its folder. A device, a pipe or a link to one of those is written only at the end. */
static void sp_plan_unfinished_reports(const char **path) {
    struct stat file;
    char *to = sp_sampler.path;
    size_t room = sizeof sp_sampler.path,
           used = **path != '/' && sp_system_call(SYS_getcwd, to, room) > 0 ? strlen(to) : 0;
    int is_plain = sp_system_call(SYS_newfstatat, (long)SP_CURRENT_FOLDER, *path, &file, (long)AT_SYMLINK_NOFOLLOW) ||
                   S_ISREG(file.st_mode);
    if (is_plain && (size_t)snprintf(to + used, room - used, "%s%s", used ? "/" : "", *path) < room - used)
        *path = to;
    else
        *to = 0;
}

static void sp_start_sampling(const uint32_t *table) {
    enum { TO_ONE_THREAD = 4 };
    const struct {
        union sigval value;
        int number, how, thread, rest[11];
    } event = {.number = SP_SAMPLE_SIGNAL, .how = TO_ONE_THREAD, .thread = (int)sp_system_call(SYS_gettid)};
    const struct itimerspec often = {{0, SP_SAMPLE_NANOSECONDS}, {0, SP_SAMPLE_NANOSECONDS}};
    int timer;
    sp_sampler.span_count = table[0], sp_sampler.spans = (const sp_code_span *)(table + 2);
    sp_sampler.scopes = (const sp_scope *)(sp_sampler.spans + table[0]),
    sp_sampler.texts = (const char *)(sp_sampler.scopes + table[1]);
    sp_sampler.contexts = sp_map_zeros(SP_MOST_CONTEXTS * sizeof(sp_context));
    if (sp_sampler.contexts == MAP_FAILED ||
        sp_system_call(SYS_timer_create, (long)CLOCK_THREAD_CPUTIME_ID, &event, &timer))
        return;
    sp_each_module(sp_note_library, NULL);
    /* The first use sets the unwinder up, which a handler could not. */
    if (sp_sampler.unwinds)
        _Unwind_Backtrace(sp_add_frame, &(sp_chain){.interrupted = 1});
    sp_sampler.context_count = sp_core_tls.is_sampled = 1, sp_sampler.threads = sp_available_threads(),
    sp_sampler.began = sp_nanoseconds();
    sp_core.write_samples = sp_write_contexts;
    sp_plan_unfinished_reports(sp_settings.report && *sp_settings.report ? &sp_settings.report : &sp_settings.profile);
    sp_report_if_due();
    sp_return_from_samples_by(sp_end_of_sample);
    sp_system_call(SYS_timer_settime, (long)timer, 0L, &often, NULL);
}

/* Of a program that calls MPI itself. All would write one file. */
static int sp_is_later_rank(void) {
    const char *rank = getenv("PMIX_RANK") ? getenv("PMIX_RANK") : getenv("PMI_RANK");
    return rank && atol(rank);
}

/* By now the loops have registered, and Stayput's own workers have left. */
__attribute__((constructor(103))) static void sp_sample_if_asked(void) {
    int error = errno, is_asked = (getenv("STAYPUT_REPORT") && *getenv("STAYPUT_REPORT")) || sp_settings.profile;
    long file = is_asked && sp_is_in_executable() ? sp_open_file("/proc/self/exe", O_RDONLY) : -1;
    const uint32_t *table = file < 0 ? NULL : sp_read_table(file);
    if (file >= 0)
        sp_system_call(SYS_close, file);
    if (table)
        sp_plan_report();
    if (table && sp_is_later_rank())
        sp_settings.report = sp_settings.profile = NULL;
    else if (table)
        sp_start_sampling(table);
    errno = error;
}
#endif
