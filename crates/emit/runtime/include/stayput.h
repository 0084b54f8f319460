/* What generated kernels need from the Stayput runtime. */
#ifndef STAYPUT_H
#define STAYPUT_H

#include <stddef.h>

/* Weak, so that every emitted file can carry its own copy of the runtime. */
#define STAYPUT_API __attribute__((weak, visibility("default")))

enum { STAYPUT_DIMENSIONS = 8, STAYPUT_AXES = 3 };

/* Beyond every counter. */
#define STAYPUT_FAR (1L << 58)
/* A range that is empty runs from this to minus this. It is `plan::Range::HUGE`. */
#define STAYPUT_HUGE (1L << 61)

static inline long stayput_min(long a, long b) { return a < b ? a : b; }
static inline long stayput_max(long a, long b) { return a > b ? a : b; }
static inline long stayput_floor(long a, long divisor) { return (a < 0 ? a - divisor + 1 : a) / divisor; }
static inline double stayput_span(long first, long last) { return last < first ? 0.0 : (double)(last - first + 1); }

/* Of three to eight values. */
#define STAYPUT_MIN(...) STAYPUT_FOLD(stayput_min, __VA_ARGS__)
#define STAYPUT_MAX(...) STAYPUT_FOLD(stayput_max, __VA_ARGS__)
#define STAYPUT_FOLD(f, ...) STAYPUT_FOLD_BY_COUNT(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1)(f, __VA_ARGS__)
#define STAYPUT_FOLD_BY_COUNT(a, b, c, d, e, f, g, h, count, ...) STAYPUT_FOLD_##count
#define STAYPUT_FOLD_3(f, a, b, c) f(f(a, b), c)
#define STAYPUT_FOLD_4(f, a, b, ...) STAYPUT_FOLD_3(f, f(a, b), __VA_ARGS__)
#define STAYPUT_FOLD_5(f, a, b, ...) STAYPUT_FOLD_4(f, f(a, b), __VA_ARGS__)
#define STAYPUT_FOLD_6(f, a, b, ...) STAYPUT_FOLD_5(f, f(a, b), __VA_ARGS__)
#define STAYPUT_FOLD_7(f, a, b, ...) STAYPUT_FOLD_6(f, f(a, b), __VA_ARGS__)
#define STAYPUT_FOLD_8(f, a, b, ...) STAYPUT_FOLD_7(f, f(a, b), __VA_ARGS__)

/* Arrays */

enum {
    STAYPUT_WRITTEN = 1,
    STAYPUT_RESULT = 2,    /* some of its values outlive the kernel */
    STAYPUT_MAY_NOT_EXIST = 4, /* its box may hold elements that do not exist */
    STAYPUT_TABLE = 8,     /* reached through pointers to rows; the kernel works on a packed copy */
    STAYPUT_SPECULATED = 16,  /* its box reaches up to the next array, and only the elements that are read exist */
    STAYPUT_MAY_WRITE = 32, /* the source may leave alone some elements that the kernel may write */
    STAYPUT_REWRITTEN = 64 /* the kernel stores to those too, so it needs a copy; the source reads the whole box */
};

/* The box of elements that a kernel touches. Element (i, j) is at base + (i * stride[0] + j * stride[1]) * size. */
typedef struct {
    const char *name;
    char kind; /* 'i' signed, 'u' unsigned, 'f' real, 'c' complex */
    int flags;
    int record; /* fields of one array of structs share a positive number */
    int dimensions;
    long size;
    char *base;
    const void *table;
    long stride[STAYPUT_DIMENSIONS], lo[STAYPUT_DIMENSIONS], hi[STAYPUT_DIMENSIONS];
    const long *firsts; /* in Fortran, the user's subscripts for element (0, 0); STAYPUT_FAR where it is not known */
} stayput_array;

/* Gives the box memory that belongs to this thread, and sets base and strides. A last stride that is set is kept. */
void *stayput_take(stayput_array *array);
/* Gives back what this thread took last. */
void stayput_give(void);

