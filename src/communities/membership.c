#include "communities/membership.h"

#include "base/memory.h"
#include "base/top_list.h"

enum { THREAD_VERTICES = 1 << 16 };

/* Puts the vertices in the table's order, and numbers the groups by their first vertices in that. */
static void restore_order(const membership *found, int32_t *numbers, int32_t *sizes, int32_t groups)
{
    int32_t *searched =
        memory_new(found->vertices + 2LL * groups, sizeof *searched, found->memory.context->error);
    if (!searched)
        return;
    int32_t *searched_sizes = searched + found->vertices;
    int32_t *renamed = searched_sizes + groups; /* a group plus 1 */
    memcpy(searched_sizes, sizes, (size_t)groups * sizeof *sizes);
    PARALLEL_FOR(context_threads(found->memory.context, found->vertices, THREAD_VERTICES))
    for (int32_t vertex = 0; vertex < found->vertices; vertex++)
        searched[vertex] = numbers[found->places[vertex]];
    for (int32_t vertex = 0, met = 0; vertex < found->vertices; vertex++) {
        int32_t group = searched[vertex];
        if (!renamed[group]) {
            sizes[met] = searched_sizes[group];
            renamed[group] = ++met;
        }
        numbers[vertex] = renamed[group] - 1;
    }
    memory_free(searched);
}

void rank_by_size(const sparsum_context *context, int32_t *sizes, int32_t groups)
{
    int32_t largest = 0;
    for (int32_t group = 0; group < groups; group++)
        largest = (int32_t)larger(largest, sizes[group]);
    int32_t *next_of_size = memory_new((int64_t)largest + 1, sizeof *next_of_size, context->error);
    if (!next_of_size)
        return;
    for (int32_t group = 0; group < groups; group++)
        next_of_size[sizes[group] - 1]++;
    for (int32_t size = largest - 1; size > 0; size--)
        next_of_size[size - 1] += next_of_size[size];
    for (int32_t group = 0; group < groups; group++)
        sizes[group] = next_of_size[sizes[group]]++;
    memory_free(next_of_size);
}

void membership_add(membership *found, int32_t *numbers, int32_t *sizes, int32_t groups,
                    sparsum_partition *partition)
{
    sparsum_context *context = found->memory.context;
    if (found->places)
        restore_order(found, numbers, sizes, groups);
    uint64_t largest[SPARSUM_LARGEST_COMMUNITIES] = {0};
    for (int32_t group = 0; partition && group < groups; group++)
        top_offer(largest, COUNT_OF(largest), (uint64_t)sizes[group]);
    top_sort(largest, COUNT_OF(largest));
    for (int at = 0; partition && at < COUNT_OF(largest); at++)
        partition->largest[at] = (int32_t)largest[at];
    rank_by_size(context, sizes, groups);
    if (!context_ok(context))
        return;
    PARALLEL_FOR(context_threads(context, found->vertices, THREAD_VERTICES))
    for (int32_t vertex = 0; vertex < found->vertices; vertex++)
        numbers[vertex] = sizes[numbers[vertex]];
    if (partition)
        partition->communities = groups;
    found->columns[found->count++] = numbers;
}

void membership_release(membership *found)
{
    ids_free(found->ids);
    memory_free(found->places);
    arena_release(&found->memory);
    *found = (membership){.memory = found->memory};
}
