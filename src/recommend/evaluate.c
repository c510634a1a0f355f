/* sparsum_evaluate: a model's errors and lists against a test table, beside two baselines. */
#include "recommend/evaluate.h"

#include <math.h>
#include <string.h>

#include "base/digits.h"
#include "base/error.h"
#include "base/listing.h"
#include "base/options.h"
#include "kernels/baseline.h"
#include "kernels/top_list.h"
#include "recommend/predictor.h"
#include "recommend/ranking.h"

static const sparsum_evaluate_options DEFAULTS = {.size = sizeof DEFAULTS, .count = 10};
static const sparsum_metrics NO_METRICS = {sizeof NO_METRICS, -1, -1, -1, -1, -1, -1, 0, 0};

void sparsum_evaluate_options_init(sparsum_evaluate_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

void sparsum_metrics_init(sparsum_metrics *metrics, size_t size)
{
    options_init(metrics, size, &NO_METRICS, sizeof NO_METRICS);
}

typedef struct judge {
    sparsum_context *context;
    const sparsum_model *model;
    sparsum_table *test;
    int32_t count;
    int last;
    const int32_t *recent;
    arena memory;
    sparsum_metrics metrics[JUDGED];

    const csr *view;     /* of the test */
    int32_t *numbers[2]; /* in the model, for each of the test's rows and columns */
    int32_t *test_rows;  /* those that have entries, and */
    int32_t *model_rows; /* their numbers in the model */
    int32_t users;
    int32_t *wanted_by; /* for each of the model's items: the last user, from 1, who has it in the test */
    bool *listed[JUDGED];
} judge;

static sparsum_status sum_errors(judge *job, predictor *pairs, sparsum_error *error)
{
    factors baseline = {0};
    sparsum_status status =
        job->last < BIASES ? SPARSUM_OK : model_find_baseline(&job->memory, job->model, &baseline, error);
    int last = baseline.sides[SPARSUM_ROWS].biases ? BIASES : MODEL;
    double squares[2] = {0, 0};
    double sizes[2] = {0, 0};
    const pair_batch *batch = &pairs->batch;
    while (status == SPARSUM_OK && (status = predictor_next(pairs, error)) == SPARSUM_OK && batch->count > 0)
        for (int32_t at = 0; at < batch->count; at++)
            for (int judged = MODEL; judged <= last; judged++) {
                double miss = (double)job->test->records.values[pairs->first + at] -
                              (judged == MODEL ? batch->predictions[at]
                                               : factors_predict(&baseline, batch->numbers[SPARSUM_ROWS][at],
                                                                 batch->numbers[SPARSUM_COLUMNS][at]));
                squares[judged] += miss * miss;
                sizes[judged] += fabs(miss);
            }
    for (int judged = MODEL; judged <= last; judged++) {
        job->metrics[judged].rmse = sqrt(squares[judged] / (double)job->test->summary.records);
        job->metrics[judged].mae = sizes[judged] / (double)job->test->summary.records;
    }
    return status;
}

/* A model of weighted values predicts on another scale than the test's. */
static sparsum_status judge_ratings(judge *job, sparsum_error *error)
{
    const char *weighting = sparsum_model_property(job->model, "weighting");
    if (!job->test->summary.has_values || (weighting && strcmp(weighting, "none") != 0))
        return SPARSUM_OK;
    predictor pairs;
    sparsum_status status = predictor_open(job->context, job->model, job->test, &pairs, error);
    if (status == SPARSUM_OK && pairs.use.predicts_ratings)
        status = sum_errors(job, &pairs, error);
    predictor_close(&pairs);
    return status;
}

static sparsum_status match_ids(judge *job, sparsum_error *error)
{
    const csr *view = job->view;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        job->numbers[axis] = arena_take(&job->memory, csr_size(view, axis), sizeof(int32_t), error);
    job->test_rows = arena_take(&job->memory, view->rows, sizeof(int32_t), error);
    job->model_rows = arena_take(&job->memory, view->rows, sizeof(int32_t), error);
    job->wanted_by = arena_take(&job->memory, job->model->summary.columns, sizeof(int32_t), error);
    for (int judged = MODEL; judged <= job->last; judged++)
        job->listed[judged] = arena_take(&job->memory, job->model->summary.columns, sizeof(bool), error);
    if (job->memory.status != SPARSUM_OK)
        return job->memory.status;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        ids_translate(job->test->ids[axis], NULL, csr_size(view, axis), job->model->ids[axis],
                      job->numbers[axis], 1);
    for (int32_t row = 0; row < view->rows; row++)
        if (csr_row_length(view, row) > 0) {
            job->test_rows[job->users] = row;
            job->model_rows[job->users++] = job->numbers[SPARSUM_ROWS][row];
        }
    return SPARSUM_OK;
}

static sparsum_status count_unknown(judge *job, const server *use, sparsum_error *error)
{
    int32_t *degrees = arena_take(&job->memory, job->view->columns, sizeof *degrees, error);
    if (!degrees)
        return job->memory.status;
    sparsum_status status = csr_count(job->context, job->view, SPARSUM_COLUMNS, degrees, error);
    for (int judged = 0; judged < JUDGED && status == SPARSUM_OK; judged++) {
        for (int32_t user = 0; user < job->users; user++)
            job->metrics[judged].unknown_users += !server_knows(use, SPARSUM_ROWS, job->model_rows[user]);
        for (int32_t column = 0; column < job->view->columns; column++)
            job->metrics[judged].unknown_items +=
                degrees[column] > 0 &&
                !server_knows(use, SPARSUM_COLUMNS, job->numbers[SPARSUM_COLUMNS][column]);
    }
    return status;
}

/* Adds a user's metrics for the first items of a list that the user has not seen. */
static void judge_list(judge *job, int judged, int32_t user, const uint64_t *list, int32_t length)
{
    int32_t row = job->model_rows[user];
    int32_t wanted = csr_row_length(job->view, job->test_rows[user]);
    int32_t hits = 0;
    double gain = 0;
    double ideal = 0;
    for (int32_t at = 0, place = 0; at < length && list[at] && place < job->count; at++) {
        int32_t item = top_index(list[at]);
        if (judged != MODEL && row >= 0 && csr_find(&job->model->history, row, item) >= 0)
            continue;
        job->listed[judged][item] = true;
        if (job->wanted_by[item] == user + 1) {
            hits++;
            gain += 1 / log2(place + 2.0);
        }
        place++;
    }
    for (int32_t place = 0; hits > 0 && place < smaller(job->count, wanted); place++)
        ideal += 1 / log2(place + 2.0);
    sparsum_metrics *sums = &job->metrics[judged];
    sums->ndcg += hits > 0 ? gain / ideal : 0;
    sums->recall += (double)hits / wanted;
    sums->precision += (double)hits / job->count;
}

static sparsum_status sum_lists(judge *job, ranking *ranked, sparsum_error *error)
{
    int32_t most_seen = 0;
    for (int32_t user = 0; user < job->users; user++)
        most_seen = (int32_t)larger(most_seen, csr_row_length(&ranked->users.seen, user));
    int32_t depth = (int32_t)smaller((int64_t)most_seen + job->count, job->model->summary.columns);
    uint64_t *popular = arena_take(&job->memory, 2LL * depth, sizeof *popular, error);
    if (!popular)
        return job->memory.status;
    for (int judged = POPULARITY; judged <= job->last; judged++)
        list_popular(ranked, judged == POPULARITY ? ranked->use.column_degrees : job->recent, depth,
                     popular + (judged == POPULARITY ? 0 : depth));
    sparsum_status status = SPARSUM_OK;
    while (ranking_share_done(ranked) < 1 && (status = ranking_next(ranked, error)) == SPARSUM_OK)
        for (int32_t member = 0; member < ranked->batch.rows; member++) {
            int32_t user = ranked->batch.first_row + member;
            const int64_t *offsets = job->view->offsets + job->test_rows[user];
            for (int64_t at = offsets[0]; at < offsets[1]; at++) {
                int32_t item = job->numbers[SPARSUM_COLUMNS][job->view->indices[at]];
                if (item >= 0)
                    job->wanted_by[item] = user + 1;
            }
            judge_list(job, MODEL, user, ranking_list(ranked, member), ranked->users.count);
            for (int judged = POPULARITY; judged <= job->last; judged++)
                judge_list(job, judged, user, popular + (judged == POPULARITY ? 0 : depth), depth);
        }
    return status;
}

static sparsum_status judge_lists(judge *job, sparsum_error *error)
{
    const int rankers[] = {MODEL, POPULARITY, RECENT_POPULARITY};
    for (int at = 0; at < COUNT_OF(rankers) && rankers[at] <= job->last; at++) {
        sparsum_metrics *sums = &job->metrics[rankers[at]];
        sums->ndcg = sums->recall = sums->precision = sums->coverage = 0;
    }
    ranking ranked;
    ranking_request request = {.rows = job->model_rows, .users = job->users, .count = job->count};
    sparsum_status status = ranking_open(job->context, job->model, &request, &ranked, error);
    if (status == SPARSUM_OK)
        status = count_unknown(job, &ranked.use, error);
    if (status == SPARSUM_OK)
        status = sum_lists(job, &ranked, error);
    ranking_close(&ranked);
    for (int at = 0; at < COUNT_OF(rankers) && rankers[at] <= job->last; at++) {
        sparsum_metrics *sums = &job->metrics[rankers[at]];
        for (int32_t item = 0; item < job->model->summary.columns; item++)
            sums->coverage += job->listed[rankers[at]][item];
        sums->coverage /= job->model->summary.columns;
        sums->ndcg /= job->users;
        sums->recall /= job->users;
        sums->precision /= job->users;
    }
    return status;
}

sparsum_status list_metrics(sparsum_context *context, const judged_row *rows, int count,
                            sparsum_result **result, sparsum_error *error)
{
    static const char *const COLUMNS[] = {"model",     "rmse",     "mae",           "ndcg",         "recall",
                                          "precision", "coverage", "unknown_users", "unknown_items"};
    listing list = {.error = error};
    for (int judged = 0; judged < count; judged++) {
        const sparsum_metrics *found = &rows[judged].metrics;
        const double shares[] = {found->rmse,   found->mae,       found->ndcg,
                                 found->recall, found->precision, found->coverage};
        listing_add(&list, rows[judged].name);
        for (int at = 0; at < COUNT_OF(shares); at++) {
            char digits[DIGITS_ROOM];
            *(shares[at] < 0 ? digits : digits_of_float(digits, nearest_float(shares[at]))) = '\0';
            listing_add(&list, digits);
        }
        listing_add_integer(&list, found->unknown_users);
        listing_add_integer(&list, found->unknown_items);
    }
    return listing_finish(&list, context, COLUMNS, COUNT_OF(COLUMNS), result);
}

static sparsum_status judge_all(judge *job, sparsum_error *error)
{
    if (job->test->summary.records == 0)
        return fail_at(error, job->test->name, 0, "there are no entries to test on");
    if (job->model->summary.rows == 0)
        return fail_at(
            error, job->model->name, 0,
            "the model has forgotten its users; evaluate one that was fitted without --forget-users");
    sparsum_status status = judge_ratings(job, error);
    if (status == SPARSUM_OK)
        status = table_view(job->context, job->test, SPARSUM_REPEATS_LAST, &job->view, error);
    if (status == SPARSUM_OK)
        status = match_ids(job, error);
    return status == SPARSUM_OK ? judge_lists(job, error) : status;
}

sparsum_status judge_model(sparsum_context *context, const sparsum_model *model, judging *asked,
                           sparsum_error *error)
{
    const char *const names[JUDGED] = {model->summary.kind, "biases", "popularity", "recent-popularity"};
    judge job = {.context = context,
                 .model = model,
                 .test = asked->test,
                 .count = asked->count,
                 .last = asked->last,
                 .recent = asked->recent,
                 .memory = arena_in(context, ON_HOST),
                 .metrics = {NO_METRICS, NO_METRICS, NO_METRICS, NO_METRICS}};
    sparsum_status status = judge_all(&job, error);
    for (int judged = 0; judged < JUDGED; judged++)
        asked->rows[judged] = (judged_row){names[judged], job.metrics[judged]};
    asked->users = job.users;
    arena_release(&job.memory);
    return status;
}

sparsum_status sparsum_evaluate(sparsum_context *context, const sparsum_model *model, sparsum_table *test,
                                const sparsum_evaluate_options *options, sparsum_metrics *metrics,
                                sparsum_result **result, sparsum_error *error)
{
    if (!context || !model || !test || !result)
        return fail_null(error);
    *result = NULL;
    sparsum_evaluate_options chosen = DEFAULTS;
    sparsum_status status = options_merge(&chosen, sizeof chosen, options, error);
    if (status != SPARSUM_OK)
        return status;
    if (chosen.count < 1 || (metrics && metrics->size < sizeof metrics->size))
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "count must be at least 1, and metrics filled by sparsum_metrics_init");
    judging job = {.test = test, .count = chosen.count, .last = POPULARITY};
    phase before = context_enter(context, PHASE_COMPUTE);
    status = judge_model(context, model, &job, error);
    if (status == SPARSUM_OK)
        status = list_metrics(context, job.rows, POPULARITY + 1, result, error);
    if (status == SPARSUM_OK && metrics)
        options_init(metrics, metrics->size, &job.rows[MODEL].metrics, sizeof *metrics);
    context_enter(context, before);
    return status;
}
