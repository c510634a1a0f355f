#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "runtime/launch.cuh"

extern "C" {
#include "runtime/primitives.h"
}

/* CUB is called twice: without scratch it only says how much it needs. */
template <typename Call>
static sparsum_status with_scratch(sparsum_context *context, const char *action, sparsum_error *error,
                                   Call call)
{
    arena memory = arena_in(context, ON_GPU);
    size_t bytes = 0;
    sparsum_status status = gpu_check(call(nullptr, bytes), action, error);
    if (status == SPARSUM_OK) {
        char *scratch = take<char>(&memory, (int64_t)bytes, error);
        status = scratch ? gpu_check(call(scratch, bytes), action, error) : memory.status;
    }
    arena_release(&memory);
    return status;
}

sparsum_status gpu_sort(sparsum_context *context, const sort_pairs *pairs, sparsum_error *error)
{
    return with_scratch(context, "sorting", error, [=](void *scratch, size_t &bytes) {
        return cub::DeviceRadixSort::SortPairs(
            scratch, bytes, (const uint32_t *)pairs->keys, (uint32_t *)pairs->sorted_keys,
            (const uint32_t *)pairs->values, (uint32_t *)pairs->sorted_values, pairs->count, 0,
            bits_for(pairs->key_limit), context->gpu->stream);
    });
}

sparsum_status gpu_scan(sparsum_context *context, int32_t *numbers, int32_t count, sparsum_error *error)
{
    return with_scratch(context, "scanning", error, [=](void *scratch, size_t &bytes) {
        return cub::DeviceScan::ExclusiveSum(scratch, bytes, numbers, numbers, count, context->gpu->stream);
    });
}

sparsum_status gpu_scan_in(sparsum_context *context, int32_t *numbers, int32_t count, void *scratch,
                           size_t scratch_bytes, sparsum_error *error)
{
    return gpu_check(
        cub::DeviceScan::ExclusiveSum(scratch, scratch_bytes, numbers, numbers, count, context->gpu->stream),
        "scanning", error);
}
