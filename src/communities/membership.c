#include "communities/membership.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/text.h"
#include "runtime/result.h"

enum { BATCH_ROWS = 1 << 16, THREAD_VERTICES = 1 << 16 };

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

void membership_add(membership *found, int32_t *numbers, int32_t *sizes, int32_t groups,
                    sparsum_partition *partition)
{
    sparsum_context *context = found->memory.context;
    if (found->places)
        restore_order(found, numbers, sizes, groups);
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
    for (int32_t group = 0; group < groups; group++) {
        int32_t place = next_of_size[sizes[group]]++;
        if (partition && place < COUNT_OF(partition->largest))
            partition->largest[place] = sizes[group];
        sizes[group] = place;
    }
    memory_free(next_of_size);
    PARALLEL_FOR(context_threads(context, found->vertices, THREAD_VERTICES))
    for (int32_t vertex = 0; vertex < found->vertices; vertex++)
        numbers[vertex] = sizes[numbers[vertex]];
    if (partition)
        partition->communities = groups;
    found->columns[found->count++] = numbers;
}

typedef struct membership_rows {
    membership found;
    int32_t done;
    int32_t numbers[BATCH_ROWS];
    sparsum_text ids[BATCH_ROWS]; /* of a bipartite graph, whose two sides can have the same id */
    sparsum_id_buffer buffers[BATCH_ROWS];
    sparsum_text sides[BATCH_ROWS];
} membership_rows;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    membership_rows *job = state;
    const membership *found = &job->found;
    *rows = smaller(BATCH_ROWS, found->vertices - job->done);
    for (int32_t row = 0; row < *rows; row++) {
        int32_t vertex = job->numbers[row] = job->done + row;
        if (!found->ids) {
            bool column = vertex >= found->table->summary.rows;
            vertex -= column ? found->table->summary.rows : 0;
            job->ids[row] = sparsum_ids_get(found->table->ids[column], vertex, &job->buffers[row]);
            job->numbers[row] = column ? vertex : -1;
            job->sides[row] = text_of(column ? "column" : "row");
        }
    }
    sparsum_column *column = result->columns;
    (column++)->values = found->ids ? (const void *)job->numbers : job->ids;
    for (int32_t level = 0; level < found->count; level++) {
        (column++)->values = found->columns[level] + job->done;
        if (level == 0 && !found->ids)
            (column++)->values = job->sides;
    }
    job->done += (int32_t)*rows;
    result->fraction = (double)job->done / (double)larger(found->vertices, 1);
    return SPARSUM_OK;
}

static void release(void *state)
{
    membership *found = state; /* the first field of the rows */
    ids_free(found->ids);
    memory_free(found->places);
    arena_release(&found->memory);
}

void membership_finish(membership *found, sparsum_result **result)
{
    membership_rows *job = result_new(found->memory.context, next, release, sizeof *job, result);
    if (!job) {
        release(found);
        return;
    }
    job->found = *found;
    const sparsum_column columns[] = {{"id", found->ids ? SPARSUM_ID : SPARSUM_TEXT, found->ids, NULL, 1},
                                      {"community", SPARSUM_INT32, NULL, NULL, 1},
                                      {"side", SPARSUM_TEXT, NULL, NULL, 1}};
    result_add_columns(*result, columns, found->ids ? 2 : 3);
    (*result)->item_column = 0;
    (*result)->items = found->ids ? NULL : found->table->ids[SPARSUM_COLUMNS];
    (*result)->item_numbers = found->ids ? NULL : job->numbers;
    for (int32_t level = 1; level < found->count; level++) {
        char name[32];
        snprintf(name, sizeof name, "level_%d", level);
        result_add_columns(*result, &(sparsum_column){name, SPARSUM_INT32, NULL, NULL, 1}, 1);
    }
}
