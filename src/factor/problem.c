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

value_summary summarize_values(sparsum_context *context, const csr *matrix, bool median_matters)
{
    value_summary summary = {0};
    int64_t entries = csr_all_entries(matrix);
    int64_t looks = smaller(entries, median_matters ? 1 << 16 : 1 << 12);
    float *sample = memory_new(looks + 1, sizeof *sample, context->error);
    if (!sample)
        return summary;
    for (int64_t at = 0; at < looks; at++) {
        int64_t own = entries * at / looks - matrix->others.before;
        sample[at] = own >= 0 && own < matrix->entries ? fabsf(matrix->values[own]) : 0;
    }
    csr_all_statistics(context, matrix, &summary.all);
    if (matrix->others.exist)
        comm_allreduce(context, ON_HOST, sample, looks, SUM_FLOAT);
    size_t count = 0;
    for (int64_t at = 0; at < looks; at++) {
        sample[count] = sample[at];
        count += sample[count] > 0;
    }
    qsort(sample, count, sizeof *sample, compare_floats);
    summary.median = (float)(((double)sample[count / 2] + sample[count ? (count - 1) / 2 : 0]) / 2);
    summary.small = sample[count / 100];
    memory_free(sample);
    return summary;
}

/* Returns the RMSE, or -1 if no record counts. */
static double score_test(sparsum_context *context, const factor_problem *problem, const factors *current)
{
    const records *truth = &problem->options.test->records;
    double squares = 0;
    for (int64_t index = 0; index < problem->test_batches && context_ok(context); index++) {
        const pair_batch *batch = &problem->test[index];
        factors_predict_pairs(context, context->space, current, batch);
        for (int32_t at = 0; at < batch->count; at++) {
            double miss = (double)truth->values[index * PAIR_BATCH + at] -
                          (double)batch->predictions[at] / problem->scale;
            squares += problem->left_out && problem->left_out[index * PAIR_BATCH + at] ? 0 : miss * miss;
        }
    }
    int64_t scored = truth->count - (problem->left_out ? problem->seen_pairs : 0);
    return scored > 0 ? sqrt(squares / (double)scored) : -1;
}

void problem_report(sparsum_context *context, const factor_problem *problem, int32_t iteration,
                    double squared_error, double penalty, const factors *current)
{
    if (!isfinite(squared_error + penalty))
        error_set(context->error, SPARSUM_BAD_DATA, problem->name, 0,
                  "the fit overflowed float32 in iteration %d; raise " OPT(lambda), iteration);
    if (!context_ok(context) || context->is_helper)
        return;
    baseline_proceed(problem->baseline);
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
        .test_rmse = problem->test ? score_test(context, problem, current) : -1,
        .seen_pairs = problem->seen_pairs};
    if (context_ok(context) && problem->options.on_iteration)
        problem->options.on_iteration(problem->options.iteration_data, &report);
    context_enter(context, before);
}
