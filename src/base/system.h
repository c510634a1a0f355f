/* What the operating system gives this process: processors, memory and a clock. */
#ifndef SPARSUM_BASE_SYSTEM_H
#define SPARSUM_BASE_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>

/* Within the affinity mask, the cgroup's quota and OMP_NUM_THREADS. */
int system_threads(void);

/* Whether this process is a child that was forked after the library was loaded. */
bool system_forked(void);

uint64_t system_total_memory(void);

/* What can be taken without swapping, within the cgroup's limit and the address-space limit. */
uint64_t system_available_memory(void);
uint64_t system_peak_memory(void);
double system_seconds(void);

#endif
