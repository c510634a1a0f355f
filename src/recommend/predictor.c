#include "recommend/predictor.h"

#include "model/sources.h"

enum { THREAD_PAIRS = 1 << 13 };

sparsum_status predictor_open(sparsum_context *context, const sparsum_model *model,
                              const sparsum_table *pairs, predictor *job)
{
    *job = (predictor){.pairs = pairs};
    server *use = &job->use;
    if (UNTIL_FAILURE(server_open(context, model, use),
                      use->steps->start_predicting(use, pairs->records.count)) != SPARSUM_OK)
        return context_status(context);
    int64_t count = smaller(PAIR_BATCH, pairs->records.count);
    for (int axis = 0; axis < 2; axis++)
        job->batch.numbers[axis] = arena_take(&use->host, count, sizeof(int32_t));
    for (int axis = 0; axis < 2; axis++) {
        int32_t ids = pairs->ids[axis]->count;
        if (ids < pairs->records.count && (job->numbers[axis] = arena_take(&use->host, ids, sizeof(int32_t))))
            ids_translate(pairs->ids[axis], NULL, ids, model->ids[axis], job->numbers[axis],
                          context_threads(context, ids, THREAD_PAIRS));
    }
    job->batch.predictions = arena_take(&use->host, count, sizeof(float));
    job->sources = arena_take(&use->host, count, sizeof(int32_t));
    return context_status(context);
}

sparsum_status predictor_next(predictor *job)
{
    server *use = &job->use;
    const records *asked = &job->pairs->records;
    pair_batch *batch = &job->batch;
    table_require_records(job->pairs, use->context->error);
    if (!context_ok(use->context))
        return context_status(use->context);
    job->first += batch->count;
    batch->count = (int32_t)smaller(PAIR_BATCH, asked->count - job->first);
    if (batch->count == 0)
        return SPARSUM_OK;
    int threads = context_threads(use->context, batch->count, THREAD_PAIRS);
    for (int axis = 0; axis < 2; axis++)
        if (!job->numbers[axis])
            ids_translate(job->pairs->ids[axis], asked->numbers[axis] + job->first, batch->count,
                          use->model->ids[axis], batch->numbers[axis], threads);
    PARALLEL_FOR(threads)
    for (int32_t at = 0; at < batch->count; at++) {
        for (int axis = 0; axis < 2; axis++)
            if (job->numbers[axis])
                batch->numbers[axis][at] = job->numbers[axis][asked->numbers[axis][job->first + at]];
        bool known = server_knows(use, SPARSUM_ROWS, batch->numbers[SPARSUM_ROWS][at]) &&
                     server_knows(use, SPARSUM_COLUMNS, batch->numbers[SPARSUM_COLUMNS][at]);
        job->sources[at] = known ? SOURCE_MODEL : SOURCE_FALLBACK;
    }
    use->steps->predict(use, batch, job->sources);
    double fraction = (double)(job->first + batch->count) / (double)asked->count;
    return context_progress(use->context, "predicting", fraction);
}
