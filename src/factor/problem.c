#include "factor/problem.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "dist/communicator.h"
#include "table/table.h"

static int compare_floats(const void *first, const void *second)
{
    return (*(const float *)first > *(const float *)second) -
           (*(const float *)first < *(const float *)second);
}

sparsum_status summarize_values(sparsum_context *context, const csr *matrix, bool median_matters,
                                value_summary *summary)
{
    int64_t entries = csr_all_entries(matrix);
    int64_t looks = smaller(entries, median_matters ? 1 << 16 : 1 << 12);
    float *sample = memory_new(looks + 1, sizeof *sample, context->error);
    if (!sample)
        return SPARSUM_NO_MEMORY;
    for (int64_t at = 0; at < looks; at++) {
        int64_t own = entries * at / looks - matrix->others.before;
        sample[at] = own >= 0 && own < matrix->entries ? fabsf(matrix->values[own]) : 0;
    }
    sparsum_status status = UNTIL_FAILURE(
        csr_all_statistics(context, matrix, &summary->all),
        matrix->others.exist ? comm_allreduce(context, ON_HOST, sample, looks, SUM_FLOAT) : SPARSUM_OK);
    size_t count = 0;
    for (int64_t at = 0; at < looks; at++) {
        sample[count] = sample[at];
        count += sample[count] > 0;
    }
    qsort(sample, count, sizeof *sample, compare_floats);
    summary->median = (float)(((double)sample[count / 2] + sample[count ? (count - 1) / 2 : 0]) / 2);
    summary->small = sample[count / 100];
    memory_free(sample);
    return status;
}

static sparsum_status score_test(sparsum_context *context, const factor_problem *problem,
                                 const factors *current, double *rmse)
{
    const records *truth = &problem->options.test->records;
    sparsum_status status = SPARSUM_OK;
    double squares = 0;
    for (int64_t index = 0; index < problem->test_batches && status == SPARSUM_OK; index++) {
        const pair_batch *batch = &problem->test[index];
        status = factors_predict_pairs(context, context->space, current, batch);
        for (int32_t at = 0; at < batch->count; at++) {
            double miss = (double)truth->values[index * PAIR_BATCH + at] -
                          (double)batch->predictions[at] / problem->scale;
            squares += miss * miss;
        }
    }
    *rmse = sqrt(squares / (double)truth->count);
    return status;
}

sparsum_status problem_report(sparsum_context *context, const factor_problem *problem, int32_t iteration,
                              double squared_error, double penalty, const factors *current)
{
    if (!isfinite(squared_error + penalty))
        return fail_at(context->error, problem->name, 0,
                       "the fit overflowed float32 in iteration %d; raise " OPT(lambda), iteration);
    if (context->is_helper)
        return SPARSUM_OK;
    phase before = context_enter(context, PHASE_IDLE);
    double unit = pow(problem->scale, -2);
    sparsum_iteration report = {
        .number = iteration,
        .total = problem->options.iterations,
        .seconds = context->seconds[PHASE_COMPUTE] - problem->compute_before,
        .loss = unit * (squared_error + penalty),
        .train_rmse = problem->options.implicit
                          ? -1
                          : sqrt(unit * squared_error / (double)csr_all_entries(problem->matrix)),
        .test_rmse = -1};
    sparsum_status status =
        problem->test ? score_test(context, problem, current, &report.test_rmse) : SPARSUM_OK;
    if (status == SPARSUM_OK && problem->options.on_iteration)
        problem->options.on_iteration(problem->options.iteration_data, &report);
    context_enter(context, before);
    return status;
}