/* A tile is made shorter until the copies of a temporary in it fit this many bytes, or only one is left. */
#define STAYPUT_TILE_BYTES (8 << 20)
static inline long stayput_fit(long size, double bytes_each) {
    return bytes_each >= STAYPUT_TILE_BYTES ? 1
                                            : stayput_min(size, STAYPUT_TILE_BYTES / stayput_max(1, (long)bytes_each));
}
/* So a temporary takes at most this much, if it takes `least` in a tile of one point. */
static inline double stayput_tile_bytes(double least, double points) {
    return least > STAYPUT_TILE_BYTES            ? least
           : least * points < STAYPUT_TILE_BYTES ? least * points
                                                 : STAYPUT_TILE_BYTES;
}
/* Whether there is memory for temporaries of so many bytes `once`, and so many for `each` thread. Where ranks might
 * share them it says yes, and stayput_run has the last word. */
int stayput_has_room(double once, double each);

/* What a kernel's `rows` function reports runs of elements to: where they lie in the program, and their subscripts.
 * The first three kinds are of tables alone. */
typedef struct stayput_rows stayput_rows;
enum { STAYPUT_ROWS_TOUCHED, STAYPUT_ROWS_IN, STAYPUT_ROWS_OUT, STAYPUT_ROWS_WRITTEN };
void stayput_row(stayput_rows *job, const stayput_array *array, void *first, long stride, const long *at, long count);

/* Whether a load would not fault. The system is asked, so the memory is not touched. */
int stayput_is_readable(const volatile void *first, long bytes);

/* The addresses from `first` up to `end`. */
typedef struct {
    unsigned long first, end;
} stayput_bytes;

static inline stayput_bytes stayput_bytes_at(const volatile void *first, unsigned long size) {
    return (stayput_bytes){(unsigned long)first, (unsigned long)first + size};
}

/* Around the copies of `bytes` that lie from `lo` to `hi` steps further on. */
static inline stayput_bytes stayput_repeat(stayput_bytes bytes, long step, long lo, long hi) {
    unsigned long ends[2] = {(unsigned long)step * (unsigned long)lo, (unsigned long)step * (unsigned long)hi};
    return lo > hi || bytes.first == bytes.end
               ? (stayput_bytes){0, 0}
               : (stayput_bytes){bytes.first + ends[step < 0], bytes.end + ends[step >= 0]};
}

static inline int stayput_meet(stayput_bytes a, stayput_bytes b) { return a.first < b.end && b.first < a.end; }

/* The value of `element`. The function around it returns zero if `is_written` holds of the element's `bytes`. */
#define STAYPUT_UNWRITTEN(element, is_written) \
    __extension__({ \
        const __auto_type sp_address = &(element); \
        const stayput_bytes bytes = stayput_bytes_at(sp_address, sizeof *sp_address); \
        if (is_written) \
            return 0; \
        *sp_address; \
    })

/* Takes errno, if it is set, as that of an instance. The source runs instances in the lexicographic order of
 * positions. */
void stayput_note_errno(int length, const long *position);

/* Teams. Every parallel region goes through these calls, so that the program cannot tell it from its own thread:
 *
 *     stayput_team *team = stayput_team_open(wanted, cycles);
 *     #pragma omp parallel num_threads(stayput_team_size(team))
 *     {
 *         stayput_team_enter(team);
 *         ... a piece of the work ...  stayput_team_mark(team, its position);  ... the last piece ...
 *         stayput_team_leave(team, its position);
 *     }
 *     stayput_team_close(team);
 *
 * A null team is the caller alone, and all the calls take it. Within a parallel region, even of one thread, no other
 * team opens. */
typedef struct stayput_team stayput_team;

/* For at most `wanted` threads, and about so many cycles of work in all; if in doubt, say more. Null if this would be a
 * nested team, if no thread with the main thread's stack can be had, or if a signal's handler might wait too long. */
stayput_team *stayput_team_open(int wanted, double cycles);
int stayput_team_size(const stayput_team *team);
/* Each member, the caller too, takes the caller's rounding, flush-to-zero and traps. Its errno is zero. */
void stayput_team_enter(stayput_team *team);
/* Says where the member's work since its last call lies in sequential order, for the sake of errno. */
void stayput_team_mark(stayput_team *team, long position);
void stayput_team_leave(stayput_team *team, long position);
/* The caller gets the members' exception flags, the errno of the highest position that set one, and waiting signals. */
void stayput_team_close(stayput_team *team);

/* Tiles */

