#include "table/sharing.h"

#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "table/merge.h"

enum { THREAD_ENTRIES = 1 << 16 };

/* A row counts as an entry, so that empty ones are spread too. */
static void cut_evenly(const int64_t *offsets, int32_t rows, int32_t ranks, team_bounds *bounds)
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

static sparsum_status cut_by_all_entries(sparsum_context *context, const int64_t *offsets, int32_t rows,
                                         team_bounds *bounds, sparsum_error *error)
{
    int64_t *all = memory_new(rows + 1LL, sizeof *all, error);
    if (!all)
        return SPARSUM_NO_MEMORY;
    memcpy(all, offsets, ((size_t)rows + 1) * sizeof *all);
    sparsum_status status = team_merge(context, ON_HOST, all, rows + 1LL, SUM_INT64, error);
    if (status == SPARSUM_OK)
        cut_evenly(all, rows, context->ranks, bounds);
    memory_free(all);
    return status;
}

typedef struct dealing {
    sparsum_context *context;
    loose_rows *held;
    const team_bounds *bounds;
    int64_t first, rows; /* this rank's */
    int64_t *theirs;     /* for each rank, its rows + 1 offsets of those */
    int64_t *offsets;    /* the new ones */
} dealing;

static int64_t *offsets_on(const dealing *job, int32_t rank)
{
    return job->theirs + rank * (job->rows + 1);
}

static sparsum_status trade_offsets(const dealing *job, sparsum_error *error)
{
    sparsum_context *context = job->context;
    const int64_t *at = job->bounds->at;
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        sent[rank] = (sparsum_parcel){job->held->offsets + at[rank],
                                      (size_t)(at[rank + 1] - at[rank] + 1) * sizeof(int64_t)};
        received[rank] = (sparsum_parcel){offsets_on(job, rank), (size_t)(job->rows + 1) * sizeof(int64_t)};
    }
    memcpy(offsets_on(job, context->rank), job->held->offsets + job->first,
           (size_t)(job->rows + 1) * sizeof(int64_t));
    sparsum_status status = team_exchange(context, sent, received, error);
    for (int32_t rank = 0; rank < context->ranks && status == SPARSUM_OK; rank++)
        for (int64_t row = 1; row <= job->rows; row++)
            job->offsets[job->first + row] += offsets_on(job, rank)[row] - offsets_on(job, rank)[0];
    for (int64_t row = job->first + job->rows; row < job->held->rows; row++)
        job->offsets[row + 1] = job->offsets[row];
    return status;
}

static void interleave(const dealing *job, const sparsum_parcel *parts, size_t size, char *to)
{
    int64_t entries = job->offsets[job->held->rows];
#pragma omp parallel for schedule(dynamic, 256)                                                              \
    num_threads(context_threads(job->context, entries, THREAD_ENTRIES))
    for (int64_t row = 0; row < job->rows; row++) {
        char *next = to + (size_t)job->offsets[job->first + row] * size;
        for (int32_t rank = 0; rank < job->context->ranks; rank++) {
            const int64_t *offsets = offsets_on(job, rank);
            size_t bytes = (size_t)(offsets[row + 1] - offsets[row]) * size;
            memcpy(next, (const char *)parts[rank].data + (size_t)(offsets[row] - offsets[0]) * size, bytes);
            next += bytes;
        }
    }
}

static sparsum_status trade_array(const dealing *job, int array, sparsum_error *error)
{
    sparsum_context *context = job->context;
    loose_rows *held = job->held;
    size_t size = held->sizes[array];
    int64_t entries = job->offsets[held->rows];
    int64_t staying = held->offsets[job->first + job->rows] - held->offsets[job->first];
    char *inbox = memory_new(entries - staying, size, error);
    char *dealt = inbox ? memory_new(entries, size, error) : NULL;
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    char *next = inbox;
    for (int32_t rank = 0; dealt && rank < context->ranks; rank++) {
        int64_t begin = held->offsets[job->bounds->at[rank]];
        sent[rank] = (sparsum_parcel){(char *)held->arrays[array] + (size_t)begin * size,
                                      (size_t)(held->offsets[job->bounds->at[rank + 1]] - begin) * size};
        size_t bytes = (size_t)(offsets_on(job, rank)[job->rows] - offsets_on(job, rank)[0]) * size;
        received[rank] = rank == context->rank ? sent[rank] : (sparsum_parcel){next, bytes};
        next += rank == context->rank ? 0 : bytes;
    }
    sparsum_status status = dealt ? team_exchange(context, sent, received, error) : SPARSUM_NO_MEMORY;
    if (status == SPARSUM_OK)
        interleave(job, received, size, dealt);
    memory_free(inbox);
    memory_free(held->arrays[array]);
    held->arrays[array] = dealt;
    return status;
}

