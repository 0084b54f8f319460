#include "threads/pool.h"

#include "core/environment.h"
#include "core/limits.h"
#include "core/modules.h"
#include "core/settings.h"
#include "core/signals.h"
#include "include/stayput.h"
#include "threads/context.h"
#include "threads/persistent.h"

#include <ctype.h>
#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <threads.h>
#include <unistd.h>

extern int sp_get_default_attributes(pthread_attr_t *) __asm__("pthread_getattr_default_np");
extern int sp_set_default_attributes(const pthread_attr_t *) __asm__("pthread_setattr_default_np");

/* Weak, since a static program has no dlopen, only LLVM's OpenMP has the second, and only OpenMP 5 the third. */
extern void *sp_open_library(const char *, int) __asm__("dlopen") __attribute__((weak));
extern void sp_set_llvm_stack(size_t) __asm__("kmp_set_stacksize_s") __attribute__((weak));
extern int sp_pause_openmp(int kind) __asm__("omp_pause_resource_all") __attribute__((weak));

/* Kernels need no more stack than the first. A user who sets OMP_STACKSIZE to the second has said what is enough. */
#define SP_KERNEL_STACK ((size_t)2 << 20)
#define SP_AMPLE_STACK ((size_t)256 << 20)

/* glibc reserves this much address space for each thread that calls malloc. */
#define SP_ARENA ((size_t)64 << 20)

size_t sp_physical_memory(void) { return (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE); }

/* How many workers with such a stack fit under the limits on memory. */
static long sp_affordable_workers(size_t stack) {
    int counts_untouched = sp_figure("/proc/sys/vm/overcommit_memory", "%ld", 0) == 2;
    size_t all = SIZE_MAX >> 16, data = sp_limit(RLIMIT_DATA, counts_untouched ? sp_physical_memory() : all);
    return stayput_min((long)(data / stack), (long)(sp_limit(RLIMIT_AS, all) / (stack + SP_ARENA))) /
           SP_PARTS_OF_A_LIMIT;
}

/* What the user has told OpenMP, or zero. */
static size_t sp_given_stack(void) {
    const char *text = getenv("OMP_STACKSIZE") ? getenv("OMP_STACKSIZE") : getenv("GOMP_STACKSIZE"), *units = "BKMG",
               *unit;
    if (!text)
        return 0;
    char *end;
    size_t count = strtoul(text, &end, 10);
    end += strspn(end, " \t");
    return count << (*end && (unit = strchr(units, toupper((unsigned char)*end))) ? 10 * (unit - units) : 10);
}

typedef struct {
    pthread_t thread;
    pthread_mutex_t *gate;
    long id;
} sp_worker;

static void *sp_wait_at_gate(void *worker) {
    sp_worker *self = worker;
    self->id = sp_system_call(SYS_gettid);
    pthread_mutex_lock(self->gate);
    pthread_mutex_unlock(self->gate);
    return NULL;
}

/* Creates up to `count` threads at once, ends them again, and says how many there were. */
static int sp_try_threads(sp_worker *workers, int count, const pthread_attr_t *attributes) {
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    int made = 0;
    pthread_mutex_lock(&gate);
    while (made < count && (workers[made].gate = &gate,
                            !pthread_create(&workers[made].thread, attributes, sp_wait_at_gate, &workers[made])))
        made++;
    pthread_mutex_unlock(&gate);
    for (int k = 0; k < made; k++) {
        pthread_join(workers[k].thread, NULL);
        /* A thread counts against the limits for a moment after it has been joined. */
        while (!sp_system_call(SYS_tgkill, (long)getpid(), workers[k].id, 0L))
            thrd_yield();
    }
    return made;
}

