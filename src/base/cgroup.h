/* The limits that cgroups, of version 1 or 2, put on this process: its own group's and those above it. */
#pragma once

#include <stdint.h>

typedef struct cgroup_limit {
    double amount;  /* infinite if there is none */
    uint64_t group; /* that sets it; the same number in all processes of a machine */
} cgroup_limit;

/* The quota, in processors. `process` is its folder, as in /proc/self. */
cgroup_limit cgroup_processors(const char *process);

/* The bytes that can still be taken. */
cgroup_limit cgroup_memory(const char *process);
