/* sparsum_predict: a prediction for each record of a table, in batches. */
#include "model/sources.h"
#include "recommend/predictor.h"
#include "runtime/result.h"
#include "table/matching.h"

enum { USER, ITEM, PREDICTION, SOURCE };

typedef struct prediction_rows {
    predictor predictions;
    sparsum_ids *source_ids;
} prediction_rows;

static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    predictor *job = &((prediction_rows *)state)->predictions;
    const records *asked = &job->pairs->records;
    if (predictor_next(job) != SPARSUM_OK || job->batch.count == 0)
        return context_status(result->context);
    *rows = job->batch.count;
    result->columns[USER].values = asked->numbers[SPARSUM_ROWS] + job->first;
    result->columns[ITEM].values = asked->numbers[SPARSUM_COLUMNS] + job->first;
    result->columns[PREDICTION].values = job->batch.predictions;
    result->columns[SOURCE].values = job->sources;
    result->fraction = (double)(job->first + *rows) / (double)asked->count;
    return SPARSUM_OK;
}

static void release(void *state)
{
    prediction_rows *job = state;
    predictor_close(&job->predictions);
    ids_free(job->source_ids);
}

sparsum_status sparsum_predict(sparsum_context *context, const sparsum_model *model,
                               const sparsum_table *pairs, sparsum_result **result, sparsum_error *error)
{
    if (!context || !model || !pairs || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    prediction_rows *job = result_new(context, next, release, sizeof *job, result);
    if (job && UNTIL_FAILURE(predictor_open(context, model, pairs, &job->predictions),
                             table_check_ids(context, pairs, TABLE_OF_PAIRS, model->ids),
                             sources_new(&job->source_ids, context->error)) == SPARSUM_OK) {
        const sparsum_column columns[] = {{"user", SPARSUM_ID, pairs->ids[SPARSUM_ROWS], NULL, 1},
                                          {"item", SPARSUM_ID, pairs->ids[SPARSUM_COLUMNS], NULL, 1},
                                          {"prediction", SPARSUM_FLOAT32, NULL, NULL, 1},
                                          {"source", SPARSUM_ID, job->source_ids, NULL, 1}};
        result_add_columns(*result, columns, COUNT_OF(columns));
        (*result)->item_column = ITEM;
        (*result)->items = model->ids[SPARSUM_COLUMNS];
    }
    return result_finish(call_end(own), result);
}