/* The tiles of one to three strips, which threads take one by one. */
typedef struct {
    int strips;
    long first[3], last[3], size[3];
    int pipeline; /* each tile is a row that follows the row before it */
    int tasks;    /* each tile is a task that follows those that it names */
    double work;  /* in cycles */
    stayput_team *team;
    int threads, shared;
    long count[3], total;
    _Atomic long taken;
    struct stayput_progress *progress;
} stayput_tiles;

typedef struct {
    long number; /* zero before the first tile */
    long lo[3], hi[3];
    int stretches; /* of tiles, that this thread has found to be all taken */
} stayput_tile;

/* Below this much work, stayput_share would choose one thread. */
extern double stayput_least_shared;
/* Opens a team, and chooses the sizes. Each member enters it with its first stayput_next, and leaves with its last. */
void stayput_share(stayput_tiles *tiles);
int stayput_next(stayput_tiles *tiles, stayput_tile *tile);
void stayput_join(stayput_tiles *tiles);
/* In a pipeline: waits until all earlier rows have come as far as `column`; says that this row has. */
void stayput_wait(const stayput_tiles *tiles, const stayput_tile *row, long column);
void stayput_post(const stayput_tiles *tiles, const stayput_tile *row, long column);
/* Among tasks: waits until an earlier one is done. */
void stayput_follow(const stayput_tiles *tiles, long task);
/* The size of the pieces of a strip: at most `size`, and small enough for a pipeline of that many threads. */
long stayput_piece(long first, long last, long size, int threads);

/* Floating sums in kernels */

/* The terms for one total, in their order. The bytes of a sum and of a term are 4 or 8. */
typedef struct {
    int bytes, term_bytes;
    void *total;
    char *first; /* null until some are listed, even if none of those is taken */
    long count;
} stayput_terms;

/* Appends those that are `taken`, or with null all. They lie after the earlier ones in one buffer, and move up to
 * them. */
void stayput_list_terms(stayput_terms *terms, void *total, void *first, const unsigned char *taken, long count);
/* As if one by one. Without any terms, the total is not touched. */
void stayput_add_terms(const stayput_terms *terms);

/* What threads share of a sum. It begins as zeros, and changes only how long they take. */
typedef struct {
    _Atomic unsigned long bits; /* of the sum after about that tile */
    _Atomic long tile;
    _Atomic int hovers;
    long respite[2];
} stayput_running;

/* Likewise, after the terms of all earlier tiles, which are tasks. Each tile comes to each sum, as `which` rises. */
void stayput_add_in_turn(const stayput_terms *terms, stayput_running *running, const stayput_tiles *tiles,
                         const stayput_tile *tile, long which);

/* Ranks */

typedef struct stayput_ranks stayput_ranks;

/* STAYPUT_EXPECT makes room for the messages of the next STAYPUT_RECEIVE, so that they can arrive meanwhile. */
enum { STAYPUT_SEND, STAYPUT_RECEIVE, STAYPUT_ENTRY, STAYPUT_EXIT, STAYPUT_EXPECT };

/* Upstream are the ranks with a lower coordinate along axis 0. */
enum { STAYPUT_ALL_PEERS, STAYPUT_UPSTREAM, STAYPUT_NOT_UPSTREAM };

/* A rank's exchange with its peers. With each, both sides scan the same elements in the same order. */
typedef struct {
    stayput_ranks *ranks;
    int kind, peers;
    int shared; /* on entry: a bit for each axis along which ranks read the same elements */
    const long *distance; /* the most cells that a value travels along each axis, or -1; null if nothing is known */
    int all_rounds; /* for all of a rank's boxes, and not just that of the current round */
    long from[2 * STAYPUT_AXES], to[2 * STAYPUT_AXES]; /* the corners of the sender and of the receiver */
    int peers_seen, peer, sending;
    int writer, axes_left; /* in a broadcast: whose values these are, and the axes yet to pass them on along */
    int is_mapping;        /* the elements are not received yet, but only given their pages */
    int nearest[STAYPUT_AXES], near[STAYPUT_AXES]; /* the first coordinate within that distance, and how many are */
    char *buffer;
    long used, filled;
    struct {
        char *first;
        long count, size;
    } pending; /* elements in a row that are yet to be packed or unpacked */
} stayput_exchange;

/* What happens between two runs of a pipeline: it stays full, a rank waits for its neighbour, or it runs empty. */
enum { STAYPUT_STREAMS, STAYPUT_STALLS, STAYPUT_DRAINS };

