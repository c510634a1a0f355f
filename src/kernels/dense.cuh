/* What kernels on a workspace share. Sums are made in parts that depend on the table and the card alone, and
 * added in order. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "kernels/dense.h"
}

static inline __device__ void add_scaled(float4 &sum, float4 value, float scale)
{
    sum = {fmaf(value.x, scale, sum.x), fmaf(value.y, scale, sum.y), fmaf(value.z, scale, sum.z),
           fmaf(value.w, scale, sum.w)};
}

static inline __device__ float add_products(float sum, float4 a, float4 b)
{
    return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

/* Each thread of the block must call it. Only thread 0 gets the sum. */
static inline __device__ double block_sum(double value)
{
    __shared__ double warps[WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = value;
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x == 0 && warp < blockDim.x / WARP; warp++)
        value += warps[warp];
    return value;
}

/* to[i] is the sum of parts[p x spacing + i] over the parts p. */
void add_parts(workspace *work, const double *parts, int64_t count, int64_t spacing, int64_t size,
               double *to);

/* Adds the rows' products to the 4 x 4 square of the Gram matrix that has this number. */
template <typename Number>
static __device__ void add_square(const float *rows, int32_t count, int32_t spacing, int32_t stride,
                                  int32_t square, bool first, double *gram)
{
    int32_t line = square / (stride / 4) * 4;
    int32_t place = square % (stride / 4) * 4;
    Number sums[4][4] = {};
#pragma unroll 4
    for (int32_t row = 0; row < count; row++) {
        float4 a = *(const float4 *)(rows + row * spacing + line);
        float4 b = *(const float4 *)(rows + row * spacing + place);
        const Number lines[4] = {a.x, a.y, a.z, a.w};
        const Number places[4] = {b.x, b.y, b.z, b.w};
        for (int at = 0; at < 16; at++)
            sums[at / 4][at % 4] += lines[at / 4] * places[at % 4];
    }
    for (int at = 0; at < 8; at++) {
        double2 *to = (double2 *)(gram + (line + at / 2) * stride + place) + at % 2;
        double2 old = first ? double2{0, 0} : *to;
        *to = {old.x + sums[at / 2][at % 2 * 2], old.y + sums[at / 2][at % 2 * 2 + 1]};
    }
}
