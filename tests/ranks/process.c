/* The life of a process around a kernel. The argument names the case. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N = 64 };
static double u[N][N], v[N][N];
static _Thread_local volatile char ballast[BALLAST];
static volatile sig_atomic_t warned;
static sigjmp_buf back;
static FILE *progress;

static void relax(int steps, double divisor) {
#pragma scop
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                v[i][j] = (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] + 1) / (divisor - i);
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                u[i][j] = v[i][j];
    }
#pragma endscop
}

static void waves(void) {
#pragma scop
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            u[i][j] = sin(i * 7.1 + j) + exp(j * 0.37 - i);
#pragma endscop
}

/* Its arrays could stay on the ranks while it prints. */
static void converge(void) {
    int pass = 0;
#pragma scop
    while (pass < 40) {
        for (int i = 1; i < N - 1; i++)
            for (int j = 0; j < N; j++)
                u[i][j] = 0.5 * u[i][j] + i + pass;
        if (++pass % 20 == 0) {
            fprintf(progress, "%d\n", pass);
            fflush(progress);
        }
    }
#pragma endscop
}

static void *smooth_rows(void *rows) {
    double **a = rows;
    int n = (int)a[0][0];
#pragma scop
    for (int i = 1; i < n; i++)
        for (int j = 1; j < n; j++)
            a[i][j] = 0.5 * (a[i - 1][j] + a[i][j - 1]) + 1;
#pragma endscop
    return NULL;
}

static double **new_rows(int n) {
    double **a = malloc(n * sizeof *a);
    for (int i = 0; i < n; i++)
        a[i] = calloc(n, sizeof **a);
    a[0][0] = n;
    return a;
}

static int through_temporary(long n) {
#pragma scop
    double *w = malloc(n * sizeof *w);
    if (!w)
        return 0;
    for (long i = 0; i < n; i++)
        w[i] = i % 10;
    for (long i = 0; i < N; i++)
        u[9][i] = w[i] + w[n - 1 - i] + w[n / 2];
    free(w);
#pragma endscop
    return 1;
}

static void show(void) {
    double sum = 0;
    for (int k = 0; k < N * N; k++)
        sum += u[k / N][k % N] * (k % 7);
    printf("%a\n", sum);
    fflush(stdout);
}

/* Each way in which a search of PATH fails, and then a script without a first line, in the current folder. */
static void search(void) {
    char *words[] = {"script", "one", "two", NULL};
    mkdir("denied", 0700), close(creat("denied/script", 0600));
    int script = creat("script", 0700);
    dprintf(script, "echo $# $2\n"), close(script);
    const char *paths[] = {"missing", "denied:missing", "script"};
    for (int k = 0; k < 3; k++)
        setenv("PATH", paths[k], 1), execvp("script", words), printf("%d\n", errno);
    execvp("", words), printf("%d\n", errno);
    fexecve(-1, words, words), printf("%d\n", errno);
    fflush(stdout), setenv("PATH", "denied:missing::/bin", 1), execvp("script", words);
}

static void note(int number) { warned = number; }
static void jump(int number) { siglongjmp(back, number); }
static void show_and_leave(int number) { show(), _exit(number == SIGFPE ? 3 : 0); }

static void ring_in(long microseconds) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = microseconds}, NULL); }
static void limit(int resource, rlim_t megabytes) { setrlimit(resource, &(struct rlimit){megabytes << 20, megabytes << 20}); }

static long mapped_megabytes(void) {
    long pages = 0;
    FILE *in = fopen("/proc/self/statm", "r");
    return fscanf(in, "%ld", &pages), fclose(in), pages * sysconf(_SC_PAGESIZE) >> 20;
}

