/* The one way to get working memory, on the host, pinned or on the GPU. It is counted against the context's
 * limit, and freed all at once. After a failure every array is NULL, so take several and then look once.
 *
 * In a context that is `planning`, arenas only count. It has failed from the start, so nothing else happens
 * either, and the code that allocates for a job also gives its need (dist/placement.h). */
#pragma once

#include "runtime/context.h"

typedef struct arena {
    sparsum_context *context;
    memory_space space;
    bool pinned;
    int32_t count;
    void **arrays;
    double bytes;
} arena;

static inline arena arena_in(sparsum_context *context, memory_space space)
{
    arena empty = {context, space, false, 0, NULL, 0};
    return empty;
}

/* Host memory that the context's GPU can read, write and copy from by itself. */
static inline arena arena_pinned(sparsum_context *context)
{
    arena empty = {context, ON_HOST, true, 0, NULL, 0};
    return empty;
}

/* Host memory comes zeroed, and GPU memory only from the second. */
void *arena_take(arena *pool, int64_t count, size_t size);
void *arena_take_zeros(arena *pool, int64_t count, size_t size);

/* An array where the arena's device can read it: a copy on the GPU, or the array itself. The
 * copy may be a table's own (device_cache.h), so it must not be written to. */
const void *arena_mirror(arena *pool, const void *array, int64_t count, size_t size);

/* The other way: an array of the second arena's device on the host, as a copy in the first or as itself. */
void *arena_on_host(arena *host, const arena *device, const void *array, int64_t count, size_t size);

/* Frees everything. The arena can be used again. */
void arena_release(arena *pool);

/* For a plan: bytes that the job holds from here on, and whose arrays only the data will show. */
void plan_bytes(sparsum_context *context, memory_space space, double bytes);

/* For arrays on the arena's device. The first two may only start the work. */
sparsum_status arena_clear(const arena *pool, void *array, size_t bytes);
sparsum_status arena_copy(const arena *pool, void *to, const void *from, size_t bytes);
sparsum_status arena_fetch(const arena *pool, void *on_host, const void *from, size_t bytes);
sparsum_status arena_put(const arena *pool, void *to, const void *on_host, size_t bytes);
