#include "kernels/reach.h"
#include "runtime/simd.h"

static void compare(const float *queries, const float *limits, int32_t width,
                    const float *const vectors[REACH_VECTORS], uint32_t masks[REACH_VECTORS])
{
    memset(masks, 0, REACH_VECTORS * sizeof *masks);
    for (int first = 0; first < REACH_QUERIES; first += LANES) {
        floats squares[REACH_VECTORS] = {0};
        for (int64_t at = 0; at < width; at++) {
#pragma GCC unroll 4
            for (int vector = 0; vector < REACH_VECTORS; vector++) {
                floats apart = simd_load(queries + at * REACH_QUERIES + first) - vectors[vector][at];
                squares[vector] += apart * apart;
            }
        }
#pragma GCC unroll 4
        for (int vector = 0; vector < REACH_VECTORS; vector++)
            masks[vector] |= simd_lanes(squares[vector] <= simd_load(limits + first)) << first;
    }
}

const reach_kernel SIMD_NAME(reach_kernel) = {compare};
