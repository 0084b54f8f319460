/* A simulated cluster, for programs whose ranks must be processes. Preloaded, it takes the place of MPICH.
 *
 * MPI_Init forks as many ranks as PMI_SIZE says. Each really computes, and has a clock of its own, which advances by the
 * processor time between its calls of MPI. Each machine has one core, and its own link to a switch that is never the
 * bottleneck. A message costs both ends OVERHEAD, takes its turn on both links, and travels for LATENCY.
 *
 * Every receive names its source, so no rank's time depends on the order in which the processes really run. */
#define _GNU_SOURCE
#include <assert.h>
#include <linux/futex.h>
#include <math.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OVERHEAD 0.25e-6
#define SHORT_STRETCH 30e-6
#define MAILBOX_BYTES (8L << 30)

enum { MOST_REQUESTS = 1 << 16, TAG_COLLECTIVE = -2, PAGE = 4096 };

typedef struct {
    int source, tag, is_taken;
    long bytes;
    double arrival;
} letter;

/* Its letters follow it, each with its bytes. */
typedef struct {
    pthread_mutex_t lock;
    unsigned delivered;
    int awaited; /* the source that its rank sleeps for, or -1 */
    long first, end;
} mailbox;

typedef struct {
    int is_receive, is_open, source, tag;
    void *to;
    long bytes;
    double time; /* when it was posted, and later when it is complete */
} request;

static int rank, size;
static char *mailboxes;
static request requests[MOST_REQUESTS];
static int first_open, request_count;
static double now, left_at, left_by_wall, out_free, in_free;

static double processor_time(void) {
    struct timespec time;
    syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double wall_time(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)(time.tv_sec % 100000) + 1e-9 * (double)time.tv_nsec;
}

/* Since the last call of MPI. The processor's time takes a system call, which would swamp a short stretch. */
static double computed(void) {
    double elapsed = wall_time() - left_by_wall;
    return elapsed < SHORT_STRETCH ? elapsed : fmin(elapsed, processor_time() - left_at);
}

static void enter(void) { now += computed(); }

static int leave(void) { return left_at = processor_time(), left_by_wall = wall_time(), MPI_SUCCESS; }

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!size)
        return (int)syscall(SYS_clock_gettime, clock, time);
    double seconds = now + computed();
    *time = (struct timespec){(long)seconds, (long)(1e9 * fmod(seconds, 1))};
    return 0;
}

static mailbox *mailbox_of(int owner) { return (mailbox *)(mailboxes + owner * MAILBOX_BYTES); }

static long room_for(long bytes) { return (long)sizeof(letter) + (bytes + 7) / 8 * 8; }

static long bytes_of(int count, MPI_Datatype type) { return (long)count * (type >> 8 & 0xff); }

/* Gives the time at which it has left. */
static double post_letter(const void *from, long bytes, int target, int tag) {
    mailbox *box = mailbox_of(target);
    out_free = fmax(now += OVERHEAD, out_free) + (double)bytes / BYTES_PER_SECOND;
    pthread_mutex_lock(&box->lock);
    assert(PAGE + box->end + room_for(bytes) <= MAILBOX_BYTES);
    letter *new = (letter *)((char *)box + PAGE + box->end);
    *new = (letter){rank, tag, 0, bytes, out_free + LATENCY};
    memcpy(new + 1, from, (size_t)bytes);
    box->end += room_for(bytes), box->delivered++;
    int wakes = box->awaited == rank;
    pthread_mutex_unlock(&box->lock);
    if (wakes)
        syscall(SYS_futex, &box->delivered, FUTEX_WAKE, 1);
    return out_free;
}

static letter *await_letter(int source, int tag) {
    mailbox *box = mailbox_of(rank);
    for (long at = box->first;;) {
        pthread_mutex_lock(&box->lock);
        unsigned delivered = box->delivered;
        long end = box->end;
        box->awaited = at < end ? -1 : source;
        pthread_mutex_unlock(&box->lock);
        if (at == end)
            syscall(SYS_futex, &box->delivered, FUTEX_WAIT, delivered, NULL);
        for (letter *next; at < end; at += room_for(next->bytes))
            if (!(next = (letter *)((char *)box + PAGE + at))->is_taken && next->source == source && next->tag == tag)
                return next;
    }
}

