#include "table/redistribute.h"

#include <string.h>

#include "base/memory.h"
#include "table/merge.h"
#include "table/sharing.h"

enum { THREAD_ENTRIES = 1 << 16 };

typedef struct transfer {
    sparsum_context *context;
    loose_rows *held;
    const rank_bounds *bounds;
    int64_t first, rows; /* this rank's */
    int64_t *theirs;     /* for each rank, its rows + 1 offsets of those */
    int64_t *offsets;    /* the new ones */
} transfer;

static int64_t *offsets_on(const transfer *job, int32_t rank)
{
    return job->theirs + rank * (job->rows + 1);
}

static void trade_offsets(const transfer *job)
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
    comm_alltoall(context, sent, received);
    for (int32_t rank = 0; rank < context->ranks && context_ok(context); rank++)
        for (int64_t row = 1; row <= job->rows; row++)
            job->offsets[job->first + row] += offsets_on(job, rank)[row] - offsets_on(job, rank)[0];
    for (int64_t row = job->first + job->rows; row < job->held->rows; row++)
        job->offsets[row + 1] = job->offsets[row];
}

static void interleave(const transfer *job, const sparsum_parcel *parts, size_t size, char *to)
{
    int64_t entries = job->offsets[job->held->rows];
    PARALLEL_FOR(context_threads(job->context, entries, THREAD_ENTRIES), schedule(dynamic, 256))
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

static void trade_array(const transfer *job, int array)
{
    sparsum_context *context = job->context;
    loose_rows *held = job->held;
    size_t size = held->sizes[array];
    int64_t entries = job->offsets[held->rows];
    int64_t staying = held->offsets[job->first + job->rows] - held->offsets[job->first];
    char *inbox = memory_new(entries - staying, size, context->error);
    char *merged = memory_new(entries, size, context->error);
    sparsum_parcel sent[SPARSUM_MAX_PROCESSES];
    sparsum_parcel received[SPARSUM_MAX_PROCESSES];
    char *next = inbox;
    for (int32_t rank = 0; merged && rank < context->ranks; rank++) {
        int64_t begin = held->offsets[job->bounds->at[rank]];
        sent[rank] = (sparsum_parcel){(char *)held->arrays[array] + (size_t)begin * size,
                                      (size_t)(held->offsets[job->bounds->at[rank + 1]] - begin) * size};
        size_t bytes = (size_t)(offsets_on(job, rank)[job->rows] - offsets_on(job, rank)[0]) * size;
        received[rank] = rank == context->rank ? sent[rank] : (sparsum_parcel){next, bytes};
        next += rank == context->rank ? 0 : bytes;
    }
    if (merged && comm_alltoall(context, sent, received) == SPARSUM_OK)
        interleave(job, received, size, merged);
    memory_free(inbox);
    memory_free(held->arrays[array]);
    held->arrays[array] = merged;
}

sparsum_status rows_redistribute(sparsum_context *context, loose_rows *held, rank_bounds *bounds)
{
    *bounds = (rank_bounds){{0, held->rows}};
    if (context->ranks == 1 || cut_by_all_entries(context, held->offsets, held->rows, bounds) != SPARSUM_OK)
        return context_status(context);
    transfer job = {.context = context, .held = held, .bounds = bounds, .first = bounds->at[context->rank]};
    job.rows = bounds->at[context->rank + 1] - job.first;
    job.theirs = memory_new(context->ranks * (job.rows + 1), sizeof *job.theirs, context->error);
    job.offsets = memory_new(held->rows + 1LL, sizeof *job.offsets, context->error);
    if (job.offsets)
        trade_offsets(&job);
    for (int array = 0;
         job.offsets && array < COUNT_OF(held->arrays) && held->sizes[array] && context_ok(context); array++)
        trade_array(&job, array);
    memory_free(job.theirs);
    memory_free(held->offsets);
    held->offsets = job.offsets;
    return context_status(context);
}

sparsum_status csr_count_others(sparsum_context *context, csr *matrix)
{
    if (!matrix->others.exist)
        return SPARSUM_OK;
    int64_t counts[SPARSUM_MAX_PROCESSES] = {0};
    counts[context->rank] = matrix->entries;
    sparsum_status status = comm_allgather(context, counts, sizeof *counts);
    matrix->others = (other_entries){.exist = true};
    for (int32_t rank = 0; rank < context->ranks; rank++) {
        matrix->others.before += rank < context->rank ? counts[rank] : 0;
        matrix->others.after += rank > context->rank ? counts[rank] : 0;
    }
    return status;
}

sparsum_status csr_redistribute(sparsum_context *context, csr *matrix, double **times, rank_bounds *bounds)
{
    loose_rows held = {matrix->rows,
                       matrix->offsets,
                       {matrix->indices, matrix->values, times ? *times : NULL},
                       {sizeof(int32_t), sizeof(float), times && *times ? sizeof(double) : 0}};
    sparsum_status status = rows_redistribute(context, &held, bounds);
    matrix->offsets = held.offsets;
    matrix->indices = held.arrays[0];
    matrix->values = held.arrays[1];
    if (times)
        *times = held.arrays[2];
    if (status != SPARSUM_OK)
        return status;
    matrix->entries = matrix->offsets[matrix->rows];
    matrix->others.exist = context->ranks > 1;
    return csr_count_others(context, matrix);
}

sparsum_status csr_settle(sparsum_context *context, csr *matrix)
{
    if (!matrix->others.exist)
        return SPARSUM_OK;
    rank_bounds bounds;
    cell repeated; /* none is: this only sorts */
    return UNTIL_FAILURE(csr_redistribute(context, matrix, NULL, &bounds),
                         merge_rows(context, matrix, (merged_beside){0}, SPARSUM_REPEATS_LAST, &repeated));
}
