/* A method's working memory, on the host or the GPU: counted against the context's limit, and freed
 * all at once. After one failure every later call returns NULL, so take several arrays and then look
 * at `status` once. */
#ifndef SPARSUM_RUNTIME_ARENA_H
#define SPARSUM_RUNTIME_ARENA_H

#include "runtime/context.h"

typedef struct arena {
    sparsum_context *context;
    memory_space space;
    sparsum_status status;
    struct arena_piece *pieces;
    int32_t count;
    bool pinned;
} arena;

static inline arena arena_in(sparsum_context *context, memory_space space)
{
    arena empty = {context, space, SPARSUM_OK, NULL, 0, false};
    return empty;
}

/* Host memory that the context's GPU can read, write and copy from by itself. */
static inline arena arena_pinned(sparsum_context *context)
{
    arena empty = arena_in(context, ON_HOST);
    empty.pinned = true;
    return empty;
}

/* Host memory comes zeroed; GPU memory does not. */
void *arena_take(arena *pool, int64_t count, size_t size, sparsum_error *error);

/* A host array where the arena's device can read it: a copy on the GPU, or the array itself. The
 * copy may be a table's own (device_cache.h), so it must not be written to. */
const void *arena_mirror(arena *pool, const void *array, int64_t count, size_t size, sparsum_error *error);

/* Frees everything. The arena can be used again. */
void arena_release(arena *pool);

#endif
