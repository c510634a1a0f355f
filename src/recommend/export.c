/* sparsum_export: a model's factors as a result, which points into the model. */
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/result.h"
#include "device/choose.h"
#include "factor/factor_model.h"

enum { BATCH_VALUES = 1 << 22 };

static const sparsum_export_options DEFAULTS = {.size = sizeof DEFAULTS, .of = SPARSUM_COLUMNS};

void sparsum_export_options_init(sparsum_export_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct exporter {
    factor_side side;
    int32_t rank;
    bool biases;
    int32_t done;
    int32_t *numbers;
} exporter;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    exporter *job = state;
    *rows = smaller(BATCH_VALUES / job->rank, job->side.count - job->done);
    sparsum_status status = memory_reserve(&job->numbers, *rows, sizeof(int32_t), error);
    if (status != SPARSUM_OK)
        return status;
    for (int32_t row = 0; row < *rows; row++)
        job->numbers[row] = job->done + row;
    result->columns[0].values = job->numbers;
    for (int32_t factor = 0; factor < job->rank; factor++)
        result->columns[1 + factor].values = job->side.vectors + (int64_t)job->done * job->rank + factor;
    if (job->biases)
        result->columns[1 + job->rank].values = job->side.biases + job->done;
    job->done += (int32_t)*rows;
    result->fraction = (double)job->done / job->side.count;
    return SPARSUM_OK;
}

static void destroy(void *state)
{
    exporter *job = state;
    memory_free(job->numbers);
    memory_free(job);
}

static sparsum_status add_columns(sparsum_result *result, const exporter *job, const sparsum_ids *ids,
                                  sparsum_error *error)
{
    sparsum_status status =
        result_add_columns(result, &(sparsum_column){"id", SPARSUM_ID, ids, NULL, 1}, 1, error);
    for (int32_t factor = 0; factor < job->rank && status == SPARSUM_OK; factor++) {
        char name[32];
        snprintf(name, sizeof name, "factor_%d", factor + 1);
        status = result_add_columns(result, &(sparsum_column){name, SPARSUM_FLOAT32, NULL, NULL, job->rank},
                                    1, error);
    }
    if (status == SPARSUM_OK && job->biases)
        status =
            result_add_columns(result, &(sparsum_column){"bias", SPARSUM_FLOAT32, NULL, NULL, 1}, 1, error);
    return status;
}

sparsum_status sparsum_export(sparsum_context *context, const sparsum_model *model,
                              const sparsum_export_options *options, sparsum_result **result,
                              sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_export_options chosen = DEFAULTS;
    factor_model arrays;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status == SPARSUM_OK)
        status = factor_model_find(model, &arrays, error);
    if (status != SPARSUM_OK)
        return status;
    if ((unsigned)chosen.of > SPARSUM_COLUMNS)
        return fail(error, SPARSUM_BAD_ARGUMENT, "`of` must be SPARSUM_ROWS or SPARSUM_COLUMNS");
    exporter *job = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    *job = (exporter){
        .side = arrays.factors.sides[chosen.of], .rank = arrays.factors.rank, .biases = chosen.biases};
    device_choose_cpu(context);
    status = result_new(context, (result_producer){next, destroy, job}, result, error);
    if (status == SPARSUM_OK) {
        (*result)->item_column = chosen.of == SPARSUM_COLUMNS ? 0 : -1;
        status = add_columns(*result, job, model->ids[chosen.of], error);
    }
    return result_finish(status, result);
}
