/* Products of a warp on tensor cores: 16 rows by 8 columns, over 32 bytes of each. A lane's sums 0 and 1 are
 * of row lane / 4 and columns 2 (lane % 4) and the next, and sums 2 and 3 are eight rows further. */
#pragma once

#include <stdint.h>

#if __CUDA_ARCH__ >= 800
static inline __device__ void tensor_multiply(int32_t (&sums)[4], uint4 a, uint32_t b0, uint32_t b1)
{
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}

static inline __device__ void tensor_multiply(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1)
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
}
#else
static inline __device__ void tensor_multiply(int32_t (&sums)[4], uint4 a, uint32_t b0, uint32_t b1)
{
    const uint32_t rows[4] = {a.x, a.y, a.z, a.w};
#pragma unroll
    for (int part = 0; part < 4; part++)
        asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+r"(sums[part % 2 * 2]), "+r"(sums[part % 2 * 2 + 1])
            : "r"(rows[part]), "r"(part < 2 ? b0 : b1));
}

static inline __device__ void tensor_multiply(float (&sums)[4], uint4 a, uint32_t b0, uint32_t b1)
{
#pragma unroll
    for (int part = 0; part < 2; part++)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, "
            "%3};"
            : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
            : "r"(part ? a.z : a.x), "r"(part ? a.w : a.y), "r"(part ? b1 : b0));
}
#endif