sparsum_status rows_deal(sparsum_context *context, loose_rows *held, team_bounds *bounds,
                         sparsum_error *error)
{
    *bounds = (team_bounds){{0, held->rows}};
    if (context->ranks == 1)
        return SPARSUM_OK;
    sparsum_status status = cut_by_all_entries(context, held->offsets, held->rows, bounds, error);
    if (status != SPARSUM_OK)
        return status;
    dealing job = {.context = context, .held = held, .bounds = bounds, .first = bounds->at[context->rank]};
    job.rows = bounds->at[context->rank + 1] - job.first;
    job.theirs = memory_new(context->ranks * (job.rows + 1), sizeof *job.theirs, error);
    job.offsets = memory_new(held->rows + 1LL, sizeof *job.offsets, error);
    status = job.theirs && job.offsets ? trade_offsets(&job, error) : SPARSUM_NO_MEMORY;
    for (int array = 0; array < 2 && held->sizes[array] && status == SPARSUM_OK; array++)
        status = trade_array(&job, array, error);
    memory_free(job.theirs);
    memory_free(held->offsets);
    held->offsets = job.offsets;
    return status;
}

sparsum_status csr_count_others(sparsum_context *context, csr *matrix, sparsum_error *error)
{
    if (!matrix->others.exist)
        return SPARSUM_OK;
    int64_t counts[SPARSUM_MAX_PROCESSES] = {0};
    counts[context->rank] = matrix->entries;
    sparsum_status status = team_gather_each(context, counts, sizeof *counts, error);
    matrix->others = (other_entries){.exist = true};
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        matrix->others.before += rank < context->rank ? counts[rank] : 0;
        matrix->others.after += rank > context->rank ? counts[rank] : 0;
    }
    return status;
}

sparsum_status csr_deal(sparsum_context *context, csr *matrix, team_bounds *bounds, sparsum_error *error)
{
    loose_rows held = {
        matrix->rows, matrix->offsets, {matrix->indices, matrix->values}, {sizeof(int32_t), sizeof(float)}};
    sparsum_status status = rows_deal(context, &held, bounds, error);
    matrix->offsets = held.offsets;
    matrix->indices = held.arrays[0];
    matrix->values = held.arrays[1];
    if (status != SPARSUM_OK)
        return status;
    matrix->entries = matrix->offsets[matrix->rows];
    matrix->others.exist = context->ranks > 1;
    return csr_count_others(context, matrix, error);
}

sparsum_status csr_settle(sparsum_context *context, csr *matrix, sparsum_error *error)
{
    if (!matrix->others.exist)
        return SPARSUM_OK;
    team_bounds bounds;
    cell repeated; /* none is: this only sorts */
    sparsum_status status = csr_deal(context, matrix, &bounds, error);
    return status == SPARSUM_OK ? merge_rows(context, matrix, NULL, SPARSUM_REPEATS_LAST, &repeated, error)
                                : status;
}

sparsum_status csr_bounds(sparsum_context *context, const csr *matrix, int32_t ranks, team_bounds *bounds,
                          sparsum_error *error)
{
    if (matrix->others.exist)
        return cut_by_all_entries(context, matrix->offsets, matrix->rows, bounds, error);
    cut_evenly(matrix->offsets, matrix->rows, ranks, bounds);
    return SPARSUM_OK;
}

sparsum_status share_rows(sparsum_context *context, const csr *matrix, row_share *share, sparsum_error *error)
{
    *share = (row_share){.bounds = {{0, matrix->rows}}, .all_rows = matrix->rows, .own = *matrix};
    share->own.offsets = context->ranks == 1 ? memory_share(matrix->offsets) : NULL;
    if (context->ranks == 1)
        return SPARSUM_OK;
    if (matrix->rows < context->ranks)
        return fail(error, SPARSUM_BAD_DATA,
                    "%d ranks or GPUs need a row each, and the table has %d; run it on fewer ranks",
                    context->ranks, matrix->rows);
    sparsum_status status = csr_bounds(context, matrix, context->ranks, &share->bounds, error);
    if (status != SPARSUM_OK)
        return status;
    share->first = (int32_t)share->bounds.at[context->rank];
    int32_t rows = (int32_t)share->bounds.at[context->rank + 1] - share->first;
    const int64_t *offsets = matrix->offsets + share->first;
    share->own = (csr){.rows = rows,
                       .columns = matrix->columns,
                       .entries = offsets[rows] - offsets[0],
                       .offsets = memory_new(rows + 1LL, sizeof *offsets, error),
                       .indices = matrix->indices + offsets[0],
                       .values = matrix->values + offsets[0]};
    for (int64_t row = 0; share->own.offsets && row <= rows; row++)
        share->own.offsets[row] = offsets[row] - offsets[0];
    return share->own.offsets ? SPARSUM_OK : SPARSUM_NO_MEMORY;
}

void share_release(row_share *share)
{
    memory_free(share->own.offsets);
    share->own.offsets = NULL;
}
