#include "threads/persistent.h"

#include "include/stayput.h"
#include "threads/context.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The two halves of GOMP_parallel, between which the caller is the team's first thread. */
extern void GOMP_parallel_start(void (*body)(void *), void *data, unsigned threads);
extern void GOMP_parallel_end(void);

/* An order holds its number, its members, and whether it is the last. The spins take about 0.1 ms. */
enum { SP_LAST_ORDER = 1, SP_MEMBER = 2, SP_NEXT_ORDER = 1 << 24, SP_PERSISTENT_SPINS = 5000, SP_CROWDED_SPINS = 50 };

static struct {
    _Alignas(128) _Atomic unsigned long order;
    void (*body)(void *), *data;
    _Alignas(128) _Atomic long finished; /* the bodies that workers have run */
    _Alignas(128) int size, most, spins; /* the first is zero without a region */
} sp_region;

/* Of the body that this thread runs for the region, or alone. */
static _Thread_local int sp_body_members;

static void sp_relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("" ::: "memory");
#endif
}

static void sp_run_as_member(void (*body)(void *), void *data, int members) {
    __builtin_prefetch(data);
    sp_body_members = members;
    body(data);
    sp_body_members = 0;
}

/* Whoever tires of waiting marks the order as the last. Those who have not seen it yet still carry it out. */
static void sp_serve_region(void *nothing) {
    (void)nothing;
    int thread = omp_get_thread_num();
    for (unsigned long seen = 0, spins = 0;; spins++, sp_relax()) {
        unsigned long order = atomic_load_explicit(&sp_region.order, memory_order_acquire);
        int members = (int)(order % SP_NEXT_ORDER / SP_MEMBER);
        if (order / SP_NEXT_ORDER != seen && thread < members) {
            sp_run_as_member(sp_region.body, sp_region.data, members);
            atomic_fetch_add_explicit(&sp_region.finished, 1, memory_order_release);
        }
        if (order & SP_LAST_ORDER)
            return;
        if (order / SP_NEXT_ORDER != seen)
            seen = order / SP_NEXT_ORDER, spins = 0;
        else if (seen && spins > (unsigned long)sp_region.spins)
            atomic_compare_exchange_strong(&sp_region.order, &order, order | SP_LAST_ORDER);
    }
}

int sp_is_in_team(void) { return sp_body_members || omp_get_level() > !!sp_region.size; }

int sp_members(void) { return sp_body_members ? sp_body_members : omp_get_num_threads(); }

int sp_openmp_threads(void) { return sp_region.size ? sp_region.most : omp_get_max_threads(); }

int sp_team_persists(void) { return sp_region.size; }

void sp_end_persistent_team(void) {
    if (!sp_region.size || sp_is_in_team())
        return;
    sp_region.order |= SP_LAST_ORDER;
    GOMP_parallel_end();
    sp_region.size = 0;
}

/* Threads that share cores, or that the user wants to sleep, soon wait as OpenMP does. */
static int sp_spins_for(int size) {
    static int cores, is_told;
    if (!cores) {
        const char *policy = getenv("OMP_WAIT_POLICY");
        cores = omp_get_num_procs(), is_told = getenv("GOMP_SPINCOUNT") || (policy && (*policy | ' ') == 'p');
    }
    return size > cores || is_told ? SP_CROWDED_SPINS : SP_PERSISTENT_SPINS;
}

/* All workers of the pool join the region. They wait for its first order however long that takes. */
static void sp_begin_persistent_team(void) {
    sp_end_persistent_team();
    atomic_store(&sp_region.order, 0);
    atomic_store(&sp_region.finished, 0);
    sp_region.most = omp_get_max_threads(), sp_region.spins = sp_spins_for(sp_threading_tls.pool.size);
    GOMP_parallel_start(sp_serve_region, NULL, (unsigned)sp_threading_tls.pool.size);
    sp_region.size = omp_get_num_threads();
}

static void sp_lead_region(void (*body)(void *), void *data, int members) {
    static struct { unsigned long order; long finished; } last; /* to read the shared ones would be a cache miss */
    sp_region.body = body, sp_region.data = data;
    for (int stands = sp_region.size;; stands = 0) {
        if (!stands)
            sp_begin_persistent_team(), last.order = 0, last.finished = 0;
        members = (int)stayput_min(members, sp_region.size);
        unsigned long order = (last.order / SP_NEXT_ORDER + 1) * SP_NEXT_ORDER + (unsigned long)members * SP_MEMBER;
        if (atomic_compare_exchange_strong(&sp_region.order, &last.order, order)) {
            last.order = order, last.finished += members - 1;
            break;
        }
    }
    sp_run_as_member(body, data, members);
    for (int spins = 0; atomic_load_explicit(&sp_region.finished, memory_order_acquire) < last.finished; sp_relax())
        if (++spins > sp_region.spins)
            sp_end_persistent_team();
}

void sp_wrapped_parallel(void (*)(void *), void *, unsigned, unsigned) __asm__("__wrap_GOMP_parallel") SP_STAND_IN;

/* A team that is larger than the pool is the one that makes it grow. */
void sp_wrapped_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags) {
    int members = sp_body_members;
    (void)flags; /* for `proc_bind`, which no team of ours has */
    if (sp_is_in_team() || (int)threads > stayput_max(1, sp_threading_tls.pool.size)) {
        sp_end_persistent_team();
        sp_body_members = 0;
        GOMP_parallel_start(body, data, threads), body(data), GOMP_parallel_end();
        sp_body_members = members;
    } else if (threads == 1) {
        sp_run_as_member(body, data, 1);
    } else {
        sp_lead_region(body, data, (int)threads);
    }
}
