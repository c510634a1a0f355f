#include "runtime/arena.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"

void plan_bytes(sparsum_context *context, memory_space space, double bytes)
{
    context->held[space] += bytes;
    context->peak[space] = fmax(context->peak[space], context->held[space]);
}

static void *allocate(arena *pool, size_t bytes)
{
    sparsum_context *context = pool->context;
    double total = context->held[pool->space] + (double)bytes;
    if (context->memory_limit && pool->space == context->space && total > (double)context->memory_limit)
        error_set(context->error, SPARSUM_NO_MEMORY, NULL, 0,
                  "the job needs at least %s, and %s are available under " OPT(memory_limit), phrase_bytes(total).text,
                      phrase_bytes((double)context->memory_limit).text);
    if (memory_reserve(&pool->arrays, pool->count + 1, sizeof(void *), context->error) != SPARSUM_OK)
        return NULL;
    return pool->space == ON_GPU ? gpu_allocate(context, bytes)
           : pool->pinned        ? gpu_allocate_pinned(context, bytes)
                                 : memory_new(1, bytes, context->error);
}

void *arena_take(arena *pool, int64_t count, size_t size)
{
    void *array = allocate(pool, (size_t)count * size);
    if (array)
        pool->arrays[pool->count++] = array;
    if (array || pool->context->planning) {
        pool->bytes += (double)count * (double)size;
        plan_bytes(pool->context, pool->space, (double)count * (double)size);
    }
    return array;
}

void *arena_take_zeros(arena *pool, int64_t count, size_t size)
{
    void *array = arena_take(pool, count, size);
    return pool->space == ON_GPU && gpu_clear(pool->context, array, (size_t)count * size) ? NULL : array;
}

const void *arena_mirror(arena *pool, const void *array, int64_t count, size_t size)
{
    if (pool->space == ON_HOST || (context_ok(pool->context) && gpu_holds(pool->context, array)))
        return array;
    const void *kept = device_cache_find(pool->context, array, (size_t)count * size);
    if (kept)
        return kept;
    void *copy = arena_take(pool, count, size);
    return gpu_upload(pool->context, copy, array, (size_t)count * size) == SPARSUM_OK ? copy : NULL;
}

void *arena_on_host(arena *host, const arena *device, const void *array, int64_t count, size_t size)
{
    if (device->space == ON_HOST)
        return (void *)array;
    void *copy = arena_take(host, count, size);
    return arena_fetch(device, copy, array, (size_t)count * size) == SPARSUM_OK ? copy : NULL;
}

void arena_release(arena *pool)
{
    for (int32_t index = 0; index < pool->count; index++)
        if (pool->space == ON_GPU)
            gpu_free(pool->context, pool->arrays[index]);
        else if (pool->pinned)
            gpu_free_pinned(pool->context, pool->arrays[index]);
        else
            memory_free(pool->arrays[index]);
    if (pool->context)
        pool->context->held[pool->space] -= pool->bytes;
    memory_free(pool->arrays);
    *pool = (arena){.context = pool->context, .space = pool->space, .pinned = pool->pinned};
}

sparsum_status arena_clear(const arena *pool, void *array, size_t bytes)
{
    if (pool->space == ON_HOST && context_ok(pool->context))
        memset(array, 0, bytes);
    return pool->space == ON_GPU ? gpu_clear(pool->context, array, bytes) : context_status(pool->context);
}

sparsum_status arena_fetch(const arena *pool, void *on_host, const void *from, size_t bytes)
{
    return pool->space == ON_GPU ? gpu_download(pool->context, on_host, from, bytes)
                                 : arena_put(pool, on_host, from, bytes);
}

sparsum_status arena_put(const arena *pool, void *to, const void *on_host, size_t bytes)
{
    if (pool->space == ON_HOST && context_ok(pool->context) && to != on_host)
        context_copy(pool->context, to, on_host, (int64_t)bytes);
    return pool->space == ON_GPU ? gpu_upload(pool->context, to, on_host, bytes)
                                 : context_status(pool->context);
}

sparsum_status arena_copy(const arena *pool, void *to, const void *from, size_t bytes)
{
    return pool->space == ON_GPU ? gpu_copy(pool->context, to, from, bytes)
                                 : arena_put(pool, to, from, bytes);
}