int main(int argc, char **argv) {
    int error = errno, flags = fetestexcept(FE_ALL_EXCEPT), status;
#define CASE(name) if (argc > 1 && !strcmp(argv[1], name))
    char *words[] = {"sh", "-c", "echo $A", NULL}, *variables[] = {"A=b", NULL};
    ballast[0] = 1;
    CASE("start") {
        sigset_t blocked;
        sigprocmask(SIG_BLOCK, NULL, &blocked);
        printf("%d %d %d %a\n", error, flags, rand(), drand48());
        for (int number = 1; number < 32; number++) {
            struct sigaction action;
            if (sigismember(&blocked, number) || (!sigaction(number, NULL, &action) && (size_t)action.sa_handler > 1))
                printf("signal %d is taken\n", number);
        }
    }
    CASE("no-threads") limit(RLIMIT_AS, mapped_megabytes() + 4);
    relax(3, 100);
    CASE("sigwait") {
        sigset_t set;
        sigemptyset(&set), sigaddset(&set, SIGTERM), sigprocmask(SIG_BLOCK, &set, NULL);
        kill(getpid(), SIGTERM), usleep(20000), sigwait(&set, &status);
    }
    CASE("warning") { /* a batch system sends it to every rank */
        FILE *worker = fopen("pid1", "r");
        signal(SIGUSR1, note), raise(SIGUSR1);
        if (worker && fscanf(worker, "%d", &status) == 1)
            kill(status, SIGUSR1);
        u[1][1] = warned;
        usleep(200000), relax(3, 100);
    }
    CASE("jumps") {
        signal(SIGALRM, jump);
        for (volatile int round = 0; round < 20; round++)
            if (!sigsetjmp(back, 1))
                for (ring_in(500 + 100 * round);;)
                    relax(round ? 5 : 2000000000, 100);
        memset(u, 0, sizeof u), relax(3, 100);
    }
    CASE("broken-pipe") {
        int ends[2];
        signal(SIGPIPE, show_and_leave);
        if (!pipe(ends))
            close(ends[0]), progress = fdopen(ends[1], "w"), converge();
    }
    CASE("trap") feenableexcept(FE_DIVBYZERO), limit(RLIMIT_CORE, 0), relax(1, N - 3);
    CASE("handled-trap") signal(SIGFPE, jump), feenableexcept(FE_DIVBYZERO), sigsetjmp(back, 1) ? (void)0 : relax(1, N - 3);
    CASE("fork") {
        if (!fork()) {
            int threads = 0;
            alarm(20), relax(3, 100);
#pragma omp parallel num_threads(2) reduction(+ : threads)
            threads++;
            show(), exit(threads);
        }
        wait(&status), printf("%d\n", status), relax(3, 100);
    }
    CASE("jobs") {
        double **a = new_rows(400);
        long before = 0;
        for (int job = 0; job < 200; job++) {
            pthread_t thread;
            pthread_create(&thread, NULL, smooth_rows, a), pthread_join(thread, NULL);
            struct rusage usage;
            getrusage(RUSAGE_SELF, &usage);
            before = job == 20 ? usage.ru_maxrss : before;
            u[1][1] = job > 20 && usage.ru_maxrss - before > 100 << 10;
        }
    }
    CASE("no-room-for-rows") {
        double **a = new_rows(2000);
        limit(RLIMIT_AS, mapped_megabytes() + 12), smooth_rows(a), u[1][1] = a[1999][1999];
    }
    CASE("no-room-for-temporary") {
        limit(RLIMIT_AS, mapped_megabytes() + 100);
        for (long n = 1L << 28; !through_temporary(n); n /= 64)
            printf("%ld is too large\n", n);
    }
    CASE("child") {
        char command[4200];
        snprintf(command, sizeof command, "'%s' alone", argv[0]);
        printf("%d\n", system(command));
    }
    CASE("waves") waves();
    CASE("failed-exec") printf("%d\n", execl("/", "/", NULL) * errno), relax(3, 100);
    show();
    CASE("_exit") printf("never flushed"), _exit(0);
    CASE("exec") execlp("echo", "echo", "plotted", NULL);
    CASE("exec-with-variables") execle("/bin/sh", "sh", "-c", "echo $A; exit 4", NULL, variables);
    CASE("execvpe") execvpe("sh", words, variables);
    CASE("fexecve") fexecve(open("/bin/sh", O_RDONLY), words, variables);
    CASE("execveat") execveat(open("/bin", O_RDONLY), "sh", words, variables, 0);
    CASE("search") search();
}
