/* The sparse part of one query's sums, gathered in shared memory by a block of threads. */
#pragma once

#include "neighbors/cuda/index_cuda.cuh"

/* Sums are integers, so the order of the atomic additions changes nothing. Without a unit they are 64-bit
 * fixed point, in two words, as shared memory adds only 32 bits natively. */
static const float FIXED_ONE = 0x1p60F;

template <bool EXACT> struct sum_planes {
    int32_t *high;
    uint32_t *low;     /* unless EXACT */
    int32_t *overlaps; /* or NULL */

    static __host__ __device__ int32_t count(const scoring &rule)
    {
        return 1 + !EXACT + (rule.min_overlap > 1);
    }

    __device__ sum_planes(const scoring &rule, int32_t *memory, int32_t slots)
        : high(memory), low((uint32_t *)memory + slots),
          overlaps(rule.min_overlap > 1 ? memory + (EXACT ? 1 : 2) * slots : nullptr)
    {
    }

    /* `factor` is the query's value, as factor_of gives it. */
    static __device__ int32_t factor_of(float value)
    {
        return EXACT ? (int32_t)value : __float_as_int(value * FIXED_ONE);
    }

    __device__ void add(int32_t slot, int32_t factor, int32_t word, float value) const
    {
        if (EXACT) {
            atomicAdd(high + slot, factor * packed_value(word));
        } else {
            int64_t product = __float2ll_rn(__int_as_float(factor) * value);
            uint32_t before = atomicAdd(low + slot, (uint32_t)product);
            atomicAdd(high + slot, (int32_t)((product + before) >> 32));
        }
        if (overlaps)
            atomicAdd(overlaps + slot, 1);
    }

    /* As a shortlist notes it. */
    static __device__ int32_t join(int32_t high_word, uint32_t low_word)
    {
        int64_t fixed = (int64_t)((uint64_t)(uint32_t)high_word << 32 | low_word);
        return EXACT ? high_word : __float_as_int((float)fixed * (1 / FIXED_ONE));
    }
};

template <int THREADS> struct scatter_memory {
    int32_t quad_ends[THREADS];
    int32_t begins[THREADS], ends[THREADS], factors[THREADS];
    int32_t warp_totals[THREADS / WARP];
};

template <int THREADS> static __device__ int32_t sum_up_to_thread(int32_t own, int32_t *warp_totals)
{
    int lane = threadIdx.x % WARP;
    own = lanes_sum_through(own);
    if (THREADS == WARP)
        return own;
    if (lane == WARP - 1)
        warp_totals[threadIdx.x / WARP] = own;
    __syncthreads();
    return own + warp_sum(lane < (int)threadIdx.x / WARP ? warp_totals[lane] : 0);
}

/* Adds the products of a query's entries with the postings that `range(rank)` gives for each, at
 * `slot_of(position)`. Lists differ in length by orders of magnitude, so they are cut into aligned quads of
 * postings, which go to all threads in turn. Starts and ends with a barrier, in effect. */
template <int THREADS, bool EXACT, typename Range, typename Slot>
static __device__ void scatter(const gpu_index &index, int32_t query, scatter_memory<THREADS> &shared,
                               const sum_planes<EXACT> &sums, Range range, Slot slot_of)
{
    int32_t end = index.queries.offsets[query + 1];
    for (int32_t first = index.queries.offsets[query]; first < end; first += THREADS) {
        int32_t entry = first + threadIdx.x;
        int2 own = {0, 0};
        if (entry < end) {
            shared.factors[threadIdx.x] = sums.factor_of(index.queries.values[entry]);
            own = range(index.queries.indices[entry]);
        }
        int32_t quads = own.y > own.x ? (own.y + 3) / 4 - own.x / 4 : 0;
        shared.begins[threadIdx.x] = own.x;
        shared.ends[threadIdx.x] = own.y;
        shared.quad_ends[threadIdx.x] = sum_up_to_thread<THREADS>(quads, shared.warp_totals);
        __syncthreads();
        int32_t total = shared.quad_ends[THREADS - 1];
        int32_t lists = min(end - first, THREADS);
        for (int32_t quad = threadIdx.x, list = 0; quad < total; quad += THREADS) {
            if (shared.quad_ends[list] <= quad)
                list = lower_bound(shared.quad_ends, list + 1, lists - 1, quad + 1);
            int32_t list_begin = shared.begins[list];
            int32_t list_end = shared.ends[list];
            int32_t factor = shared.factors[list];
            int32_t at = (list_end + 3) / 4 - (shared.quad_ends[list] - quad);
            alignas(16) int32_t words[4];
            alignas(16) float values[4] = {};
            if (4 * at + 4 <= index.postings.entries) {
                *(int4 *)words = __ldg((const int4 *)index.postings.indices + at);
                if (!EXACT)
                    *(float4 *)values = __ldg((const float4 *)index.postings.values + at);
            } else {
#pragma unroll
                for (int part = 0; part < 4; part++) {
                    words[part] = index.postings.indices[min(4 * at + part, list_end - 1)];
                    values[part] = index.postings.values[min(4 * at + part, list_end - 1)];
                }
            }
#pragma unroll
            for (int part = 0; part < 4; part++)
                if (4 * at + part >= list_begin && 4 * at + part < list_end)
                    sums.add(slot_of(EXACT ? packed_position(words[part]) : words[part]), factor, words[part],
                             values[part]);
        }
        __syncthreads();
    }
}
