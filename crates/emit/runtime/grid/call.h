/* One call of a kernel on a grid: the command that starts it, and each rank's exchanges with its peers. It needs no
 * MPI. */
#ifndef SP_GRID_CALL_H
#define SP_GRID_CALL_H

#include "core/linkage.h"
#include "core/environment.h"
#include "core/errors.h"
#include "core/report.h"
#include "grid/grid.h"
#include "grid/selection.h"
#include "include/stayput.h"

typedef struct {
    stayput_ranks ranks; /* first, so that the kernel's pointer leads back here */
    sp_grid grid;
    const long *cuts;
    int rank, threads;
    long totals[SP_TOTALS]; /* its two times count from `started`: to the end of entry, and to the start of exit */
    long started;
    long receiving, sending, received; /* nanoseconds in exchanges, and messages */
    long grain;                        /* of the last strip */
    int lane;                          /* 0 or 1: messages keep their order only within a lane */
    struct sp_tuner *tuners;
} sp_call;

/* Followed by the cuts and the kernel's values. An empty message ends the job. */
typedef struct {
    _Alignas(16) char name[48];
    sp_grid grid;
    int threads;
    sp_environment program;
} sp_command;

/* What ends a worker's part. The error is sent only if there is one. */
typedef struct {
    long totals[SP_TOTALS];
    int flags, keeps_promise; /* the latter of free memory */
    sp_error error;
} sp_reply;
enum { SP_REPLY_BYTES = offsetof(sp_reply, error) };

static inline int sp_is_at_ends(int kind) { return kind == STAYPUT_ENTRY || kind == STAYPUT_EXIT; }

SP_INTERNAL size_t sp_values_offset(const sp_grid *grid);

/* The command for the best grid of at most `ranks`, or none if the kernel should stay on rank 0. It sets `whole`. */
SP_INTERNAL sp_command *sp_command_for(sp_choice *choice, double work, int ranks, size_t *size);

SP_INTERNAL void sp_add_sent(sp_call *call, int kind, long messages, long bytes);

/* Adds what a rank sent. A worker also got the command, and sent these totals back. */
SP_INTERNAL void sp_add_rank(long *sum, const long *totals, int rank, size_t command_size);

/* In a binomial tree along each of some axes. A root has -1. */
SP_INTERNAL int sp_parent(const sp_grid *grid, int rank, int axes);

/* How far apart along an axis two boxes can be and still share values: 1 for neighbours. Negative if any can. */
SP_INTERNAL long sp_gap(const sp_grid *grid, const long *distance, int axis);

/* Sets the next peer and the corners of both sides. Zero when none is left. */
SP_INTERNAL int sp_next_peer(stayput_exchange *exchange);

/* `operations` holds the functions that differ between a real call and a dry run. */
SP_INTERNAL void sp_join_call(sp_call *call, const sp_command *command, int rank, const stayput_ranks *operations);

#endif
