#include "table/cuda/early_copy.h"

#include "runtime/arena.h"
#include "runtime/limits.h"

void early_copy_make(sparsum_context *context, const csr *matrix, early_copy *copy)
{
    if (context->space != ON_GPU || context->cache || context->helper_count > 0 ||
        matrix->entries < runtime_limits().large_step)
        return;
    copy->cache = device_cache_new(context->error);
    device_cache_use(context, copy->cache);
    const void *arrays[] = {matrix->indices, matrix->values};
    size_t bytes = 4 * (size_t)matrix->entries;
    for (int at = 0; at < COUNT_OF(arrays) && context_ok(context); at++) {
        device_cache_add(context, copy->cache, arrays[at], bytes, NULL);
        copy->bytes += device_cache_find(context, arrays[at], bytes) ? (double)bytes : 0;
    }
    plan_bytes(context, ON_GPU, copy->bytes);
}

void early_copy_release(sparsum_context *context, const early_copy *copy)
{
    device_cache_drop(context, copy->cache);
    context->held[ON_GPU] -= copy->bytes;
}