/* One run of a pipeline over the rows from `first` to `last`, by the ranks that differ only along the crossed axes. */
typedef struct {
    int number;            /* within the kernel */
    int crossed, backward; /* a bit for each axis that values cross, and for each that they cross downwards */
    int between;
    const long *answers; /* if it answers the ranks upstream within its last strip: the distances of those values */
    int per_round;       /* it runs through all rows in each round, and not through all rounds in each strip */
    long first, last;
    long tile;         /* narrower strips compute more slowly */
    /* The cycles of this run on one thread, and the runs in one call if no loop went by time tiles. */
    double work, runs;
    int time_tiles; /* the loops around it that do */
    long grain;     /* zero before the first strip */
    int recedes;    /* if set, a strip has no cell of axis 0 below its first row plus `least_offset` */
    long least_offset;
    long lo, hi; /* the current strip */
    /* Among block-cyclic boxes: the strip whose turn it is, its next round, and the rounds of it and of the next that
     * went early. */
    long strip;
    int round, early[2];
} stayput_pipe;

/* The edges of a rank's box one by one, and then its interior. In a pipe only the last strip has an edge: its lower
 * one. */
typedef struct {
    const long *distance;
    const stayput_pipe *pipe;
    int sides;
    int last_edge; /* after this part, all that others will read is computed */
    long box[2 * STAYPUT_AXES], rest[2 * STAYPUT_AXES];
} stayput_part;

/* One call of a kernel on many ranks. Kernels reach MPI only through it, so they link with either runtime. */
struct stayput_ranks {
    long box[2 * STAYPUT_AXES]; /* lo0, hi0, lo1, ... */
    long depth;                 /* the time steps of a time tile */
    /* In a block-cyclic distribution, a rank has several boxes along axis 0, and `box` is their hull. The one of a
     * round runs from cuts[round * period] up to the next cut. */
    int round, rounds, period;
    const long *cuts;
    struct stayput_irregular *irregular;
    int (*next_peer)(stayput_exchange *exchange);
    void (*transfer)(stayput_exchange *exchange, void *first, long count, long stride, long size);
    /* These set the next strip, which is the same along a pipeline, and the next part. Zero when none is left. */
    int (*strip)(stayput_ranks *ranks, stayput_pipe *pipe);
    int (*part)(stayput_ranks *ranks, stayput_part *part);
    /* Adds the terms of all ranks, in the order of the ranks or `backward`. The total is taken from the first rank that
     * has listed any, and is left on the last. */
    void (*add)(stayput_ranks *ranks, const stayput_terms *terms, int backward);
};

/* The cost model's figures for one box, in cycles and bytes. */
typedef struct {
    double shared_work, serial_work, phases, steps, live_bytes, held_bytes, term_bytes;
    double cut_bytes[STAYPUT_AXES]; /* for a cut just above the box */
    /* The runs of pipelines along each axis that leave them empty, and the rows and the work of all those runs. */
    double drains[STAYPUT_AXES], drained_rows[STAYPUT_AXES], drained_work[STAYPUT_AXES];
    long first[STAYPUT_AXES], last[STAYPUT_AXES];
    /* If set, some work comes in chunks of so many cells, one from there. */
    long chunk[STAYPUT_AXES], chunk_start[STAYPUT_AXES];
} stayput_estimate;

/* An array whose layout a grid can follow: along axis k, a cell is subscript dimension[k] plus offset[k]. */
typedef struct {
    int array;
    int dimension[STAYPUT_AXES]; /* -1 if it is none */
    long offset[STAYPUT_AXES];
    long format[STAYPUT_AXES]; /* for dry runs, which have no arrays: -1 for BLOCK, k for CYCLIC(k), or 0 */
} stayput_alignment;

/* Kernels */

/* A size's value in the heaviest call so far. */
typedef struct {
    const char *name;
    long value;
} stayput_size;

/* Where ranks take whole tasks: a task's cell, and a bit for each rank that has run it. */
typedef struct {
    const char *name;
    long cell;
    unsigned long ranks;
} stayput_task;

