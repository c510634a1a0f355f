/* What building a panel and passing over it must agree on, on the GPU. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "factor/ccd.h"
}

enum {
    STEP = 4, /* a lane loads its residuals 16 bytes at a time */
    BLOCK_THREADS = 1024,
    BLOCK_WARPS = BLOCK_THREADS / WARP,
    BLOCK_STATIC_BYTES = 16,
    TILE_BYTES = 2 * sizeof(float4) + sizeof(float) /* for each index: two quads and the stale value */
};

/* The index that pads a lane, and gathers zeros: one past the tile in shared memory, or none at all. */
static const uint32_t WIDE_PADDING = 0xffffffffU;

/* A step's indices. */
template <typename Index> struct __align__(STEP * sizeof(Index)) index_step
{
    Index at[STEP];
};
