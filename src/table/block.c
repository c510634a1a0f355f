#include "table/block.h"

#include "base/memory.h"
#include "base/portable.h"
#include "table/grouping.h"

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
    sparsum_status status = memory_reserve(&blocks->offsets, (int64_t)rows + 1, sizeof(int32_t), error);
    if (status != SPARSUM_OK)
        return status;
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

sparsum_status block_of_all(arena *memory, const csr *matrix, block *whole, sparsum_error *error)
{
    arena scratch = arena_in(memory->context, ON_HOST);
    arena *narrow = memory->space == ON_HOST ? memory : &scratch;
    int32_t *offsets = arena_take(narrow, (int64_t)matrix->rows + 1, sizeof *offsets, error);
    *whole = (block){0,
                     matrix->rows,
                     0,
                     matrix->columns,
                     (int32_t)matrix->entries,
                     offsets,
                     matrix->indices,
                     matrix->values};
    for (int64_t row = 0; offsets && row <= matrix->rows; row++)
        offsets[row] = (int32_t)matrix->offsets[row];
    if (offsets)
        *whole = block_mirror(memory, whole, error);
    sparsum_status status = offsets ? memory->status : narrow->status;
    arena_release(&scratch);
    return status;
}

block block_mirror(arena *memory, const block *on_host, sparsum_error *error)
{
    block copy = *on_host;
    copy.offsets = arena_mirror(memory, copy.offsets, (int64_t)copy.rows + 1, sizeof(int32_t), error);
    copy.indices = arena_mirror(memory, copy.indices, copy.entries, sizeof(int32_t), error);
    if (copy.values)
        copy.values = arena_mirror(memory, copy.values, copy.entries, sizeof(float), error);
    return copy;
}

static void scatter_part(const block *source, const grouping *plan, int part, int32_t *indices, float *values)
{
    int32_t at = (int32_t)grouping_first_item(plan, part);
    int32_t end = (int32_t)grouping_first_item(plan, part + 1);
    int64_t *cursors = grouping_cursors(plan, part);
    for (int32_t row = lower_bound(source->offsets, 0, source->rows, (int64_t)at + 1) - 1; at < end; row++)
        for (int32_t row_end = (int32_t)smaller(source->offsets[row + 1], end); at < row_end; at++) {
            int64_t to = cursors[source->indices[at]]++;
            indices[to] = row;
            if (values)
                values[to] = source->values[at];
        }
}

sparsum_status block_transpose(arena *memory, const block *source, block *transposed, sparsum_error *error)
{
    int32_t *offsets = arena_take(memory, (int64_t)source->columns + 1, sizeof *offsets, error);
    int32_t *indices = arena_take(memory, source->entries, sizeof *indices, error);
    float *values = source->values ? arena_take(memory, source->entries, sizeof *values, error) : NULL;
    if (memory->status != SPARSUM_OK)
        return memory->status;
    *transposed = (block){source->first_column, source->columns, source->first_row, source->rows,
                          source->entries,      offsets,         indices,           values};
    grouping plan;
    sparsum_status status =
        grouping_plan(memory->context, source->indices, source->entries, source->columns, &plan, error);
    if (status == SPARSUM_OK) {
        for (int64_t column = 0; column <= source->columns; column++)
            offsets[column] = (int32_t)plan.offsets[column];
#pragma omp parallel for num_threads(plan.parts)
        for (int part = 0; part < plan.parts; part++)
            scatter_part(source, &plan, part, indices, values);
    }
    grouping_release(&plan);
    return status;
}
