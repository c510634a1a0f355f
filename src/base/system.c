#include "base/system.h"

#include <limits.h>
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* The library's only global: a fact about the process, written once, in the child. */
static bool forked;

static void note_fork(void)
{
    forked = true;
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

bool system_forked(void)
{
    return forked;
}

/* Copies what follows `key` on the first line of folder/name that starts with it. */
static bool read_line(const char *folder, const char *name, const char *key, char rest[PATH_MAX])
{
    char line[PATH_MAX + 64];
    snprintf(line, sizeof line, "%s/%s", folder, name);
    FILE *file = fopen(line, "re");
    if (!file)
        return false;
    bool found = false;
    while (!found && fgets(line, PATH_MAX, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (found) {
        const char *text = line + strlen(key);
        snprintf(rest, PATH_MAX, "%.*s", (int)strcspn(text, "\n"), text);
    }
    return found;
}

/* The number at `position` after `key`; `otherwise` for a missing file, "max" or -1. */
static double read_number(const char *folder, const char *name, const char *key, int position,
                          double otherwise)
{
    char rest[PATH_MAX];
    if (!read_line(folder, name, key, rest))
        return otherwise;
    char *at = rest;
    long long number = -1;
    for (int index = 0; index <= position; index++) {
        const char *start = at;
        number = strtoll(start, &at, 10);
        if (at == start)
            return otherwise;
    }
    return number < 0 ? otherwise : (double)number;
}

/* The least that `limit_in` finds in this process's version-2 cgroup and those above it. */
static double least_over_cgroups(double (*limit_in)(const char *folder))
{
    static const char root[] = "/sys/fs/cgroup";
    char group[PATH_MAX] = "";
    char folder[PATH_MAX + sizeof root];
    read_line("/proc/self", "cgroup", "0::", group);
    snprintf(folder, sizeof folder, "%s%s", root, group);
    double least = limit_in(folder);
    for (char *slash; (slash = strrchr(folder + strlen(root), '/'));) {
        *slash = '\0';
        least = fmin(least, limit_in(folder));
    }
    return least;
}

static double processors_in(const char *folder)
{
    return read_number(folder, "cpu.max", "", 0, INFINITY) / read_number(folder, "cpu.max", "", 1, 1);
}

/* The file cache counts as used, but the kernel gives it up. */
static double memory_left_in(const char *folder)
{
    return read_number(folder, "memory.max", "", 0, INFINITY) -
           read_number(folder, "memory.current", "", 0, 0) +
           read_number(folder, "memory.stat", "inactive_file ", 0, 0) +
           read_number(folder, "memory.stat", "active_file ", 0, 0);
}

int system_threads(void)
{
    const char *version_1 = "/sys/fs/cgroup/cpu";
    double quota =
        fmin(least_over_cgroups(processors_in), read_number(version_1, "cpu.cfs_quota_us", "", 0, INFINITY) /
                                                    read_number(version_1, "cpu.cfs_period_us", "", 0, 1));
    return (int)fmax(1, fmin(ceil(quota), fmin(omp_get_num_procs(), omp_get_max_threads())));
}

uint64_t system_total_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t system_available_memory(void)
{
    const char *version_1 = "/sys/fs/cgroup/memory";
    double bytes =
        1024 * read_number("/proc", "meminfo", "MemAvailable:", 0, (double)system_total_memory() / 1024);
    bytes = fmin(bytes, least_over_cgroups(memory_left_in));
    bytes = fmin(bytes, read_number(version_1, "memory.limit_in_bytes", "", 0, INFINITY) -
                            read_number(version_1, "memory.stat", "total_rss ", 0, 0));
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes =
            fmin(bytes, (double)limit.rlim_cur - 1024 * read_number("/proc/self", "status", "VmSize:", 0, 0));
    return (uint64_t)fmax(bytes, 0);
}

/* Not getrusage, whose figure carries over from the parent through fork and exec. */
uint64_t system_peak_memory(void)
{
    return (uint64_t)(1024 * read_number("/proc/self", "status", "VmHWM:", 0, 0));
}

double system_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
