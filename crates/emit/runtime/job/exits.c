/* The ways to end a program that run no exit handlers. A launcher fails a job whose rank 0 goes without a word, so
 * these take the place of the C library's functions, and dismiss the other ranks first. */
#include "core/modules.h"
#include "core/signals.h"
#include "include/stayput.h"
#include "job/context.h"
#include "job/lifecycle.h"
#include "mpi/context.h"

#include <errno.h>
#include <mpi.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#ifndef SMPI_H
extern char **sp_variables __asm__("environ");

enum { SP_LONGEST_PATH = 4096 };

/* A handler that calls _exit may have interrupted malloc, for which MPI would then wait for ever. */
enum { SP_PATIENCE_SECONDS = 30 };

STAYPUT_API _Noreturn void _exit(int status) {
    sp_end_loops(0);
    /* MPI's own threads end the process in this way too, when the job has failed. */
    if (sp_job.leader == getpid() && (sp_mpi_tls.is_main_thread || !status)) {
        sigset_t all_but_alarm = sp_blockable_signals();
        sigdelset(&all_but_alarm, SIGALRM);
        sp_exchange_action(SIGALRM, &(sp_action){0});
        pthread_sigmask(SIG_SETMASK, &all_but_alarm, NULL);
        sp_system_call(SYS_setitimer, (long)ITIMER_REAL, &(struct itimerval){.it_value.tv_sec = SP_PATIENCE_SECONDS},
                       NULL);
        sp_job.exit_status = status;
        sp_dismiss();
    }
    for (;;)
        sp_system_call(SYS_exit_group, (long)status);
}

STAYPUT_API _Noreturn void _Exit(int status) { _exit(status); }

/* A file that the system does not take for a program is a script for the shell. */
static int sp_execute_file(const char *path, char *const words[], char *const variables[]) {
    sp_system_call(SYS_execve, path, words, variables);
    if (errno != ENOEXEC)
        return -1;
    size_t count = 0;
    while (words && words[count])
        count++;
    char *all[count + 3];
    all[0] = "/bin/sh", all[1] = (char *)path, all[count ? count + 1 : 2] = NULL;
    for (size_t k = 1; k < count; k++)
        all[k + 1] = words[k];
    return (int)sp_system_call(SYS_execve, all[0], all, variables);
}

/* As glibc's execvpe, which a static program has under no other name. It allocates nothing, since it may follow
 * vfork. */
static int sp_search_and_execute(const char *file, char *const words[], char *const variables[]) {
    if (!*file || strchr(file, '/'))
        return sp_execute_file(file, words, variables);
    int was_denied = 0;
    for (const char *folder = getenv("PATH") ? getenv("PATH") : "/bin:/usr/bin";; folder++) {
        char path[SP_LONGEST_PATH];
        size_t length = strcspn(folder, ":"), start = length ? length + 1 : 0;
        errno = length < sizeof path ? ENAMETOOLONG : ENOENT;
        if (start + strlen(file) < sizeof path) {
            memcpy(path, folder, length), path[length] = '/', strcpy(path + start, file);
            sp_execute_file(path, words, variables);
        }
        was_denied |= errno == EACCES;
        if (errno != EACCES && errno != ENOENT && errno != ESTALE && errno != ENOTDIR && errno != ENODEV &&
            errno != ETIMEDOUT)
            return -1;
        if (!*(folder += length))
            return errno = was_denied ? EACCES : errno, -1;
    }
}

/* If the call fails, the program goes on without the other ranks. */
static int sp_execute(int searches, const char *file, char *const words[], char *const variables[]) {
    sp_end_loops(1), sp_dismiss();
    return searches ? sp_search_and_execute(file, words, variables)
                    : (int)sp_system_call(SYS_execve, file, words, variables);
}

static int sp_execute_at(int folder, const char *path, char *const words[], char *const variables[], int flags) {
    sp_end_loops(1), sp_dismiss();
    return (int)sp_system_call(SYS_execveat, (long)folder, path, words, variables, (long)flags);
}

/* Linux has had execveat since 3.19. */
static int sp_execute_open(int file, char *const words[], char *const variables[]) {
    enum { EMPTY_PATH = 0x1000 };
    if (file < 0 || !words || !variables)
        return errno = EINVAL, -1;
    sp_execute_at(file, "", words, variables, EMPTY_PATH);
    if (errno != ENOSYS)
        return -1;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return sp_execute(0, path, words, variables);
}

STAYPUT_API int execve(const char *path, char *const words[], char *const variables[]) {
    return sp_execute(0, path, words, variables);
}
STAYPUT_API int execv(const char *path, char *const words[]) { return sp_execute(0, path, words, sp_variables); }
STAYPUT_API int execvp(const char *file, char *const words[]) { return sp_execute(1, file, words, sp_variables); }
STAYPUT_API int execvpe(const char *file, char *const words[], char *const variables[]) {
    return sp_execute(1, file, words, variables);
}
STAYPUT_API int fexecve(int file, char *const words[], char *const variables[]) {
    return sp_execute_open(file, words, variables);
}
STAYPUT_API int execveat(int folder, const char *path, char *const words[], char *const variables[], int flags) {
    return sp_execute_at(folder, path, words, variables, flags);
}

/* The words end in null. With `has_variables`, those follow. */
static int sp_execute_list(int searches, int has_variables, const char *file, const char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *words[count + 1];
    for (size_t k = 0; k <= count; k++)
        words[k] = k ? va_arg(rest, char *) : (char *)first;
    return sp_execute(searches, file, words, has_variables ? va_arg(rest, char **) : sp_variables);
}

#define SP_EXECUTE_LIST(name, searches, has_variables) \
    STAYPUT_API int name(const char *file, const char *first, ...) { \
        va_list rest; \
        va_start(rest, first); \
        int result = sp_execute_list(searches, has_variables, file, first, rest); \
        va_end(rest); \
        return result; \
    }
SP_EXECUTE_LIST(execl, 0, 0)
SP_EXECUTE_LIST(execle, 0, 1)
SP_EXECUTE_LIST(execlp, 1, 0)
#endif