static void discard_taken_letters(void) {
    enum { MOST_KEPT = 1 << 20 };
    mailbox *box = mailbox_of(rank);
    pthread_mutex_lock(&box->lock);
    for (letter *next; box->first < box->end && (next = (letter *)((char *)box + PAGE + box->first))->is_taken;)
        box->first += room_for(next->bytes);
    if (box->first == box->end && box->end > MOST_KEPT)
        madvise((char *)box + PAGE, (size_t)(box->end + PAGE - 1) / PAGE * PAGE, MADV_REMOVE);
    if (box->first == box->end)
        box->first = box->end = 0;
    pthread_mutex_unlock(&box->lock);
}

static void take_letter(request *receive) {
    letter *found = await_letter(receive->source, receive->tag);
    assert(found->bytes <= receive->bytes);
    memcpy(receive->to, found + 1, (size_t)(receive->bytes = found->bytes));
    in_free = fmax(receive->time, in_free) + (double)found->bytes / BYTES_PER_SECOND;
    in_free = receive->time = fmax(found->arrival, in_free);
    found->is_taken = 1, receive->is_receive = 0;
    discard_taken_letters();
}

static int open_request(request new) {
    assert(request_count - first_open < MOST_REQUESTS);
    new.is_open = 1, requests[request_count % MOST_REQUESTS] = new;
    return request_count++;
}

/* Receives from one source match in the order in which they were posted. */
static void complete(int number, MPI_Status *status) {
    request *wanted = &requests[number % MOST_REQUESTS];
    int is_receive = !!wanted->to;
    for (int k = first_open; k <= number && wanted->is_receive; k++) {
        request *earlier = &requests[k % MOST_REQUESTS];
        if (earlier->is_receive && earlier->source == wanted->source && earlier->tag == wanted->tag)
            take_letter(earlier);
    }
    now = fmax(now, wanted->time) + is_receive * OVERHEAD;
    if (status != MPI_STATUS_IGNORE)
        status->count_lo = (int)wanted->bytes;
    for (wanted->is_open = 0; first_open < request_count && !requests[first_open % MOST_REQUESTS].is_open;)
        first_open++;
}

static int begin_send(const void *from, long bytes, int target, int tag) {
    return open_request((request){.time = target == MPI_PROC_NULL ? now : post_letter(from, bytes, target, tag)});
}

static int begin_receive(void *to, long bytes, int source, int tag) {
    return open_request((request){source != MPI_PROC_NULL, 1, source, tag, to, bytes, now});
}

int MPI_Init_thread(int *count, char ***words, int wanted, int *level) {
    int ranks = atoi(getenv("PMI_SIZE"));
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared), pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    mailboxes = mmap(NULL, (size_t)(ranks * MAILBOX_BYTES), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(mailboxes != MAP_FAILED);
    for (int k = 0; k < ranks; k++)
        pthread_mutex_init(&mailbox_of(k)->lock, &shared);
    for (int k = 1; k < ranks && !rank; k++) {
        pid_t child = fork();
        assert(child >= 0);
        if (!child)
            rank = k, prctl(PR_SET_PDEATHSIG, SIGKILL);
    }
    size = ranks, *level = wanted, (void)count, (void)words;
    return leave();
}

int MPI_Init(int *count, char ***words) { return MPI_Init_thread(count, words, MPI_THREAD_SINGLE, &(int){0}); }

int MPI_Initialized(int *is_done) { return *is_done = !!size, MPI_SUCCESS; }

int MPI_Finalized(int *is_done) { return *is_done = 0, MPI_SUCCESS; }

int MPI_Abort(MPI_Comm all, int status) { (void)all, (void)status, kill(rank ? getppid() : getpid(), SIGKILL), abort(); }

int MPI_Finalize(void) {
    enter();
    if (!rank)
        fprintf(stderr, "end %.9f\n", now);
    for (int status; !rank && wait(&status) > 0;)
        assert(!status);
    return leave();
}

/* The only other communicator is that of a machine. */
int MPI_Comm_rank(MPI_Comm all, int *place) { return *place = all == MPI_COMM_WORLD ? rank : 0, MPI_SUCCESS; }

int MPI_Comm_size(MPI_Comm all, int *count) { return *count = all == MPI_COMM_WORLD ? size : 1, MPI_SUCCESS; }

