#include "runtime/arena.h"

#include "base/error.h"
#include "base/memory.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"

struct arena_piece {
    void *memory;
    uint64_t bytes;
};

static sparsum_status allocate(arena *pool, struct arena_piece *piece, sparsum_error *error)
{
    sparsum_context *context = pool->context;
    uint64_t total = context->held[pool->space] + piece->bytes;
    if (context->memory_limit && pool->space == context->space && total > context->memory_limit)
        return fail(error, SPARSUM_NO_MEMORY,
                    "the job needs at least %s, and %s are available under --memory-limit",
                    phrase_bytes((double)total).text, phrase_bytes((double)context->memory_limit).text);
    if (pool->space == ON_GPU)
        return gpu_allocate(context, piece->bytes, &piece->memory, error);
    if (pool->pinned)
        return gpu_allocate_pinned(context, piece->bytes, &piece->memory, error);
    piece->memory = memory_new(1, piece->bytes, error);
    return piece->memory ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

void *arena_take(arena *pool, int64_t count, size_t size, sparsum_error *error)
{
    struct arena_piece piece = {NULL, (uint64_t)count * size};
    if (pool->status == SPARSUM_OK)
        pool->status = memory_reserve(&pool->pieces, pool->count + 1, sizeof piece, error);
    if (pool->status == SPARSUM_OK)
        pool->status = allocate(pool, &piece, error);
    if (pool->status != SPARSUM_OK)
        return NULL;
    pool->pieces[pool->count++] = piece;
    sparsum_context *context = pool->context;
    context->held[pool->space] += piece.bytes;
    if (context->held[ON_GPU] > context->usage.peak_device_bytes)
        context->usage.peak_device_bytes = context->held[ON_GPU];
    return piece.memory;
}

const void *arena_mirror(arena *pool, const void *array, int64_t count, size_t size, sparsum_error *error)
{
    if (pool->space == ON_HOST)
        return array;
    const void *kept = NULL;
    if (pool->status == SPARSUM_OK)
        pool->status = device_cache_find(pool->context, array, (size_t)count * size, &kept, error);
    if (kept)
        return kept;
    void *copy = arena_take(pool, count, size, error);
    if (copy)
        pool->status = gpu_upload(pool->context, copy, array, (size_t)count * size, error);
    return pool->status == SPARSUM_OK ? copy : NULL;
}

void arena_release(arena *pool)
{
    for (int32_t index = 0; index < pool->count; index++) {
        if (pool->space == ON_GPU)
            gpu_free(pool->context, pool->pieces[index].memory);
        else if (pool->pinned)
            gpu_free_pinned(pool->context, pool->pieces[index].memory);
        else
            memory_free(pool->pieces[index].memory);
        pool->context->held[pool->space] -= pool->pieces[index].bytes;
    }
    memory_free(pool->pieces);
    *pool = (arena){.context = pool->context, .space = pool->space, .pinned = pool->pinned};
}
