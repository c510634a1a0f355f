#include "table/block.h"

#include "base/memory.h"
#include "table/grouping.h"

enum { THREAD_ENTRIES = 1 << 16 };

block_iterator blocks_of(const sparsum_context *context, const csr *matrix, int64_t most_rows,
                         int64_t most_entries)
{
    return (block_iterator){.matrix = matrix,
                            .most_rows = (int32_t)larger(1, smaller(most_rows, matrix->rows)),
                            .most_entries = (int32_t)smaller(most_entries, context->block_entries)};
}

sparsum_status blocks_next(block_iterator *blocks, block *next, sparsum_error *error)
{
    const csr *matrix = blocks->matrix;
    const int64_t *offsets = matrix->offsets + blocks->next_row;
    int32_t limit = (int32_t)smaller(blocks->most_rows, matrix->rows - blocks->next_row);
    int32_t rows = limit > 0;
    while (rows < limit && offsets[rows + 1] - offsets[0] <= blocks->most_entries)
        rows++;
    if (memory_reserve(&blocks->offsets, (int64_t)rows + 1, sizeof(int32_t), error) != SPARSUM_OK)
        return error->status;
    for (int64_t row = 0; row <= rows; row++)
        blocks->offsets[row] = (int32_t)(offsets[row] - offsets[0]);
    *next = (block){.first_row = blocks->next_row,
                    .rows = rows,
                    .columns = matrix->columns,
                    .entries = (int32_t)(offsets[rows] - offsets[0]),
                    .offsets = blocks->offsets,
                    .indices = matrix->indices + offsets[0],
                    .values = matrix->values ? matrix->values + offsets[0] : NULL};
    blocks->next_row += rows;
    return SPARSUM_OK;
}

void blocks_release(block_iterator *blocks)
{
    memory_free(blocks->offsets);
    blocks->offsets = NULL;
}

sparsum_status block_of_all(arena *memory, const csr *matrix, block *whole)
{
    arena scratch = arena_in(memory->context, ON_HOST);
    arena *narrow = memory->space == ON_HOST ? memory : &scratch;
    int32_t *offsets = arena_take(narrow, (int64_t)matrix->rows + 1, sizeof *offsets);
    *whole = (block){.rows = matrix->rows,
                     .columns = matrix->columns,
                     .entries = (int32_t)matrix->entries,
                     .offsets = offsets,
                     .indices = matrix->indices,
                     .values = matrix->values};
    int64_t count = offsets ? matrix->rows + 1LL : 0;
    PARALLEL_FOR(context_threads(memory->context, count, THREAD_ENTRIES))
    for (int64_t row = 0; row < count; row++)
        offsets[row] = (int32_t)matrix->offsets[row];
    if (offsets || memory->context->planning)
        *whole = block_mirror(memory, whole);
    arena_release(&scratch);
    return context_status(memory->context);
}

block block_slice(arena *host, const block *all, int32_t first, int64_t most_rows, int64_t most_entries)
{
    int32_t start = all->offsets[first];
    int32_t end = (int32_t)smaller(first + most_rows, all->rows);
    int32_t rows =
        (int32_t)larger(lower_bound(all->offsets, first, end + 1, start + most_entries + 1) - 1 - first, 1);
    int32_t *offsets = arena_take(host, rows + 1LL, sizeof *offsets);
    for (int32_t row = 0; offsets && row <= rows; row++)
        offsets[row] = all->offsets[first + row] - start;
    return (block){0,
                   rows,
                   0,
                   all->columns,
                   all->offsets[first + rows] - start,
                   offsets,
                   all->indices + start,
                   all->values + start};
}

block block_mirror(arena *memory, const block *on_host)
{
    block copy = *on_host;
    copy.offsets = arena_mirror(memory, copy.offsets, (int64_t)copy.rows + 1, sizeof(int32_t));
    copy.indices = arena_mirror(memory, copy.indices, copy.entries, sizeof(int32_t));
    if (copy.values)
        copy.values = arena_mirror(memory, copy.values, copy.entries, sizeof(float));
    return copy;
}

