/* What every .cu file needs: checked launches, typed arena calls, and warp sums. */
#pragma once

#include <cuda_runtime.h>

extern "C" {
#include "base/portable.h"
#include "runtime/arena.h"
#include "runtime/gpu.h"
}

enum { WARP = 32, PLAIN_THREADS = 256 };
static const unsigned ALL_LANES = 0xffffffffU;

typedef struct launch_shape {
    int64_t blocks;
    int threads;
    size_t shared_bytes;
} launch_shape;

/* One thread for each of `count` things, which thread_number() tells apart. */
static inline launch_shape thread_each(int64_t count)
{
    return {divide_up(count, PLAIN_THREADS), PLAIN_THREADS, 0};
}

static inline __device__ int64_t thread_number()
{
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* The one way to launch: on the context's stream, and checked. An empty grid is nothing to do. */
template <typename... Parameters, typename... Arguments>
static sparsum_status launch(sparsum_context *context, launch_shape shape, void (*kernel)(Parameters...),
                             Arguments... arguments)
{
    if (shape.blocks == 0 || !context_ok(context))
        return context_status(context);
    kernel<<<(unsigned)shape.blocks, shape.threads, shape.shared_bytes, context->gpu->stream>>>(arguments...);
    return gpu_check(cudaGetLastError(), "launching a kernel", context->error);
}

/* Between the launches of a long step, so that it can be cancelled. */
static inline bool can_go_on(sparsum_context *context)
{
    return gpu_wait(context) == SPARSUM_OK && !context_cancelled(context);
}

/* Lets a kernel ask for all the dynamic shared memory of the card, less `static_bytes`. The setting
 * belongs to the process, so every context must ask for the same. */
template <typename Kernel>
static sparsum_status allow_shared_memory(sparsum_context *context, Kernel kernel, int static_bytes)
{
    int bytes = context->gpu->card.shared_bytes - static_bytes;
    return GPU_STEP(context, cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
                    "loading a kernel");
}

template <typename Element> static Element *take(arena *pool, int64_t count)
{
    return (Element *)arena_take(pool, count, sizeof(Element));
}

template <typename Element> static Element *take_zeros(arena *pool, int64_t count)
{
    return (Element *)arena_take_zeros(pool, count, sizeof(Element));
}

/* One value, once the work before it is done; or zero after a failure. */
template <typename Value> static Value download_one(sparsum_context *context, const Value *on_gpu)
{
    Value value = {};
    gpu_download(context, &value, on_gpu, sizeof value);
    return value;
}

template <typename Element> static const Element *mirror(arena *pool, const Element *array, int64_t count)
{
    return (const Element *)arena_mirror(pool, array, count, sizeof(Element));
}

/* The sum over the warp, in every lane and in a fixed order. */
template <typename Number> static __device__ Number warp_sum(Number value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

/* The sum over this lane and those before it, among the WIDTH lanes of `mask`. */
template <int WIDTH = WARP>
static __device__ int32_t lanes_sum_through(int32_t own, unsigned mask = ALL_LANES)
{
#pragma unroll
    for (int distance = 1; distance < WIDTH; distance *= 2) {
        int32_t before = __shfl_up_sync(mask, own, distance, WIDTH);
        own += (int)(threadIdx.x % WIDTH) >= distance ? before : 0;
    }
    return own;
}
