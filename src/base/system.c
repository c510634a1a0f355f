#include "base/system.h"

#include <math.h>
#include <pthread.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/kernel_files.h"

/* A fact about the process, written once, in the child. */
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

uint64_t system_total_memory(void)
{
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t system_available_memory(void)
{
    double bytes =
        1024 * kernel_number("/proc", "meminfo", "MemAvailable:", 0, (double)system_total_memory() / 1024);
    bytes = fmin(bytes, cgroup_memory("/proc/self").amount);
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        bytes = fmin(bytes,
                     (double)limit.rlim_cur - 1024 * kernel_number("/proc/self", "status", "VmSize:", 0, 0));
    return (uint64_t)fmax(bytes, 0);
}

/* Not getrusage, whose figure carries over from the parent through fork and exec. */
uint64_t system_peak_memory(void)
{
    return (uint64_t)(1024 * kernel_number("/proc/self", "status", "VmHWM:", 0, 0));
}

double system_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
