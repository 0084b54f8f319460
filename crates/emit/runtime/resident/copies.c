#include "resident/copies.h"

#include "core/environment.h"
#include "kernels/context.h"
#include "resident/directory.h"
#include "resident/guards.h"
#include "resident/host.h"
#include "resident/maps.h"
#include "resident/orders.h"
#include "resident/regions.h"
#include "resident/traps.h"

#include <omp.h>
#include <stdint.h>
#include <string.h>

enum { SP_LEAST_SPREAD_COPY = 128 << 10 };

/* `from` is zero if `to` is filled with `value`. */
typedef struct {
    sp_extent to;
    uintptr_t from;
    int value;
} sp_copying;

/* Pages that were never touched need no zeros, and so can still be born elsewhere. */
static void sp_fill(sp_extent bytes, int value) {
    for (sp_run_of_map run; sp_size(bytes); bytes.first = run.bytes.end)
        if (!(run = value ? (sp_run_of_map){bytes, 0} : sp_first_blank_run(bytes)).value)
            memset((void *)run.bytes.first, value, (size_t)sp_size(run.bytes));
}

/* This rank must hold what is read. */
static void sp_do_copy(sp_copying copying) {
    if (!copying.from)
        sp_fill(copying.to, copying.value);
    while (copying.from && sp_size(copying.to)) {
        sp_extent source = {copying.from, copying.from + (uintptr_t)sp_size(copying.to)};
        sp_run_of_map read = sp_first_blank_run(source);
        long length = sp_size(read.bytes);
        if (read.value)
            sp_fill((sp_extent){copying.to.first, copying.to.first + (uintptr_t)length}, 0);
        else
            memcpy((void *)copying.to.first, (const void *)copying.from, (size_t)length);
        copying.from += (uintptr_t)length;
        copying.to.first += (uintptr_t)length;
    }
}

void sp_do_copies(const sp_parcel *task) {
    const char *from = task->at;
    for (sp_copying copying; from < task->at + task->count; sp_do_copy(copying))
        SP_TAKE(&from, copying);
}

/* Both ends are resident. Each stretch goes to the owner of what is read, and is its alone afterwards. */
static void sp_spread_copy(sp_copying whole) {
    sp_environment program = sp_set_aside();
    sp_extent read = whole.from ? (sp_extent){whole.from, whole.from + (uintptr_t)sp_size(whole.to)} : whole.to;
    sp_step_in(), sp_pass_guards(1);
    sp_reserve_on_workers();
    sp_limit_guards(), sp_publish_host_writes();
    SP_EACH_RUN(run, &sp_directory, read) {
        int rank = (int)sp_holders_of(run).owner;
        uintptr_t to = whole.to.first + (run.bytes.first - read.first);
        sp_copying stretch = {{to, to + (uintptr_t)sp_size(run.bytes)}, whole.from ? run.bytes.first : 0, whole.value};
        SP_PUT(&sp_draft_for(rank)->task, stretch);
        sp_publish(rank, stretch.to);
        if (!rank)
            sp_lift_guards(run.bytes, 0), sp_lift_guards(stretch.to, 1);
    }
    sp_do_copies(&sp_send_order((sp_loop_order){.purpose = SP_COPY}).part->task);
    sp_renew_guards();
    sp_pass_guards(0), sp_step_out();
    sp_set_environment(&program);
}

/* What is not resident at both ends, such as the edge of a static array, is left to the program's own thread. */
static void *sp_copy_anywhere(void *to, const void *from, int value, size_t bytes) {
    sp_extent rest = {(uintptr_t)to, (uintptr_t)to + bytes};
    for (sp_run_of_map part; sp_size(rest); rest.first = part.bytes.end) {
        part = sp_first_run(&sp_regions, rest);
        uintptr_t source = from ? (uintptr_t)from + (rest.first - (uintptr_t)to) : rest.first;
        sp_run_of_map read = sp_first_run(&sp_regions, (sp_extent){source, source + (uintptr_t)sp_size(part.bytes)});
        part.bytes.end = rest.first + (uintptr_t)sp_size(read.bytes);
        sp_copying copying = {{rest.first, part.bytes.end}, from ? source : 0, value};
        if (sp_kernels.loops_are_away && part.value == SP_RESIDENT && read.value == SP_RESIDENT)
            sp_spread_copy(copying);
        else if (from)
            memcpy((void *)copying.to.first, (const void *)source, (size_t)sp_size(copying.to));
        else
            memset((void *)copying.to.first, value, (size_t)sp_size(copying.to));
    }
    return to;
}

static int sp_may_spread_copy(size_t bytes) {
    return bytes >= SP_LEAST_SPREAD_COPY && sp_is_host && sp_kernels.loops_are_away && !sp_is_leading &&
           !omp_get_level();
}

/* The link gives these names to the program's own calls. */
void *stayput_memmove(void *to, const void *from, size_t bytes) {
    int is_apart = (uintptr_t)to - (uintptr_t)from >= bytes && (uintptr_t)from - (uintptr_t)to >= bytes;
    if (sp_may_spread_copy(bytes) && is_apart && from)
        return sp_copy_anywhere(to, from, 0, bytes);
    return memmove(to, from, bytes);
}

void *stayput_memcpy(void *to, const void *from, size_t bytes) { return stayput_memmove(to, from, bytes); }

void *stayput_memset(void *to, int value, size_t bytes) {
    return sp_may_spread_copy(bytes) ? sp_copy_anywhere(to, NULL, value, bytes) : memset(to, value, bytes);
}
