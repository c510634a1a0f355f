/* What tests lower, to reach with small inputs what large ones do. They link their own `runtime_limits` in
 * the place of the library's (tests/c/limits.c). */
#pragma once

#include <stdint.h>

typedef struct limits {
    int32_t block_entries;
    int32_t shared_bytes; /* of a GPU */
    int32_t cpu_ranks;    /* threads that work as ranks, as those of several GPUs do */
    int32_t large_step; /* the fewest elements for which a GPU sorts or copies early, or a thread saves beside
                           a fit */
} limits;

limits runtime_limits(void);
