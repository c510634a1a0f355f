#include "table/sharing.h"

#include "base/memory.h"

/* A row counts as an entry, so that empty ones are spread too. */
static void cut_evenly(const int64_t *offsets, int32_t rows, int32_t ranks, rank_bounds *bounds)
{
    bool enough = rows >= ranks;
    bounds->at[0] = 0;
    for (int64_t rank = 1, row = 0; rank < ranks; rank++) {
        int64_t wanted = (offsets[rows] + rows) * rank / ranks;
        row += enough;
        while (row < rows - (enough ? ranks - rank : 0) && offsets[row] + row < wanted)
            row++;
        bounds->at[rank] = row;
    }
    bounds->at[ranks] = rows;
}

sparsum_status cut_by_all_entries(sparsum_context *context, const int64_t *offsets, int32_t rows,
                                  rank_bounds *bounds)
{
    int64_t *all = memory_copy(offsets, ((size_t)rows + 1) * sizeof *all, context->error);
    if (comm_allreduce(context, ON_HOST, all, rows + 1LL, SUM_INT64) == SPARSUM_OK)
        cut_evenly(all, rows, context->ranks, bounds);
    memory_free(all);
    return context_status(context);
}

sparsum_status csr_bounds(sparsum_context *context, const csr *matrix, int32_t ranks, rank_bounds *bounds)
{
    if (matrix->others.exist)
        return cut_by_all_entries(context, matrix->offsets, matrix->rows, bounds);
    cut_evenly(matrix->offsets, matrix->rows, ranks, bounds);
    return SPARSUM_OK;
}

sparsum_status share_rows(sparsum_context *context, const csr *matrix, row_share *share)
{
    *share = (row_share){.bounds = {{0, matrix->rows}}, .all_rows = matrix->rows, .own = *matrix};
    share->own.offsets = context->ranks == 1 ? memory_share(matrix->offsets) : NULL;
    if (context->planning)
        share->own.entries = smaller(matrix->entries / context->ranks + larger(matrix->rows, matrix->columns),
                                     matrix->entries);
    if (context->ranks == 1 || !context_ok(context))
        return context_status(context);
    if (matrix->rows < context->ranks)
        return fail(context->error, SPARSUM_BAD_DATA,
                    "%d ranks or GPUs need a row each, and the table has %d; run it on fewer ranks",
                    context->ranks, matrix->rows);
    if (csr_bounds(context, matrix, context->ranks, &share->bounds) != SPARSUM_OK)
        return context_status(context);
    share->first = (int32_t)share->bounds.at[context->rank];
    int32_t rows = (int32_t)share->bounds.at[context->rank + 1] - share->first;
    const int64_t *offsets = matrix->offsets + share->first;
    share->own = (csr){.rows = rows,
                       .columns = matrix->columns,
                       .entries = offsets[rows] - offsets[0],
                       .offsets = memory_new(rows + 1LL, sizeof *offsets, context->error),
                       .indices = matrix->indices + offsets[0],
                       .values = matrix->values + offsets[0]};
    for (int64_t row = 0; share->own.offsets && row <= rows; row++)
        share->own.offsets[row] = offsets[row] - offsets[0];
    return context_status(context);
}

void share_release(row_share *share)
{
    memory_free(share->own.offsets);
    share->own.offsets = NULL;
}
