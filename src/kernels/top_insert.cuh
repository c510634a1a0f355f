/* A warp keeps a sorted list (top_list.h) of any length. */
#pragma once

#include "runtime/launch.cuh"

static inline __device__ int32_t count_greater(const uint64_t *falling, int32_t count, uint64_t key)
{
    int32_t greater = 0;
    for (int32_t step = 1 << (31 - __clz(count)); step > 0; step /= 2)
        greater += greater + step <= count && falling[greater + step - 1] > key ? step : 0;
    return greater;
}

/* Offers each lane's key, unless that is 0. Each key, old or new, goes to the place that counts the greater
 * ones. `sorted` is the warp's scratch for WARP keys. */
static inline __device__ void insert_keys(uint64_t *list, int32_t count, uint64_t key, uint64_t *sorted)
{
    unsigned offering = __ballot_sync(ALL_LANES, key != 0);
    if (!offering)
        return;
    int among_new = 0;
    for (unsigned others = offering; others; others &= others - 1)
        among_new += __shfl_sync(ALL_LANES, key, __ffs((int)others) - 1) > key;
    int32_t place = key ? among_new + count_greater(list, count, key) : count;
    if (key)
        sorted[among_new] = key;
    __syncwarp();
    for (int32_t first = (count - 1) / WARP * WARP; first >= 0; first -= WARP) {
        int32_t at = first + threadIdx.x % WARP;
        uint64_t old = at < count ? list[at] : UINT64_MAX;
        int32_t shift = count_greater(sorted, __popc(offering), old);
        if (!__any_sync(ALL_LANES, shift > 0))
            break;
        __syncwarp();
        if (shift > 0 && at + shift < count)
            list[at + shift] = old;
    }
    __syncwarp();
    if (place < count)
        list[place] = key;
    __syncwarp();
}