csr csr_mirror(arena *memory, const csr *on_host)
{
    csr copy = *on_host;
    copy.offsets = (int64_t *)arena_mirror(memory, copy.offsets, copy.rows + 1LL, sizeof(int64_t));
    copy.indices = (int32_t *)arena_mirror(memory, copy.indices, copy.entries, sizeof(int32_t));
    if (copy.values)
        copy.values = (float *)arena_mirror(memory, copy.values, copy.entries, sizeof(float));
    return copy;
}

const float *csr_dense(arena *host, const csr *matrix, sparsum_axis of)
{
    int64_t cells = (int64_t)matrix->rows * matrix->columns;
    if (of == SPARSUM_ROWS && matrix->entries == cells && context_ok(host->context))
        return matrix->values;
    float *vectors = arena_take(host, cells, sizeof *vectors);
    int64_t steps[2] = {of == SPARSUM_ROWS ? matrix->columns : 1, of == SPARSUM_ROWS ? 1 : matrix->rows};
    PARALLEL_FOR(context_threads(host->context, matrix->entries, THREAD_ENTRIES))
    for (int32_t row = 0; row < (vectors ? matrix->rows : 0); row++)
        for (int64_t at = matrix->offsets[row]; at < matrix->offsets[row + 1]; at++)
            vectors[row * steps[SPARSUM_ROWS] + matrix->indices[at] * steps[SPARSUM_COLUMNS]] =
                matrix->values[at];
    return vectors;
}

static void scatter_part(const csr *source, int32_t first_row, const grouping *plan, int part,
                         int32_t *indices, float *values)
{
    int64_t at = grouping_first_item(plan, part);
    int64_t end = grouping_first_item(plan, part + 1);
    int64_t *cursors = grouping_cursors(plan, part);
    int32_t row = csr_row_of(source, at);
    for (; at < end; row++)
        for (int64_t row_end = smaller(source->offsets[row + 1], end); at < row_end; at++) {
            int64_t to = cursors[source->indices[at]]++;
            indices[to] = first_row + row;
            if (values)
                values[to] = source->values[at];
        }
}

/* Fills the arrays of `to`, and gives it its offsets. */
static sparsum_status scatter(const sparsum_context *context, const csr *source, int32_t first_row, csr *to)
{
    grouping plan;
    if (grouping_plan(context, source->indices, source->entries, source->columns, &plan) == SPARSUM_OK) {
        to->offsets = memory_share(plan.offsets);
        PARALLEL_FOR(plan.parts)
        for (int part = 0; part < plan.parts; part++)
            scatter_part(source, first_row, &plan, part, to->indices, to->values);
    }
    grouping_release(&plan);
    return context_status(context);
}

sparsum_status csr_transpose(const sparsum_context *context, const csr *source, int32_t first_row,
                             csr *transposed)
{
    *transposed = (csr){.rows = source->columns,
                        .columns = first_row + source->rows,
                        .entries = source->entries,
                        .indices = memory_new(source->entries, sizeof(int32_t), context->error),
                        .values = memory_new(source->entries, sizeof(float), context->error)};
    return scatter(context, source, first_row, transposed);
}

sparsum_status block_transpose(arena *memory, const block *source, block *transposed)
{
    int32_t *offsets = arena_take(memory, (int64_t)source->columns + 1, sizeof *offsets);
    csr to = {.indices = arena_take(memory, source->entries, sizeof(int32_t)),
              .values = source->values ? arena_take(memory, source->entries, sizeof(float)) : NULL};
    if (!context_ok(memory->context))
        return context_status(memory->context);
    *transposed = (block){source->first_column, source->columns, source->first_row, source->rows,
                          source->entries,      offsets,         to.indices,        to.values};
    csr wide = {.rows = source->rows,
                .columns = source->columns,
                .entries = source->entries,
                .offsets = memory_new(source->rows + 1LL, sizeof(int64_t), memory->context->error),
                .indices = (int32_t *)source->indices,
                .values = (float *)source->values};
    for (int64_t row = 0; wide.offsets && row <= source->rows; row++)
        wide.offsets[row] = source->offsets[row];
    sparsum_status status = wide.offsets ? scatter(memory->context, &wide, 0, &to) : SPARSUM_NO_MEMORY;
    for (int64_t column = 0; to.offsets && column <= source->columns; column++)
        offsets[column] = (int32_t)to.offsets[column];
    memory_free(wide.offsets);
    memory_free(to.offsets);
    return status;
}
