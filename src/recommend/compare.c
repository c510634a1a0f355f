/* sparsum_compare: split, fit each recommender at its defaults, and say which is best. */
#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/result.h"
#include "factor/factor_model.h"
#include "recommend/evaluate.h"
#include "recommend/split.h"

/* Of the training records. */
static const double RECENT_SHARE = 0.1;

enum { FEW_RECORDS = 500 };

typedef struct contestant {
    const char *name;
    sparsum_factor_solver solver; /* SPARSUM_FACTOR_AUTO for knn */
    bool implicit;
} contestant;

/* The first that runs also gives the baselines, so it keeps the ratings if there are any. */
static const contestant CONTESTANTS[] = {{"als", SPARSUM_FACTOR_ALS, false},
                                         {"ccd", SPARSUM_FACTOR_CCD, false},
                                         {"knn", SPARSUM_FACTOR_AUTO, false},
                                         {"als-implicit", SPARSUM_FACTOR_ALS, true},
                                         {"knn-implicit", SPARSUM_FACTOR_AUTO, true}};

static const sparsum_compare_options DEFAULTS = {.size = sizeof DEFAULTS, .fraction = 0.2, .count = 10};
static const sparsum_comparison NO_COMPARISON = {.size = sizeof NO_COMPARISON};

void sparsum_compare_options_init(sparsum_compare_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

void sparsum_comparison_init(sparsum_comparison *comparison, size_t size)
{
    options_init(comparison, size, &NO_COMPARISON, sizeof NO_COMPARISON);
}

typedef struct contest {
    sparsum_context *context;
    sparsum_compare_options options;
    sparsum_table *train, *test;
    judging first; /* with the baselines */
    judged_row rows[COUNT_OF(CONTESTANTS) + JUDGED];
    int models, count;
    bool on_gpu; /* some fit ran there */
} contest;

static sparsum_status count_recent(const contest *job, int32_t **recent, sparsum_error *error)
{
    const records *all = &job->train->records;
    record_cut cut;
    sparsum_status status = cut_records(job->context, all, true, RECENT_SHARE, &cut, error);
    if (status == SPARSUM_OK)
        status = memory_reserve(recent, job->train->summary.columns, sizeof **recent, error);
    for (int64_t record = 0; status == SPARSUM_OK && record < all->count; record++) {
        int32_t *count = *recent + all->numbers[SPARSUM_COLUMNS][record];
        *count += *count < INT32_MAX && cut_is_later(&cut, record);
    }
    return status;
}

static sparsum_status fit(const contest *job, const contestant *own, sparsum_model **model,
                          sparsum_error *error)
{
    sparsum_factor_options factor;
    sparsum_knn_options knn;
    sparsum_factor_options_init(&factor, sizeof factor);
    sparsum_knn_options_init(&knn, sizeof knn);
    factor.solver = own->solver;
    factor.implicit = knn.implicit = own->implicit;
    return own->solver ? sparsum_factor(job->context, job->train, &factor, model, error)
                       : sparsum_knn(job->context, job->train, &knn, model, error);
}

static sparsum_status enter(contest *job, const contestant *own, sparsum_error *error)
{
    sparsum_model *model = NULL;
    judging later = {.test = job->test, .count = job->options.count, .last = MODEL};
    judging *judged = job->models == 0 ? &job->first : &later;
    sparsum_status status = fit(job, own, &model, error);
    job->on_gpu |= job->context->space == ON_GPU;
    if (status == SPARSUM_OK)
        status = judge_model(job->context, model, judged, error);
    job->rows[job->models++] = (judged_row){own->name, judged->rows[MODEL].metrics};
    sparsum_model_free(model);
    return status;
}

static sparsum_status run_contest(contest *job, sparsum_error *error)
{
    const sparsum_table *train = job->train;
    bool rated =
        train->summary.has_values && !job->options.implicit && train->weighting <= SPARSUM_WEIGHTING_NONE;
    bool counted = !rated || table_first_negative(job->context, train) < 0;
    int32_t *recent = NULL;
    sparsum_status status = train->summary.has_times ? count_recent(job, &recent, error) : SPARSUM_OK;
    job->first = (judging){.test = job->test,
                           .count = job->options.count,
                           .last = recent ? RECENT_POPULARITY : POPULARITY,
                           .recent = recent};
    for (int at = 0; at < COUNT_OF(CONTESTANTS) && status == SPARSUM_OK; at++)
        if (CONTESTANTS[at].implicit ? counted : rated)
            status = enter(job, &CONTESTANTS[at], error);
    job->count = job->models;
    for (int baseline = rated ? BIASES : POPULARITY; baseline <= job->first.last; baseline++)
        job->rows[job->count++] = job->first.rows[baseline];
    memory_free(recent);
    if (job->on_gpu)
        job->context->space = ON_GPU;
    return status;
}

/* Lower is better; a metric that doesn't apply is worst. */
static double cost_of(const judged_row *row, bool lists)
{
    double metric = lists ? row->metrics.ndcg : row->metrics.rmse;
    return metric < 0 ? DBL_MAX : lists ? -metric : metric;
}

static const judged_row *best_of(const judged_row *rows, int count, bool lists)
{
    const judged_row *best = rows;
    for (const judged_row *row = rows; row < rows + count; row++)
        best = cost_of(row, lists) < cost_of(best, lists) ? row : best;
    return best;
}

/* The best model against the best baseline. Returns the end of the text. */
static char *say_duel(const contest *job, bool lists, char *to, const char *end)
{
    const judged_row *model = best_of(job->rows, job->models, lists);
    const judged_row *baseline = best_of(job->rows + job->models, job->count - job->models, lists);
    double own = fabs(cost_of(model, lists));
    double other = fabs(cost_of(baseline, lists));
    if (other == DBL_MAX)
        return to;
    char metric[32] = "RMSE";
    if (lists)
        snprintf(metric, sizeof metric, "nDCG@%d", job->options.count);
    to += snprintf(to, (size_t)(end - to), lists ? "for lists, " : "; for ratings, ");
    if (cost_of(model, lists) < cost_of(baseline, lists))
        return to + snprintf(to, (size_t)(end - to), "%s is best (%s %.4g, against %.4g for %s)", model->name,
                             metric, own, other, baseline->name);
    return to + snprintf(to, (size_t)(end - to), "no model beats %s (%s %.4g, against %.4g for %s)",
                         baseline->name, metric, other, own, model->name);
}

static void sum_up(const contest *job, const sparsum_table *table, sparsum_comparison *comparison)
{
    sparsum_comparison found = {.size = sizeof found,
                                .by_time = splits_by_time(table, job->options.by),
                                .train_records = job->train->summary.records,
                                .test_records = job->test->summary.records,
                                .test_users = job->first.users,
                                .new_users = job->rows->metrics.unknown_users};
    const char *end = found.verdict + sizeof found.verdict;
    char *rest = say_duel(job, false, say_duel(job, true, found.verdict, end), end);
    if (found.test_records < FEW_RECORDS)
        snprintf(rest, (size_t)(end - rest), "; but a test this small may be chance");
    options_init(comparison, comparison->size, &found, sizeof found);
}

sparsum_status sparsum_compare(sparsum_context *context, const sparsum_table *table,
                               const sparsum_compare_options *options, sparsum_comparison *comparison,
                               sparsum_result **result, sparsum_error *error)
{
    if (!context || !table || !result)
        return fail_null(error);
    *result = NULL;
    contest job = {.context = context, .options = DEFAULTS};
    sparsum_status status = options_merge(&job.options, sizeof job.options, options, error);
    if (status != SPARSUM_OK)
        return status;
    if (job.options.count < 1 || (comparison && comparison->size < sizeof comparison->size))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "count must be at least 1, and the comparison filled by sparsum_comparison_init");
    phase before = context_enter(context, PHASE_COMPUTE);
    sparsum_split_options split = {sizeof split, job.options.by, job.options.fraction};
    if (job.options.implicit || table->weighting > SPARSUM_WEIGHTING_NONE)
        status = table_refuse_negative(context, table, table->weighting, IMPLICIT_NEEDS, error);
    if (status == SPARSUM_OK)
        status = sparsum_split(context, table, &split, &job.train, &job.test, error);
    if (status == SPARSUM_OK)
        status = run_contest(&job, error);
    if (status == SPARSUM_OK)
        status = list_metrics(context, job.rows, job.count, result, error);
    status = result_finish(sparsum_context_agree(context, status, error), result);
    if (status == SPARSUM_OK && comparison)
        sum_up(&job, table, comparison);
    sparsum_table_free(job.train);
    sparsum_table_free(job.test);
    context_enter(context, before);
    return status;
}
