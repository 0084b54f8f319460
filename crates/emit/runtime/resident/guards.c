#include "resident/guards.h"

#include "core/support.h"
#include "resident/maps.h"
#include "resident/regions.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

/* Linux allows a process about 65,000 mappings. */
enum { SP_MOST_GUARDS = 20000 };

/* For each guard, its key. All are zero without keys. */
static int sp_keys[3];

int sp_stops(unsigned long guard, int writes) { return guard == SP_CLOSED || (guard == SP_READABLE && writes); }

void sp_take_keys(void) {
    int readable = sp_keys[SP_CLOSED] ? -1 : pkey_alloc(0, PKEY_DISABLE_WRITE);
    int closed = readable < 0 ? -1 : pkey_alloc(0, PKEY_DISABLE_ACCESS);
    if (closed >= 0)
        sp_keys[SP_READABLE] = readable, sp_keys[SP_CLOSED] = closed;
}

void sp_pass_guards(int passes) {
    if (!sp_keys[SP_CLOSED])
        return;
    pkey_set(sp_keys[SP_READABLE], passes ? 0 : PKEY_DISABLE_WRITE);
    pkey_set(sp_keys[SP_CLOSED], passes ? 0 : PKEY_DISABLE_ACCESS);
}

uint32_t sp_rights_of_guards(void) {
    uint32_t readable = (uint32_t)PKEY_DISABLE_WRITE << 2 * sp_keys[SP_READABLE];
    return sp_keys[SP_CLOSED] ? readable | (uint32_t)PKEY_DISABLE_ACCESS << 2 * sp_keys[SP_CLOSED] : 0;
}

void sp_set_guard(sp_extent pages, int guard) {
    sp_run_of_map now = sp_first_run(&sp_guards, pages);
    if (!sp_size(pages) || (now.value == (unsigned long)guard && now.bytes.end == pages.end))
        return;
    int rights = PROT_READ | PROT_WRITE;
    if (!sp_keys[SP_CLOSED] && guard != SP_OPEN)
        rights = guard == SP_READABLE ? PROT_READ : PROT_NONE;
    if (pkey_mprotect((void *)pages.first, (size_t)sp_size(pages), rights, sp_keys[SP_CLOSED] ? sp_keys[guard] : -1))
        sp_fail("cannot guard the arrays that live on other ranks: %s", strerror(errno));
    sp_assign(&sp_guards, pages, (unsigned long)guard);
}

void sp_guard_all(int guard) {
    const sp_extent everywhere = {0, UINTPTR_MAX};
    SP_EACH_RUN(region, &sp_regions, everywhere)
        if (region.value == SP_RESIDENT)
            sp_set_guard(region.bytes, guard);
}

void sp_limit_guards(void) {
    if (sp_guards.count > SP_MOST_GUARDS)
        sp_guard_all(SP_CLOSED);
}

void sp_tighten(sp_extent bytes, int guard) {
    sp_extent pages = sp_pages_around(bytes);
    sp_limit_guards();
    SP_EACH_RUN(run, &sp_guards, pages)
        if (run.value < (unsigned long)guard)
            sp_set_guard(run.bytes, guard);
}

void sp_lift_guards(sp_extent bytes, int writes) {
    sp_extent pages = sp_pages_around(bytes);
    if (sp_keys[SP_CLOSED])
        return;
    SP_EACH_RUN(run, &sp_guards, pages)
        if (sp_stops(run.value, writes)) {
            sp_set_guard(run.bytes, SP_OPEN);
            SP_APPEND(sp_unguarded, run.bytes);
        }
}

int sp_is_passable(sp_extent bytes, int writes) {
    SP_EACH_RUN(run, &sp_guards, bytes)
        if (sp_stops(run.value, writes))
            return 0;
    return 1;
}

int sp_is_guarded_page(uintptr_t at) { return sp_run_around(&sp_guards, at).value != SP_OPEN; }
