#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "runtime/launch.cuh"

extern "C" {
#include "runtime/primitives.h"
}

/* CUB is called twice: without scratch it only says how much it needs. A plan cannot ask it, and counts
 * `bound`. */
template <typename Call>
static sparsum_status with_scratch(sparsum_context *context, int64_t bound, const char *action, Call run)
{
    arena memory = arena_in(context, ON_GPU);
    size_t bytes = (size_t)bound;
    GPU_STEP(context, run(nullptr, bytes), action);
    char *scratch = take<char>(&memory, (int64_t)bytes);
    GPU_STEP(context, run(scratch, bytes), action);
    arena_release(&memory);
    return context_status(context);
}

sparsum_status gpu_sort(sparsum_context *context, const sort_pairs *pairs)
{
    return with_scratch(context, 9LL * pairs->count + (1 << 20), "sorting",
                        [=](void *scratch, size_t &bytes) {
                            return cub::DeviceRadixSort::SortPairs(
                                scratch, bytes, (const uint32_t *)pairs->keys, (uint32_t *)pairs->sorted_keys,
                                (const uint32_t *)pairs->values, (uint32_t *)pairs->sorted_values,
                                pairs->count, 0, bits_for(pairs->key_limit), context->gpu->stream);
                        });
}

sparsum_status gpu_sort_wide(sparsum_context *context, wide_pairs *pairs)
{
    cub::DoubleBuffer<uint64_t> keys(pairs->keys[0], pairs->keys[1]);
    cub::DoubleBuffer<uint32_t> values(pairs->values[0], pairs->values[1]);
    with_scratch(context, pairs->count + (1 << 20), "sorting", [&](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, values, pairs->count, 0, pairs->key_bits,
                                               context->gpu->stream);
    });
    *pairs = {pairs->count,
              pairs->key_bits,
              {keys.Current(), keys.Alternate()},
              {values.Current(), values.Alternate()}};
    return context_status(context);
}

sparsum_status gpu_scan(sparsum_context *context, int32_t *numbers, int32_t count)
{
    return with_scratch(context, scan_bytes(count), "scanning", [=](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, numbers, numbers, count, context->gpu->stream);
    });
}

sparsum_status gpu_scan_in(sparsum_context *context, int32_t *numbers, int32_t count, void *scratch,
                           size_t scratch_bytes)
{
    return GPU_STEP(
        context,
        cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, numbers, numbers, count, context->gpu->stream),
        "scanning");
}
