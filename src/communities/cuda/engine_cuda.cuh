/* What the GPU's files share. */
#pragma once

#include "runtime/launch.cuh"

extern "C" {
#include "communities/engine.h"
}

/* Vertices are served by groups of threads, according to their number of edges. */
enum { TINY, SMALL, MEDIUM, LARGE, VAST, HUB, GIANT, SIZES };
enum { BINS = MOST_BATCHES * SIZES, HUB_EDGES = 1 << 15, GIANT_PARTS = WARP, MOST_GIANTS = 64 };

/* What the blocks of a giant share (giants.cuh). */
typedef struct giant_sums {
    int64_t total; /* the weight to its own group; or its coarse edges, and */
    int64_t next;  /* the place for the next of those */
    choice choices[GIANT_PARTS];
} giant_sums;

/* On the GPU, and zeroed before each step. */
typedef struct counters {
    int64_t sum;
    int64_t used;     /* entries */
    int32_t moved[2]; /* with few edges, and with many */
    int32_t long_rows;
    int32_t most_edges;
    int32_t counts[BINS];
    int32_t cursors[BINS];
} counters;

typedef struct gpu_state {
    counters *found;
    int32_t *listed; /* by batch, then by size */
    int32_t *tables; /* hash tables that are too large for shared memory; zero between kernels */
    int64_t table_words;
    giant_sums *giants;
    void *scan_scratch;
} gpu_state;

/* Waits for the GPU. This is part of the method's work, so it is no transfer. */
template <typename Value> static Value read_back(graph_device *device, const Value *from)
{
    Value value = {};
    gpu_copy(device->context, &value, from, sizeof value);
    gpu_wait(device->context);
    return context_ok(device->context) ? value : Value{};
}

static inline counters *fresh_counters(graph_device *device)
{
    counters *found = device->state ? ((gpu_state *)device->state)->found : nullptr;
    gpu_clear(device->context, found, sizeof *found);
    return found;
}

/* Enough blocks of PLAIN_THREADS to fill the card, for kernels that loop. */
static inline launch_shape filling(const graph_device *device, int64_t threads)
{
    return {smaller(divide_up(threads, PLAIN_THREADS), 16 * device->context->gpu->card.multiprocessors),
            PLAIN_THREADS, 0};
}

static inline __device__ int64_t all_threads()
{
    return (int64_t)gridDim.x * blockDim.x;
}

/* Called by every thread of the block. */
static inline __device__ void add_over_block(int64_t *to, int64_t own)
{
    __shared__ int64_t parts[WARP];
    own = warp_sum(own);
    if (threadIdx.x % WARP == 0)
        parts[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x < WARP) {
        own = warp_sum(threadIdx.x < blockDim.x / WARP ? parts[threadIdx.x] : 0);
        if (threadIdx.x == 0 && own)
            atomic_add_64(to, own);
    }
}

int64_t table_words_for(int64_t vertices, int64_t entries, int32_t words);
sweep_result sweep_cuda(graph_device *device, const graph_work *work);
int64_t contract_cuda(graph_device *device, const graph_work *work);
