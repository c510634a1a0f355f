#include "model/vectors.h"

#include <stdio.h>

#include "base/memory.h"
#include "base/portable.h"

enum { BATCH_VALUES = 1 << 22 };

typedef struct exporter {
    const float *vectors, *biases;
    int32_t count, rank;
    int32_t done;
    int32_t *numbers;
} exporter;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    exporter *job = state;
    *rows = smaller(BATCH_VALUES / job->rank, job->count - job->done);
    if (memory_reserve(&job->numbers, *rows, sizeof(int32_t), result->context->error) != SPARSUM_OK)
        return context_status(result->context);
    for (int32_t row = 0; row < *rows; row++)
        job->numbers[row] = job->done + row;
    result->columns[0].values = job->numbers;
    for (int32_t factor = 0; factor < job->rank; factor++)
        result->columns[1 + factor].values = job->vectors + (int64_t)job->done * job->rank + factor;
    if (job->biases)
        result->columns[1 + job->rank].values = job->biases + job->done;
    job->done += (int32_t)*rows;
    result->fraction = (double)job->done / (double)larger(job->count, 1);
    return SPARSUM_OK;
}

static void release(void *state)
{
    exporter *job = state;
    memory_free(job->vectors);
    memory_free(job->numbers);
}

sparsum_status vectors_result(sparsum_context *context, const sparsum_ids *ids, const float *vectors,
                              int32_t rank, const float *biases, sparsum_result **result)
{
    exporter *job = result_new(context, next, release, sizeof *job, result);
    if (!job)
        return context_status(context);
    *job = (exporter){
        .vectors = memory_share(vectors), .biases = biases, .count = sparsum_ids_count(ids), .rank = rank};
    result_add_columns(*result, &(sparsum_column){"id", SPARSUM_ID, ids, NULL, 1}, 1);
    for (int32_t factor = 0; factor < rank; factor++) {
        char name[32];
        snprintf(name, sizeof name, "factor_%d", factor + 1);
        result_add_columns(*result, &(sparsum_column){name, SPARSUM_FLOAT32, NULL, NULL, rank}, 1);
    }
    return result_add_columns(*result, &(sparsum_column){"bias", SPARSUM_FLOAT32, NULL, NULL, 1},
                              biases != NULL);
}
