#include "neighbors/lists.h"

#include "base/key_sort.h"
#include "base/memory.h"
#include "base/top_list.h"

enum { THREAD_LISTS = 1 << 10 };

void neighbor_lists_even(sparsum_context *context, int32_t count, int32_t k, neighbor_lists *lists)
{
    lists->memory = arena_in(context, ON_HOST);
    lists->slots = arena_take(&lists->memory, count, sizeof *lists->slots);
    lists->offsets = arena_take(&lists->memory, count + 1LL, sizeof *lists->offsets);
    lists->keys = arena_take(&lists->memory, (int64_t)count * k, sizeof *lists->keys);
    for (int32_t at = 0; lists->keys && at < count; at++) {
        lists->slots[at] = at;
        lists->offsets[at + 1] = (at + 1LL) * k;
    }
}

csr neighbor_lists_shape(const neighbor_lists *lists, int32_t count, int32_t vectors)
{
    csr shape = {.rows = count, .columns = vectors};
    for (int32_t query = 0, length; query < count; query++) {
        neighbor_list(lists, query, &length);
        shape.entries += length;
    }
    return shape;
}

/* Sorts each list by neighbour, in keys that have the neighbour above and the similarity below. */
sparsum_status neighbor_lists_fill(const sparsum_context *context, const neighbor_lists *lists, csr *copy)
{
    int32_t longest = 0;
    for (int32_t query = 0, length; query < copy->rows; query++) {
        neighbor_list(lists, query, &length);
        copy->offsets[query + 1] = copy->offsets[query] + length;
        longest = (int32_t)larger(longest, length);
    }
    int threads = context_threads(context, copy->rows, THREAD_LISTS);
    uint64_t *scratch = memory_new(2LL * threads * longest, sizeof *scratch, context->error);
    if (!scratch)
        return context_status(context);
    PARALLEL_FOR(threads, schedule(dynamic, 64))
    for (int32_t query = 0; query < copy->rows; query++) {
        uint64_t *own = scratch + 2LL * omp_get_thread_num() * longest;
        int32_t length;
        const uint64_t *keys = neighbor_list(lists, query, &length);
        for (int32_t at = 0; at < length; at++)
            own[at] = (uint64_t)top_index(keys[at]) << 32 | float_bits(top_score(keys[at]));
        own = sort_keys(own, own + longest, length, copy->columns);
        for (int32_t at = 0; at < length; at++) {
            copy->indices[copy->offsets[query] + at] = (int32_t)(own[at] >> 32);
            copy->values[copy->offsets[query] + at] = float_from_bits((uint32_t)own[at]);
        }
    }
    memory_free(scratch);
    return SPARSUM_OK;
}

sparsum_status neighbor_lists_copy(arena *memory, const neighbor_lists *lists, int32_t count, int32_t vectors,
                                   csr *copy)
{
    *copy = neighbor_lists_shape(lists, count, vectors);
    copy->offsets = arena_take(memory, (int64_t)count + 1, sizeof *copy->offsets);
    copy->indices = arena_take(memory, copy->entries, sizeof *copy->indices);
    copy->values = arena_take(memory, copy->entries, sizeof *copy->values);
    return context_ok(memory->context) ? neighbor_lists_fill(memory->context, lists, copy)
                                       : context_status(memory->context);
}
