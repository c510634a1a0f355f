/* What the operating system gives this process: memory and a clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether this process is a child that was forked after the library was loaded. */
bool system_forked(void);

uint64_t system_total_memory(void);

/* What can be taken without swapping, within the cgroup's limit and the address-space limit. */
uint64_t system_available_memory(void);
uint64_t system_peak_memory(void);
double system_seconds(void);
