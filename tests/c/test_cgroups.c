/* The limits of cgroups, read from made-up copies of /proc/self and /sys/fs/cgroup. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "check.h"

static void put(const char *path, const char *text)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void version_1_counts_the_own_group_and_those_above(void)
{
    put("slurm/cgroup", "5:cpuset:/other\n4:memory:/job/step\n3:cpu,cpuacct:/job/step\n0::/\n");
    put("slurm/mountinfo", "30 25 0:26 / v1/cpuset rw - cgroup cgroup rw,cpuset\n"
                           "31 25 0:27 / v1/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
                           "32 25 0:28 / v1/the\\040memory rw - cgroup cgroup rw,memory\n"
                           "33 25 0:29 / v1/unified rw - cgroup2 cgroup2 rw\n");
    put("v1/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    put("v1/cpu,cpuacct/job/step/cpu.cfs_quota_us", "-1\n");
    put("v1/cpu,cpuacct/job/step/cpu.cfs_period_us", "100000\n");
    CHECK(isinf(cgroup_processors("slurm").amount));
    put("v1/cpu,cpuacct/job/cpu.cfs_quota_us", "150000\n");
    put("v1/cpu,cpuacct/job/cpu.cfs_period_us", "50000\n");
    cgroup_limit of_job = cgroup_processors("slurm");
    CHECK_NEAR(of_job.amount, 3, 0);
    put("v1/cpu,cpuacct/job/step/cpu.cfs_quota_us", "150000\n");
    CHECK_NEAR(cgroup_processors("slurm").amount, 1.5, 0);
    CHECK(cgroup_processors("slurm").group != of_job.group);

    put("v1/the memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("v1/the memory/job/step/memory.limit_in_bytes", "5000\n");
    put("v1/the memory/job/step/memory.stat", "rss 7\ntotal_cache 900\ntotal_rss 1000\ntotal_rss_huge 0\n");
    CHECK_NEAR(cgroup_memory("slurm").amount, 4000, 0);
    put("v1/the memory/job/memory.limit_in_bytes", "8000\n");
    put("v1/the memory/job/memory.stat", "total_rss 6000\ntotal_shmem 500\n");
    CHECK_NEAR(cgroup_memory("slurm").amount, 1500, 0);
}

static void a_container_sees_its_groups_from_its_own_root(void)
{
    put("docker/cgroup", "4:memory:/docker/abc/worker\n3:cpu:/docker/abc/worker\n");
    put("docker/mountinfo", "31 25 0:27 /docker/abc inside/cpu ro - cgroup cgroup rw,cpu\n"
                            "32 25 0:28 /docker/abc inside/memory ro - cgroup cgroup rw,memory\n");
    put("inside/cpu/worker/cpu.cfs_quota_us", "200000\n");
    put("inside/cpu/worker/cpu.cfs_period_us", "100000\n");
    put("inside/memory/memory.stat", "hierarchical_memory_limit 3000\ntotal_rss 100\n");
    CHECK_NEAR(cgroup_processors("docker").amount, 2, 0);
    CHECK_NEAR(cgroup_memory("docker").amount, 2900, 0);
}

static void version_2_does_not_count_the_file_cache(void)
{
    put("systemd/cgroup", "0::/user/app\n");
    put("systemd/mountinfo", "33 25 0:29 / v2 rw - cgroup2 cgroup2 rw,nsdelegate\n");
    put("v2/user/app/cpu.max", "max 100000\n");
    put("v2/user/cpu.max", "400000 100000\n");
    put("v2/user/memory.max", "max\n");
    put("v2/user/app/memory.max", "9000\n");
    put("v2/user/app/memory.current", "8000\n");
    put("v2/user/app/memory.stat", "anon 5000\ninactive_file 2000\nactive_file 1000\n");
    CHECK_NEAR(cgroup_processors("systemd").amount, 4, 0);
    CHECK_NEAR(cgroup_memory("systemd").amount, 4000, 0);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

int main(void)
{
    char folder[] = "/tmp/sparsum-cgroups-XXXXXX";
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    RUN(version_1_counts_the_own_group_and_those_above);
    RUN(a_container_sees_its_groups_from_its_own_root);
    RUN(version_2_does_not_count_the_file_cache);
    CHECK(nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
    return 0;
}