typedef struct stayput_kernel {
    const char *name, *file;
    int line, arrays, check;
    int rounds_otherwise; /* than the source may */
    int chooses_constant; /* which a compiler may fold into further arithmetic, by rounding to nearest */
    int speculates;       /* it may compute what the source does not, which must not trap */
    int inspects;         /* its subscripts, before it knows its work */
    int has_dear_entry;   /* it goes through or copies arrays on one thread */
    long values_size;
    void (*local)(const void *values, const stayput_array *arrays);
    void (*rows)(const void *values, const stayput_array *arrays, stayput_rows *job, int which);

    /* No axes if the kernel has no plan for ranks. */
    int axes, fast_axes, cyclic;
    int relays;        /* every rank between the writer of a value and a reader reads it too */
    int redistributes; /* between its phases every rank sends to every other */
    long depth, slope; /* the best length of a time tile, and the cells by which a halo grows in each step */
    int calls_libm; /* for results that may differ between its versions and between processors */
    long overhang; /* the cells by which a rank reaches past its box besides */
    int alignment_count, allows_cyclic; /* the latter if it can follow a cyclic layout along axis 0 */
    void (*alignment)(const void *values, int which, stayput_alignment *alignment);
    void (*estimate)(const void *values, const long *box, stayput_estimate *estimate);
    void (*storage)(const void *values, stayput_array *arrays, const stayput_ranks *ranks);
    /* The most bytes that a rank's temporaries take `once`, and for `each` thread. Null if there are none. */
    void (*temporaries)(const void *values, const stayput_ranks *ranks, double *once, double *each);
    void (*distributed)(const void *values, const stayput_array *arrays, stayput_ranks *ranks);
    const struct stayput_inspector *inspector; /* if some arrays are inspected or global */
    /* Another plan for ranks. Besides the fields of this group, it has only the name, `arrays` and `values_size`. */
    const struct stayput_kernel *alternative;

    /* For the report: a checksum of the file, and where to write the report even without STAYPUT_REPORT. */
    const char *source, *profile;
    int kernel_line, size_count, task_count;
    stayput_size *sizes;
    stayput_task *tasks;

    /* Kept by the runtime. */
    double heaviest; /* one more than the work of the call that `sizes` are from */
    struct stayput_kernel *next;
    int known_to_all, differs;
    _Atomic long calls, parallel_calls, checked, nanoseconds;
    long totals[6]; /* messages; bytes on entry, inside and on exit; nanoseconds on entry and on exit */
    /* Of a shared loop: its calls on ranks, and all bytes that the program had moved by the second and by the last. */
    long calls_on_ranks, moved_by_second, moved_by_last;
    /* The main thread's time, and by how much busy time exceeds it. */
    long sampled_nanoseconds, more_threads, more_ranks;
    int stand_in;                   /* of a shared loop: its kind, if it runs on ranks in the place of a kernel */
    _Atomic int stand_ins;          /* of a kernel: one more than their highest kind, once that is known */
    long calls_at_home, next_trial; /* it gives way to them in that call, if they have earned a trip */
    double pace;                    /* the nanoseconds for each cycle of work in its last call */
    int declined;      /* why the original of a shared loop last ran */
    long ranks, grain; /* of the last call that ranks shared */
    int too_large;     /* for STAYPUT_MEMORY, and the user has been told */
    struct stayput_usage *usage;
} stayput_kernel;

stayput_kernel *stayput_register(const stayput_kernel *kernel);
/* Below this much work, stayput_worth would do nothing and say no. */
extern _Atomic double stayput_least_work;
/* Comes before a kernel `inspects`. Zero if the source has been the quicker, and must run. */
int stayput_may_inspect(stayput_kernel *kernel);
/* Counts a call, and says whether that many cycles of work are worth looking at. Less than none never are. */
int stayput_worth(stayput_kernel *kernel, double work, const long *sizes);
/* Runs the kernel if its arrays pass their tests. Zero means that the caller must run the original code. */
int stayput_run(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work);
/* How many rows of `row` bytes, `stride` bytes apart, fit between `base` and the next of `others`, which end in
 * null. */
long stayput_speculated_length(const volatile void *base, long stride, long row, const volatile void **others);
/* Like stayput_run, but leaves the arrays as they were if the kernel sets `failed`. */
int stayput_speculate(stayput_kernel *kernel, const void *values, stayput_array *arrays, double work,
                      _Atomic int *failed);
/* After the original code has run: holds its results against the kernel's. */
void stayput_compare(stayput_kernel *kernel);

#endif
