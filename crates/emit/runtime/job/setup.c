#include "job/setup.h"

#include "core/limits.h"
#include "core/machine.h"
#include "core/modules.h"
#include "core/settings.h"
#include "core/support.h"
#include "include/stayput.h"
#include "mpi/context.h"
#include "threads/context.h"
#include "threads/pool.h"

#include <limits.h>
#include <link.h>
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void sp_share_settings(void) {
    long *const shared[] = {&sp_settings.tile, &sp_settings.grain, &sp_settings.piece, &sp_settings.memory};
    for (size_t k = 0; k < sizeof shared / sizeof *shared; k++)
        MPI_Bcast(shared[k], 1, MPI_LONG, 0, MPI_COMM_WORLD);
    MPI_Bcast(&sp_settings.force, 1, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(&sp_machine, sizeof sp_machine, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (sp_mpi.rank)
        sp_settings.report = sp_settings.profile = NULL;
}

/* The cores that any rank on this machine may run on. */
static long sp_cores_of_job(MPI_Comm machine) {
    unsigned char mask[1024] = {0};
    long cores = 0;
    sp_system_call(SYS_sched_getaffinity, 0L, sizeof mask, mask);
    /* OpenMP has bound this thread to its first place already. */
    for (int place = 0; place < omp_get_num_places(); place++) {
        int ids[omp_get_place_num_procs(place) + 1];
        omp_get_place_proc_ids(place, ids);
        for (int k = 0; k < omp_get_place_num_procs(place); k++)
            mask[ids[k] / 8 % (int)sizeof mask] |= (unsigned char)(1 << ids[k] % 8);
    }
    MPI_Allreduce(MPI_IN_PLACE, mask, sizeof mask, MPI_UNSIGNED_CHAR, MPI_BOR, machine);
    for (size_t k = 0; k < sizeof mask; k++)
        cores += __builtin_popcount(mask[k]);
    return stayput_min(cores, sp_core_quota());
}

void sp_divide_cores(int thread_level) {
    MPI_Comm machine;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &sp_settings.neighbours);
    long share = sp_cores_of_job(machine) / sp_settings.neighbours;
    MPI_Comm_free(&machine);
    if (!getenv("OMP_NUM_THREADS"))
        sp_settings.threads = (int)stayput_max(1, stayput_min(omp_get_num_procs(), share));
    if (thread_level < MPI_THREAD_FUNNELED)
        sp_settings.threads = 1;
    sp_threading.is_funneled = thread_level < MPI_THREAD_SERIALIZED;
}

void sp_find_room(void) {
    long addresses = (long)sp_limit(RLIMIT_AS, STAYPUT_FAR) - 1024 * sp_figure("/proc/self/status", "VmSize: %ld", 0);
    long data = (long)sp_limit(RLIMIT_DATA, STAYPUT_FAR) - 1024 * sp_figure("/proc/self/status", "VmData: %ld", 0);
    long room = sp_mpi.rank ? stayput_max(1, stayput_min(addresses, data) / 2) : STAYPUT_FAR;
    MPI_Allreduce(MPI_IN_PLACE, &room, 1, MPI_LONG, MPI_MIN, MPI_COMM_WORLD);
    sp_settings.room = room < STAYPUT_FAR / 4 ? room : 0;
    sp_mpi.most_threads = sp_threads();
    MPI_Allreduce(MPI_IN_PLACE, &sp_mpi.most_threads, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    sp_mpi.promises = sp_zeros((size_t)sp_mpi.size, sizeof *sp_mpi.promises);
}

/* RTLD_NEXT */
#define SP_NEXT_MODULE ((void *)-1L)

static unsigned long sp_mix(unsigned long hash, unsigned long word) {
    return ((hash << 5 | hash >> 59) ^ word) * 0x9e3779b97f4a7c15ul;
}

/* glibc chooses among variants of these by the processor, and by the same tests for its other functions. */
static int sp_hash_libm(sp_module *module, size_t size, void *hash) {
    static const char *const names[] = {"sin", "tan", "atan", "sinf", "expf"};
    unsigned long *sum = hash;
    (void)size;
    if (!sp_find_symbol || module->path != sp_module_at((uintptr_t)sp_find_symbol(SP_NEXT_MODULE, "sin")))
        return 0;
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        *sum = sp_mix(*sum, (uintptr_t)sp_find_symbol(SP_NEXT_MODULE, names[k]) - module->base);
    for (const ElfW(Phdr) *segment = module->segments; segment < module->segments + module->segment_count; segment++)
        for (size_t k = 0;
             segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && k < segment->p_filesz / sizeof(long); k++)
            *sum = sp_mix(*sum, ((const unsigned long *)(module->base + segment->p_vaddr))[k]);
    return 1;
}

void sp_compare_libm(void) {
    enum { SAMPLES = 20000 };
    unsigned long hash = 0;
    for (int k = sp_each_module(sp_hash_libm, &hash) ? SAMPLES : 0; k < SAMPLES; k++) {
        const union {
            double real[3];
            unsigned long whole[3];
        } found = {{sin(k * 1e-3), exp(k * 1e-3), pow(1.1, k * 1e-3)}};
        hash = sp_mix(sp_mix(sp_mix(hash, found.whole[0]), found.whole[1]), found.whole[2]);
    }
    unsigned long both[2] = {hash, ~hash};
    MPI_Allreduce(MPI_IN_PLACE, both, 2, MPI_UNSIGNED_LONG, MPI_BOR, MPI_COMM_WORLD);
    sp_mpi.has_one_libm = !(both[0] & both[1]);
}
