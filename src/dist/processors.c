#include "dist/processors.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/kernel_files.h"
#include "base/memory.h"
#include "dist/communicator.h"
#include "runtime/threads/pool.h"

enum { MOST_PROCESSORS = 8192, MACHINE_BYTES = 72 };

typedef struct allowance {
    char machine[MACHINE_BYTES];
    cgroup_limit quota;
    cpu_set_t mask[MOST_PROCESSORS / CPU_SETSIZE];
} allowance;

/* Containers on one machine have host names of their own, but one kernel. */
static void name_machine(char machine[MACHINE_BYTES])
{
    char boot[PATH_MAX];
    if (kernel_line("/proc/sys/kernel/random", "boot_id", "", boot))
        snprintf(machine, MACHINE_BYTES, "%.*s", MACHINE_BYTES - 1, boot);
    else
        gethostname(machine, MACHINE_BYTES - 1);
}

static void find_mask(allowance *own)
{
    if (sched_getaffinity(0, sizeof own->mask, own->mask) == 0)
        return;
    for (long processor = sysconf(_SC_NPROCESSORS_ONLN) - 1; processor >= 0; processor--)
        CPU_SET_S(processor, sizeof own->mask, own->mask);
}

static double share_of(const allowance *own, const allowance *const *neighbors, int count)
{
    double processors = 0;
    for (int processor = 0, left = CPU_COUNT_S(sizeof own->mask, own->mask); left > 0; processor++) {
        if (!CPU_ISSET_S(processor, sizeof own->mask, own->mask))
            continue;
        int users = 0;
        for (int at = 0; at < count; at++)
            users += CPU_ISSET_S(processor, sizeof own->mask, neighbors[at]->mask) != 0;
        processors += 1.0 / users;
        left--;
    }
    int payers = 0;
    for (int at = 0; at < count; at++)
        payers += neighbors[at]->quota.group == own->quota.group;
    return fmin(processors, ceil(own->quota.amount) / payers);
}

/* Job schedulers and joblib tell a program its share in this way. OpenMP allows a list, as in "4,2". */
static double threads_from_environment(const char *name)
{
    const char *value = getenv(name);
    long threads = value ? strtol(value, NULL, 10) : 0;
    return threads > 0 ? (double)threads : INFINITY;
}

sparsum_status processors_share(sparsum_context *context, int *threads)
{
    allowance *all = memory_new(context->ranks, sizeof *all, context->error);
    if (!all)
        return SPARSUM_NO_MEMORY;
    allowance *own = &all[context->rank];
    own->quota = cgroup_processors("/proc/self");
    find_mask(own);
    if (context->ranks > 1)
        name_machine(own->machine);
    sparsum_status status = comm_allgather(context, all, sizeof *all);
    const allowance *neighbors[SPARSUM_MAX_PROCESSES];
    int count = 0;
    for (int32_t rank = 0; rank < context->ranks; rank++)
        if (memcmp(all[rank].machine, own->machine, MACHINE_BYTES) == 0)
            neighbors[count++] = &all[rank];
    double asked =
        fmin(threads_from_environment("OMP_NUM_THREADS"), threads_from_environment("OMP_THREAD_LIMIT"));
    double share = share_of(own, neighbors, count) + 1e-6; /* three thirds may add up to less than one */
    *threads = (int)fmax(1, fmin(fmin(share, asked), MOST_THREADS));
    memory_free(all);
    return status;
}
