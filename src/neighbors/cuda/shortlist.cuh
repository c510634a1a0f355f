/* The best candidates of one query, kept by a block of threads.
 *
 * Candidates that pass the screen are only noted, as a position and a sum. When the buffer is full, all
 * threads turn the notes into keys at once, sort them, keep the best and tighten the screen. The order of
 * arrival therefore changes nothing. */
#pragma once

#include "neighbors/cuda/index_cuda.cuh"

/* Each thread has a copy. A sum is noted as 32 bits: an integer if EXACT, else a float. */
template <bool EXACT> struct shortlist {
    uint64_t *buffer;
    int32_t *count;   /* shared; may run past the capacity */
    int32_t capacity; /* a power of two above `room` */
    int32_t room, query;
    int32_t kept;
    screen line;

    static __device__ float as_float(int32_t sum)
    {
        return EXACT ? (float)sum : __int_as_float(sum);
    }

    __device__ bool passes(int32_t sum, float size) const
    {
        return screen_passes(line, EXACT, as_float(sum), size);
    }

    /* False if the buffer is full: settle, and try again. */
    __device__ bool note(int32_t position, int32_t sum)
    {
        int32_t at = atomicAdd(count, 1);
        if (at < capacity)
            buffer[at] = (uint64_t)position << 32 | (uint32_t)sum;
        return at < capacity;
    }

    /* Batcher's bitonic sort, the greatest first. A warp owns runs of 64 keys, so short steps need no
     * barrier of the block. */
    __device__ void sort(int32_t size)
    {
        for (int32_t run = 2; run <= size; run *= 2)
            for (int32_t gap = run / 2; gap > 0; gap /= 2) {
                for (int32_t pair = threadIdx.x; pair < size / 2; pair += blockDim.x) {
                    int32_t low = 2 * pair - (pair & (gap - 1));
                    uint64_t a = buffer[low];
                    uint64_t b = buffer[low + gap];
                    if ((a < b) == !(low & run)) {
                        buffer[low] = b;
                        buffer[low + gap] = a;
                    }
                }
                if (gap > WARP || (gap == 1 && (run > WARP || run == size)))
                    __syncthreads();
                else
                    __syncwarp();
            }
    }

    /* Called by all threads, after a barrier. */
    __device__ void settle(const gpu_index &index)
    {
        int32_t filled = min(*count, capacity);
        int32_t size = filled > 2 ? 1 << (32 - __clz(filled - 1)) : 2;
        double norm = index.norms[query];
        for (int32_t at = kept + threadIdx.x; at < size; at += blockDim.x) {
            int32_t position = at < filled ? (int32_t)(buffer[at] >> 32) : query;
            uint64_t key = 0;
            if (position != query) {
                int32_t sum = (int32_t)buffer[at];
                key = scoring_key(&index.rule, EXACT ? (double)sum : (double)as_float(sum), norm,
                                  index.norms[position], index.order[position]);
            }
            buffer[at] = key;
        }
        __syncthreads();
        sort(size);
        kept = min(filled, room);
        if (kept == room)
            line = screen_for(&index.rule, norm, buffer[room - 1]);
        if (threadIdx.x == 0)
            *count = kept;
        __syncthreads();
    }

    /* Runs `look` in every thread until none is held up by a full buffer. It returns whether it is done. */
    template <typename Look> __device__ void gather(const gpu_index &index, Look look)
    {
        while (__syncthreads_or(!look()))
            settle(index);
    }

    __device__ void finish(const gpu_index &index, uint64_t *list)
    {
        settle(index);
        for (int32_t at = threadIdx.x; at < room; at += blockDim.x)
            list[at] = at < kept ? buffer[at] : 0;
    }
};
