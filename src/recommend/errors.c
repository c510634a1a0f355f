#include "recommend/errors.h"

#include <math.h>

#include "kernels/baseline.h"
#include "recommend/predictor.h"

/* Of the batch's predictions. */
static void add_errors(const judge *job, const predictor *pairs, judged_row *sums)
{
    const judging *asked = job->asked;
    const int32_t *rows = asked->test->records.numbers[SPARSUM_ROWS] + pairs->first;
    const float *truths = asked->test->records.values + pairs->first;
    const bool *seen = asked->pairs.seen + pairs->first;
    double squares = sums->metrics.rmse;
    double sizes = sums->metrics.mae;
    for (int32_t at = 0; at < pairs->batch.count; at++)
        if (asked->keep_seen || !seen[at]) {
            double miss = (double)truths[at] - pairs->batch.predictions[at];
            sums->of_users[RMSE][job->users[rows[at]]] += miss * miss;
            squares += miss * miss;
            sizes += fabs(miss);
        }
    sums->metrics.rmse = squares;
    sums->metrics.mae = sizes;
}

static void sum_errors(judge *job, predictor *pairs)
{
    judging *asked = job->asked;
    factors baseline = {0};
    if (asked->last >= BIASES)
        model_find_baseline(&job->memory, job->model, &baseline);
    int last = baseline.sides[SPARSUM_ROWS].biases ? BIASES : MODEL;
    for (int judged = MODEL; judged <= last; judged++) {
        asked->rows[judged].metrics.rmse = asked->rows[judged].metrics.mae = 0;
        asked->rows[judged].of_users[RMSE] = arena_take(job->kept, asked->users, sizeof(double));
    }
    while (predictor_next(pairs) == SPARSUM_OK && pairs->batch.count > 0) {
        add_errors(job, pairs, &asked->rows[MODEL]);
        if (last == BIASES &&
            factors_predict_pairs(job->context, ON_HOST, &baseline, &pairs->batch) == SPARSUM_OK)
            add_errors(job, pairs, &asked->rows[BIASES]);
    }
    for (int judged = MODEL; judged <= last; judged++) {
        sparsum_metrics *sums = &asked->rows[judged].metrics;
        double scored = (double)(asked->test->records.count - (asked->keep_seen ? 0 : sums->seen_pairs));
        sums->rmse = sqrt(sums->rmse / scored);
        sums->mae /= scored;
    }
}

/* A model of weighted values predicts on another scale than the test's. */
void judge_ratings(judge *job)
{
    const char *weighting = sparsum_model_property(job->model, "weighting");
    if (!job->asked->test->summary.has_values || (weighting && strcmp(weighting, "none") != 0))
        return;
    predictor pairs;
    if (predictor_open(job->context, job->model, job->asked->test, &pairs) == SPARSUM_OK &&
        pairs.use.predicts_ratings)
        sum_errors(job, &pairs);
    predictor_close(&pairs);
}
