/* Which vectors are near which of a few queries, by squared distances in float32. */
#pragma once

#include <stdint.h>

#include "runtime/isa.h"

enum { REACH_QUERIES = 16, REACH_VECTORS = 4 };

typedef struct reach_kernel {
    /* `queries` are width x REACH_QUERIES. Bit q of a vector's mask is set unless its squared distance from
     * query q is above limits[q]. */
    void (*compare)(const float *queries, const float *limits, int32_t width,
                    const float *const vectors[REACH_VECTORS], uint32_t masks[REACH_VECTORS]);
} reach_kernel;

SIMD_DECLARE(reach_kernel, reach_kernel);