static size_t sp_stack_of(pthread_t thread) {
    pthread_attr_t attributes;
    size_t bytes = 0;
    if (!sp_get_attributes(thread, &attributes)) {
        pthread_attr_getstacksize(&attributes, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return bytes;
}

/* Runs the empty team. Workers that have less than `enough` stack make the pool shallow. */
static void sp_gather_workers(sp_worker *workers, int size, size_t enough) {
    int gathered = 1, strangers = 0;
#pragma omp parallel num_threads(size) reduction(+ : strangers)
    {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        strangers += !sigismember(&blocked, SIGTERM) || !sigismember(&blocked, SIGURG);
        workers[omp_get_thread_num()].thread = pthread_self();
        if (!omp_get_thread_num())
            gathered = omp_get_num_threads();
    }
    sp_threading_tls.pool.size = gathered, sp_threading_tls.pool.is_ours = !strangers,
    sp_threading_tls.pool.is_shallow = 0;
    for (int k = 1; k < gathered; k++)
        sp_threading_tls.pool.is_shallow |= sp_stack_of(workers[k].thread) < enough;
}

/* Idle workers run OpenMP's code, so it must stay when a library that brought it in is unloaded. */
static void sp_pin_openmp(void) {
    const char *path = sp_module_at((uintptr_t)omp_get_num_threads);
    if (path && *path && sp_open_library && !sp_is_in_executable())
        sp_open_library(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/* With `usual` as the default attributes of threads, which it leaves as they were. */
static void sp_create_workers(sp_worker *workers, int wanted, pthread_attr_t *usual) {
    size_t given = sp_given_stack(), storage = sp_thread_storage(), before;
    size_t deep = sp_limit(RLIMIT_STACK, (size_t)stayput_min((long)sp_physical_memory() / 4 * 3, SP_LARGEST_STACK));
    size_t stack = given ? given : storage + (deep > SP_KERNEL_STACK ? deep : SP_KERNEL_STACK);
    if (!given && !sp_affordable_workers(stack))
        stack = storage + SP_KERNEL_STACK;
    long most = stayput_min(1 + sp_affordable_workers(stack), sp_core_quota());
    int has = sp_threading_tls.pool.size ? sp_threading_tls.pool.size : 1, more = (int)stayput_min(wanted, most) - has;
    pthread_attr_getstacksize(usual, &before);
    if (more < 1 || pthread_attr_setstacksize(usual, stack) || !(more = sp_try_threads(workers, more, usual)))
        return;
    if (sp_set_llvm_stack && !given && !sp_threading_tls.pool.size)
        sp_set_llvm_stack(stack);
    sp_pin_openmp();
    sp_set_default_attributes(usual);
    sp_gather_workers(workers, has + more, given >= storage + SP_AMPLE_STACK ? given : storage + deep - deep / 64);
    pthread_attr_setstacksize(usual, before);
    sp_set_default_attributes(usual);
}

static void sp_grow_pool(int wanted) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    sp_environment program = sp_set_aside();
    sigset_t blocked = sp_blockable_signals(), before;
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_mutex_lock(&lock);
    sp_worker *workers = calloc((size_t)wanted, sizeof *workers);
    pthread_attr_t usual;
    if (workers && !sp_get_default_attributes(&usual)) {
        sp_create_workers(workers, wanted, &usual);
        pthread_attr_destroy(&usual);
    }
    free(workers);
    if (sp_threading_tls.pool.size < wanted)
        sp_threading_tls.pool.most = sp_threading_tls.pool.size ? sp_threading_tls.pool.size : 1;
    pthread_mutex_unlock(&lock);
    sp_set_environment(&program);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

int sp_threads(void) {
    if (sp_settings.forked || sp_is_in_team())
        return 1;
    int threads = sp_settings.threads ? sp_settings.threads : sp_openmp_threads();
    return sp_threading_tls.pool.most && sp_threading_tls.pool.most < threads ? sp_threading_tls.pool.most : threads;
}

int sp_ready_threads(int wanted) {
    if (wanted > 1 && wanted > sp_threading_tls.pool.size)
        sp_grow_pool(wanted);
    return (int)stayput_max(1, stayput_min(wanted, sp_threading_tls.pool.size));
}

void sp_end_workers(void) {
    enum { SOFT_PAUSE = 1 };
    sp_end_persistent_team();
    if (sp_threading_tls.pool.is_ours && sp_pause_openmp && !sp_set_llvm_stack && !sp_settings.forked &&
        !omp_get_level() && !sp_pause_openmp(SOFT_PAUSE))
        sp_threading_tls.pool.size = sp_threading_tls.pool.is_ours = 0;
}