int MPI_Comm_split_type(MPI_Comm all, int kind, int key, MPI_Info hints, MPI_Comm *machine) {
    return (void)all, (void)kind, (void)key, (void)hints, *machine = MPI_COMM_SELF, MPI_SUCCESS;
}

int MPI_Comm_free(MPI_Comm *machine) { return *machine = MPI_COMM_NULL, MPI_SUCCESS; }

int MPI_Isend(const void *from, int count, MPI_Datatype type, int target, int tag, MPI_Comm all, MPI_Request *made) {
    return (void)all, enter(), *made = begin_send(from, bytes_of(count, type), target, tag), leave();
}

int MPI_Irecv(void *to, int count, MPI_Datatype type, int source, int tag, MPI_Comm all, MPI_Request *made) {
    return (void)all, enter(), *made = begin_receive(to, bytes_of(count, type), source, tag), leave();
}

int MPI_Send(const void *from, int count, MPI_Datatype type, int target, int tag, MPI_Comm all) {
    return (void)all, enter(), complete(begin_send(from, bytes_of(count, type), target, tag), MPI_STATUS_IGNORE), leave();
}

int MPI_Recv(void *to, int count, MPI_Datatype type, int source, int tag, MPI_Comm all, MPI_Status *status) {
    return (void)all, enter(), complete(begin_receive(to, bytes_of(count, type), source, tag), status), leave();
}

int MPI_Wait(MPI_Request *made, MPI_Status *status) { return enter(), complete(*made, status), *made = MPI_REQUEST_NULL, leave(); }

/* Time would stand still for a rank that polls, so these two wait. */
int MPI_Test(MPI_Request *made, int *is_done, MPI_Status *status) { return *is_done = 1, MPI_Wait(made, status); }

int MPI_Iprobe(int source, int tag, MPI_Comm all, int *has_come, MPI_Status *status) {
    enter();
    letter *found = await_letter(source, tag);
    now = fmax(now, found->arrival - (double)found->bytes / BYTES_PER_SECOND);
    (void)all, *has_come = 1, status->count_lo = (int)found->bytes;
    return leave();
}

int MPI_Get_count(const MPI_Status *status, MPI_Datatype type, int *count) { return *count = status->count_lo / (int)bytes_of(1, type), MPI_SUCCESS; }

int MPI_Bcast(void *at, int count, MPI_Datatype type, int root, MPI_Comm all) {
    assert(!root && all == MPI_COMM_WORLD);
    enter();
    if (rank)
        complete(begin_receive(at, bytes_of(count, type), rank & (rank - 1), TAG_COLLECTIVE), MPI_STATUS_IGNORE);
    for (int step = (rank ? rank & -rank : 1 << 20) / 2; step; step /= 2)
        if (rank + step < size)
            complete(begin_send(at, bytes_of(count, type), rank + step, TAG_COLLECTIVE), MPI_STATUS_IGNORE);
    return leave();
}

#define COMBINE(type, result)                                                             \
    for (type *a = at, *b = (type *)other, *end = a + count; a < end; a++, b++)           \
    *a = (result)

/* By recursive doubling, in place, and for a number of ranks that is a power of two. */
int MPI_Allreduce(const void *from, void *at, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm all) {
    assert(from == MPI_IN_PLACE && !(size & (size - 1)));
    enter();
    for (int step = 1; all == MPI_COMM_WORLD && step < size; step *= 2) {
        long bytes = bytes_of(count, type), other[count];
        complete(begin_send(at, bytes, rank ^ step, TAG_COLLECTIVE), MPI_STATUS_IGNORE);
        complete(begin_receive(other, bytes, rank ^ step, TAG_COLLECTIVE), MPI_STATUS_IGNORE);
        if (type == MPI_DOUBLE && operation == MPI_SUM)
            COMBINE(double, *a + *b);
        else if (type == MPI_LONG && operation == MPI_MIN)
            COMBINE(long, *a < *b ? *a : *b);
        else if (type == MPI_INT && operation == MPI_MAX)
            COMBINE(int, *a > *b ? *a : *b);
        else if (type == MPI_UNSIGNED_LONG && operation == MPI_BOR)
            COMBINE(unsigned long, *a | *b);
        else
            abort();
    }
    return leave();
}
