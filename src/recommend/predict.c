/* sparsum_predict: a prediction for each record of a table, in batches. */
#include "base/error.h"
#include "base/memory.h"
#include "base/result.h"
#include "device/choose.h"
#include "factor/factor_model.h"
#include "recommend/sources.h"
#include "table/table.h"

enum { USER, ITEM, PREDICTION, SOURCE };
enum { THREAD_PAIRS = 1 << 13 };

typedef struct predictor {
    const sparsum_model *model;
    const sparsum_table *pairs;
    factor_model arrays;
    factors on_device;
    arena device, host;
    sparsum_ids *source_ids;
    pair_batch batch;
    int32_t *sources;
    int64_t done;
} predictor;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    predictor *job = state;
    const records *asked = &job->pairs->records;
    pair_batch *batch = &job->batch;
    sparsum_status status = table_require_records(job->pairs, error);
    *rows = batch->count = (int32_t)smaller(PAIR_BATCH, asked->count - job->done);
    if (status != SPARSUM_OK || *rows == 0)
        return status;
    int threads = context_threads(result->context, batch->count, THREAD_PAIRS);
    for (int axis = 0; axis < 2; axis++) {
        result->columns[axis == SPARSUM_ROWS ? USER : ITEM].values = asked->numbers[axis] + job->done;
        ids_translate(job->pairs->ids[axis], asked->numbers[axis] + job->done, batch->count,
                      job->model->ids[axis], batch->numbers[axis], threads);
    }
#pragma omp parallel for num_threads(threads)
    for (int32_t at = 0; at < batch->count; at++) {
        int32_t user = batch->numbers[SPARSUM_ROWS][at];
        int32_t item = batch->numbers[SPARSUM_COLUMNS][at];
        bool known = user >= 0 && item >= 0 && csr_row_length(&job->model->history, user) > 0 &&
                     job->arrays.column_degrees[item] > 0;
        job->sources[at] = known ? SOURCE_MODEL : SOURCE_FALLBACK;
    }
    result->columns[PREDICTION].values = batch->predictions;
    result->columns[SOURCE].values = job->sources;
    job->done += batch->count;
    result->fraction = (double)job->done / (double)asked->count;
    status = factors_predict_pairs(result->context, job->device.space, &job->on_device, batch, error);
    return status == SPARSUM_OK ? context_progress(result->context, "predicting", result->fraction, error)
                                : status;
}

static void destroy(void *state)
{
    predictor *job = state;
    arena_release(&job->device);
    arena_release(&job->host);
    ids_free(job->source_ids);
    memory_free(job);
}

static sparsum_status prepare(sparsum_context *context, predictor *state, sparsum_error *error)
{
    const factors *model = &state->arrays.factors;
    int64_t count = smaller(PAIR_BATCH, state->pairs->records.count);
    double owners = (double)model->sides[SPARSUM_ROWS].count + model->sides[SPARSUM_COLUMNS].count;
    /* No time is given: copying a pair to the GPU and back costs about as much as predicting it here. */
    job_needs estimate = {
        .what = "predicting",
        .advice = "raise --memory-limit",
        .bytes = {[ON_HOST] = 16 * (double)count,
                  [ON_GPU] = 12 * (double)count + owners * (model->rank + 1) * sizeof(float)}};
    sparsum_status status = device_choose(context, &estimate, error);
    if (status != SPARSUM_OK)
        return status;
    state->device = arena_in(context, context->space);
    state->on_device = *model;
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *side = &model->sides[axis];
        state->on_device.sides[axis] =
            factor_side_mirror(&state->device, side, model->rank, 0, side->count, error);
        state->batch.numbers[axis] = arena_take(&state->host, count, sizeof(int32_t), error);
    }
    state->batch.predictions = arena_take(&state->host, count, sizeof(float), error);
    state->sources = arena_take(&state->host, count, sizeof(int32_t), error);
    status = state->host.status != SPARSUM_OK ? state->host.status : state->device.status;
    return status == SPARSUM_OK ? sources_new(&state->source_ids, error) : status;
}

sparsum_status sparsum_predict(sparsum_context *context, const sparsum_model *model,
                               const sparsum_table *pairs, sparsum_result **result, sparsum_error *error)
{
    if (!context || !model || !pairs || !result)
        return fail_null(error);
    *result = NULL;
    predictor *job = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    *job = (predictor){.model = model, .pairs = pairs, .host = arena_in(context, ON_HOST)};
    phase before = context_enter(context, PHASE_COMPUTE);
    sparsum_status status = result_new(context, (result_producer){next, destroy, job}, result, error);
    if (status == SPARSUM_OK)
        status = factor_model_find(model, &job->arrays, error);
    if (status == SPARSUM_OK)
        status = prepare(context, job, error);
    if (status == SPARSUM_OK) {
        const sparsum_column columns[] = {{"user", SPARSUM_ID, pairs->ids[SPARSUM_ROWS], NULL, 1},
                                          {"item", SPARSUM_ID, pairs->ids[SPARSUM_COLUMNS], NULL, 1},
                                          {"prediction", SPARSUM_FLOAT32, NULL, NULL, 1},
                                          {"source", SPARSUM_ID, job->source_ids, NULL, 1}};
        status = result_add_columns(*result, columns, COUNT_OF(columns), error);
        (*result)->item_column = ITEM;
        (*result)->items = model->ids[SPARSUM_COLUMNS];
    }
    context_enter(context, before);
    return result_finish(status, result);
}
