/* Keeps the program's own code on rank 0 from resident pages whose newest values lie elsewhere, or that others have copies of.
 *
 * A guard may be stricter than the directory needs, since a fault mends that. With the processor's protection keys a thread
 * passes all guards at once, so a steady time loop changes none. Without them, each loop lifts those in its way. */
#include "loops.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum { SP_OPEN, SP_READABLE, SP_CLOSED };
/* Linux allows a process about 65,000 mappings. */
enum { SP_MOST_GUARDS = 20000 };

static sp_map sp_guards;
/* For each guard, its key. All are zero without keys. */
static int sp_keys[3];

static int sp_stops(unsigned long guard, int writes) { return guard == SP_CLOSED || (guard == SP_READABLE && writes); }

static void sp_take_keys(void) {
    int readable = sp_keys[SP_CLOSED] ? -1 : pkey_alloc(0, PKEY_DISABLE_WRITE), closed = readable < 0 ? -1 : pkey_alloc(0, PKEY_DISABLE_ACCESS);
    if (closed >= 0)
        sp_keys[SP_READABLE] = readable, sp_keys[SP_CLOSED] = closed;
}

/* For the calling thread. */
static void sp_pass_guards(int passes) {
    if (!sp_keys[SP_CLOSED])
        return;
    pkey_set(sp_keys[SP_READABLE], passes ? 0 : PKEY_DISABLE_WRITE);
    pkey_set(sp_keys[SP_CLOSED], passes ? 0 : PKEY_DISABLE_ACCESS);
}

static void sp_set_guard(sp_extent pages, int guard) {
    sp_run_of_map now = sp_first_run(&sp_guards, pages);
    if (!sp_size(pages) || (now.value == (unsigned long)guard && now.bytes.end == pages.end))
        return;
    int rights = sp_keys[SP_CLOSED] || guard == SP_OPEN ? PROT_READ | PROT_WRITE : guard == SP_READABLE ? PROT_READ : PROT_NONE;
    if (pkey_mprotect((void *)pages.first, (size_t)sp_size(pages), rights, sp_keys[SP_CLOSED] ? sp_keys[guard] : -1))
        sp_fail("cannot guard the arrays that live on other ranks: %s", strerror(errno));
    sp_assign(&sp_guards, pages, (unsigned long)guard);
}

static void sp_guard_all(int guard) {
    const sp_extent all = {0, UINTPTR_MAX};
    SP_EACH_RUN(region, &sp_regions, all)
        if (region.value == SP_RESIDENT)
            sp_set_guard(region.bytes, guard);
}

/* It must not be called between lifting a guard and using its pages. */
static void sp_limit_guards(void) {
    if (sp_guards.count > SP_MOST_GUARDS)
        sp_guard_all(SP_CLOSED);
}

static void sp_tighten(sp_extent bytes, int guard) {
    sp_extent pages = sp_pages_around(bytes);
    sp_limit_guards();
    SP_EACH_RUN(run, &sp_guards, pages)
        if (run.value < (unsigned long)guard)
            sp_set_guard(run.bytes, guard);
}

/* The bytes whose guards may be too weak for now. */
static sp_extents sp_unguarded;

/* Lets the runtime and shared loops at these bytes, until the guards are renewed. */
static void sp_lift_guards(sp_extent bytes, int writes) {
    sp_extent pages = sp_pages_around(bytes);
    if (sp_keys[SP_CLOSED])
        return;
    SP_EACH_RUN(run, &sp_guards, pages)
        if (sp_stops(run.value, writes)) {
            sp_set_guard(run.bytes, SP_OPEN);
            SP_APPEND(sp_unguarded, run.bytes);
        }
}

static int sp_is_passable(sp_extent bytes, int writes) {
    SP_EACH_RUN(run, &sp_guards, bytes)
        if (sp_stops(run.value, writes))
            return 0;
    return 1;
}

static int sp_is_guarded_page(uintptr_t at) { return sp_run_around(&sp_guards, at).value != SP_OPEN; }
