#include "core/limits.h"

#include "include/stayput.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

long sp_figure(const char *path, const char *format, long otherwise) {
    FILE *file = fopen(path, "r");
    for (char line[256]; file && fgets(line, sizeof line, file) && sscanf(line, format, &otherwise) != 1;)
        continue;
    if (file)
        fclose(file);
    return otherwise;
}

long sp_figure_in(const char *folder, const char *name, const char *format, long otherwise) {
    char path[2300];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return sp_figure(path, format, otherwise);
}

long sp_least_in_control_groups(const char *controllers, long (*figure)(const char *folder, int old)) {
    long least = LONG_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "r");
    for (char line[2100], names[64], group[2048], folder[2200], *cut; groups && fgets(line, sizeof line, groups);) {
        int old = sscanf(line, "%*d:%63[^:]:%2047[^\n]", names, group) == 2 && !strcmp(names, controllers);
        for (int more = old || sscanf(line, "0::%2047[^\n]", group) == 1; more;
             more = (cut = strrchr(group, '/')) && !(*cut = 0)) {
            snprintf(folder, sizeof folder, "/sys/fs/cgroup/%s%s", old ? names : "", group);
            least = stayput_min(least, figure(folder, old));
        }
    }
    if (groups)
        fclose(groups);
    return least;
}

static long sp_cores_in_group(const char *folder, int old) {
    long quota = sp_figure_in(folder, old ? "cpu.cfs_quota_us" : "cpu.max", "%ld", -1);
    long period = sp_figure_in(folder, old ? "cpu.cfs_period_us" : "cpu.max", old ? "%ld" : "%*s %ld", 0);
    return quota > 0 && period > 0 ? (quota + period - 1) / period : LONG_MAX;
}

long sp_core_quota(void) {
    return getenv("OMP_NUM_THREADS") ? LONG_MAX : sp_least_in_control_groups("cpu,cpuacct", sp_cores_in_group);
}

long sp_memory_in_group(const char *folder, int old) {
    return sp_figure_in(folder, old ? "memory.limit_in_bytes" : "memory.max", "%ld", LONG_MAX);
}

size_t sp_limit(int resource, size_t most) {
    struct rlimit limit;
    return getrlimit(resource, &limit) || limit.rlim_cur > most ? most : (size_t)limit.rlim_cur;
}

size_t sp_limited_memory(void) {
    size_t bytes = sp_limit(RLIMIT_AS, sp_limit(RLIMIT_DATA, STAYPUT_FAR));
    return bytes < STAYPUT_FAR ? bytes : 0;
}
