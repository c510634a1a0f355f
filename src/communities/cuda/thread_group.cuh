/* A group of threads that adds up edges by community, in a hash table. Groups up to a warp share a block. */
#pragma once

#include "communities/cuda/engine_cuda.cuh"

enum { SLOTS_A_THREAD = 8, IN_FLIGHT = 4 };

/* Shared by all callers that ask for the same size. */
template <typename Number, int COUNT> static __device__ Number *block_scratch()
{
    __shared__ Number numbers[COUNT];
    return numbers;
}

template <int THREADS> struct thread_group {
    static __device__ int lane()
    {
        return threadIdx.x % THREADS;
    }

    static __device__ unsigned mask()
    {
        return THREADS >= WARP ? ALL_LANES
                               : ((1U << THREADS % WARP) - 1) << (threadIdx.x % WARP / THREADS * THREADS);
    }

    static __device__ void wait()
    {
        if (THREADS > WARP)
            __syncthreads();
        else
            __syncwarp(mask());
    }

    template <typename Value> static __device__ Value swap_across(Value value, int distance)
    {
        int32_t words[sizeof value / 4];
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (int32_t &word : words)
            word = __shfl_xor_sync(mask(), word, distance);
        memcpy(&value, words, sizeof value);
        return value;
    }

    /* Every thread gets the result. `merge` must not care about order. */
    template <typename Value, typename Merge> static __device__ Value reduce(Value value, Merge merge)
    {
#pragma unroll
        for (int distance = (THREADS < WARP ? THREADS : WARP) / 2; distance > 0; distance /= 2)
            value = merge(value, swap_across(value, distance));
        if constexpr (THREADS > WARP) {
            __shared__ Value parts[THREADS / WARP];
            if (threadIdx.x % WARP == 0)
                parts[threadIdx.x / WARP] = value;
            __syncthreads();
            value = parts[threadIdx.x % (THREADS / WARP)];
#pragma unroll
            for (int distance = THREADS / WARP / 2; distance > 0; distance /= 2)
                value = merge(value, swap_across(value, distance));
            __syncthreads();
        }
        return value;
    }

    template <typename Number> static __device__ Number sum(Number value)
    {
        return reduce(value, [](Number a, Number b) { return a + b; });
    }

    /* The sum over this thread and those before it. */
    static __device__ int32_t sum_through(int32_t count)
    {
        const int WIDTH = THREADS < WARP ? THREADS : WARP;
        int32_t through = lanes_sum_through<WIDTH>(count, mask());
        if constexpr (THREADS > WARP) {
            __shared__ int32_t warps[THREADS / WARP];
            if (threadIdx.x % WARP == WARP - 1)
                warps[threadIdx.x / WARP] = through;
            __syncthreads();
            through += warp_sum(threadIdx.x % WARP < threadIdx.x / WARP ? warps[threadIdx.x % WARP] : 0);
        }
        return through;
    }

    /* Takes `count` places from a counter for each thread, side by side. Returns the thread's first. */
    static __device__ int64_t take_places(int64_t *counter, int32_t count, span *all)
    {
        int32_t through = sum_through(count);
        span taken = {0, 0};
        if (lane() == THREADS - 1)
            taken.end = (taken.begin = atomic_add_64(counter, through)) + through;
        *all = reduce(taken, [](span a, span b) { return span{a.begin | b.begin, a.end | b.end}; });
        return all->begin + through - count;
    }
};

struct edge_end {
    int32_t target;
    int64_t weight;
};

/* In one load where it can, as each may cross the bus. */
static inline __device__ edge_end edge_load(const graph_level &level, int64_t at)
{
    if (level.words != NARROW)
        return {__ldcs(level.edges + at * level.words), edge_weight(level.edges, level.words, at)};
    int2 both = __ldcs((const int2 *)level.edges + at);
    return {both.x, both.y};
}

/* Open addressing, at most half full, and all zero when not in use. Sum is uint32_t or its 64-bit kind. */
template <typename Sum> struct tallies {
    Sum *weights;
    int32_t *keys; /* a group plus 1 */
    uint32_t slots;

    static const int SLOT_WORDS = 1 + sizeof(Sum) / 4;

    __device__ tallies(int32_t *memory, int64_t room, uint32_t used)
        : weights((Sum *)memory), keys(memory + room * (SLOT_WORDS - 1)), slots(used)
    {
    }

    __device__ void add(int32_t group, Sum weight) const
    {
        for (uint32_t slot = __umulhi(group * 0x9e3779b1U, slots);; slot = slot + 1 == slots ? 0 : slot + 1) {
            int32_t key = atomicCAS(keys + slot, 0, group + 1);
            if (key == 0 || key == group + 1) {
                atomicAdd(weights + slot, weight);
                return;
            }
        }
    }

    /* Adds `edge_at` every `stride`th number from `at` on. Returns the weight of those to the group `home`,
     * which stay out of the table. Unless `within` is NULL, only edges to its part `part` count. */
    template <typename Place>
    __device__ Sum add_edges(const graph_level &level, int32_t at, int32_t end, int stride, Place edge_at,
                             const int32_t *groups, int32_t home, const int32_t *within, int32_t part) const
    {
        Sum at_home = 0;
        for (; at < end; at += IN_FLIGHT * stride) {
            int32_t found[IN_FLIGHT];
            Sum weight[IN_FLIGHT];
#pragma unroll
            for (int step = 0; step < IN_FLIGHT; step++) {
                bool there = at + step * stride < end;
                int64_t edge = there ? edge_at(at + step * stride) : 0;
                edge_end far = there ? edge_load(level, edge) : edge_end{-1, 0};
                found[step] = far.target;
                weight[step] = (Sum)far.weight;
            }
#pragma unroll
            for (int step = 0; step < IN_FLIGHT; step++)
                if (within && found[step] >= 0 && __ldg(within + found[step]) != part)
                    found[step] = -1;
#pragma unroll
            for (int step = 0; step < IN_FLIGHT; step++)
                found[step] = found[step] >= 0 ? __ldg(groups + found[step]) : -1;
#pragma unroll
            for (int step = 0; step < IN_FLIGHT; step++)
                if (found[step] == home)
                    at_home += weight[step];
                else if (found[step] >= 0)
                    add(found[step], weight[step]);
        }
        return at_home;
    }

    /* One of `parts` runs of the slots, to count or to drain. */
    __device__ tallies share(int part, int parts) const
    {
        tallies own = *this;
        uint32_t first = (uint32_t)((uint64_t)slots * part / parts);
        own.weights += first;
        own.keys += first;
        own.slots = (uint32_t)((uint64_t)slots * (part + 1) / parts) - first;
        return own;
    }

    /* The filled slots among the thread's share. */
    template <int THREADS> __device__ int32_t count() const
    {
        int32_t filled = 0;
        for (uint32_t slot = thread_group<THREADS>::lane(); slot < slots; slot += THREADS)
            filled += ((volatile int32_t *)keys)[slot] != 0;
        return filled;
    }

    /* Calls `visit(group, weight)` for the thread's share of the slots, and empties them. */
    template <int THREADS, typename Visit> __device__ void drain(Visit visit) const
    {
        for (uint32_t slot = thread_group<THREADS>::lane(); slot < slots; slot += THREADS) {
            int32_t key = ((volatile int32_t *)keys)[slot];
            if (key) {
                Sum weight = ((volatile Sum *)weights)[slot];
                keys[slot] = 0;
                weights[slot] = 0;
                visit(key - 1, weight);
            }
        }
    }
};
