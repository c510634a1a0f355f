/* sparsum_evaluate: a model's errors and lists against a test table, beside two baselines. */
#include "recommend/evaluate.h"

#include "model/server.h"
#include "recommend/errors.h"
#include "recommend/hits.h"
#include "recommend/ranking.h"
#include "runtime/listing.h"
#include "table/matching.h"
#include "table/view.h"

enum { THREAD_PAIRS = 1 << 13 };

#define OPTIONS_TYPE sparsum_evaluate_options
DEFINE_OPTIONS(evaluate, EVALUATION_OPTIONS, RANK_BY_OPTION)

static const sparsum_metrics NO_METRICS = {sizeof NO_METRICS, -1, -1, -1, -1, -1, -1, 0, 0, 0};

void sparsum_metrics_init(sparsum_metrics *metrics, size_t size)
{
    sized_copy_out(metrics, size, &NO_METRICS, sizeof NO_METRICS);
}

static void match_ids(judge *job)
{
    sparsum_ids *const *ids = job->asked->test->ids;
    int32_t rows = ids[SPARSUM_ROWS]->count;
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++)
        job->numbers[axis] = arena_take(&job->memory, ids[axis]->count, sizeof(int32_t));
    job->users = arena_take(&job->memory, rows, sizeof(int32_t));
    job->test_rows = arena_take(&job->memory, rows, sizeof(int32_t));
    job->model_rows = arena_take(&job->memory, rows, sizeof(int32_t));
    job->test_columns = arena_take(&job->memory, job->model->summary.columns, sizeof(int32_t));
    for (int judged = MODEL; judged < JUDGED; judged++)
        job->listed[judged] = arena_take(&job->memory, job->model->summary.columns, sizeof(bool));
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS && context_ok(job->context); axis++)
        ids_translate(ids[axis], NULL, ids[axis]->count, job->model->ids[axis], job->numbers[axis],
                      context_threads(job->context, ids[axis]->count, THREAD_PAIRS));
    for (int32_t column = 0; context_ok(job->context) && column < ids[SPARSUM_COLUMNS]->count; column++)
        if (job->numbers[SPARSUM_COLUMNS][column] >= 0)
            job->test_columns[job->numbers[SPARSUM_COLUMNS][column]] = column + 1;
}

/* For each of the test's records, whether the matrix has its pair. `numbers` are the matrix's for the test's
 * ids, or NULL if they are the same. */
static const bool *find_records(const judge *job, arena *memory, const csr *matrix, int32_t *const *numbers)
{
    const records *all = &job->asked->test->records;
    bool *found = arena_take(memory, all->count, sizeof *found);
    int64_t count = found ? all->count : 0;
    PARALLEL_FOR(context_threads(job->context, count, THREAD_PAIRS))
    for (int64_t first = 0; first < count; first += CELLS_AT_ONCE) {
        int32_t cells[2][CELLS_AT_ONCE];
        int length = (int)smaller(CELLS_AT_ONCE, count - first);
        for (int axis = 0; axis < 2; axis++)
            for (int at = 0; at < length; at++) {
                int32_t own = all->numbers[axis][first + at];
                cells[axis][at] = numbers ? numbers[axis][own] : own;
            }
        csr_has_cells(matrix, cells[SPARSUM_ROWS], cells[SPARSUM_COLUMNS], length, found + first);
    }
    return found;
}

/* A test that has a view by now has left some pairs out of it. */
static scored_pairs find_scored(judge *job)
{
    const judging *asked = job->asked;
    const records *all = &asked->test->records;
    const bool *seen = find_records(job, job->kept, fitted_pairs(job), job->numbers);
    const bool *kept = job->view ? find_records(job, &job->memory, job->view, NULL) : NULL;
    int64_t *of_rows = arena_take(job->kept, asked->test->summary.rows, sizeof *of_rows);
    int64_t seen_count = 0;
    for (int64_t record = 0, count = of_rows ? all->count : 0; record < count; record++)
        if (!kept || kept[record]) {
            seen_count += seen[record];
            of_rows[all->numbers[SPARSUM_ROWS][record]] += !seen[record] || asked->keep_seen;
        }
    return (scored_pairs){seen, seen_count, of_rows};
}

/* Lists the users who have any record to score. */
static void find_users(judge *job)
{
    judging *asked = job->asked;
    int32_t rows = asked->test->summary.rows;
    if (!asked->pairs.seen)
        asked->pairs = find_scored(job);
    asked->records = arena_take(job->kept, rows, sizeof *asked->records);
    for (int judged = 0; judged < JUDGED; judged++)
        asked->rows[judged].metrics.seen_pairs = asked->pairs.seen_count;
    for (int32_t row = 0; asked->records && row < rows; row++)
        if (asked->pairs.of_rows[row] > 0) {
            int32_t user = job->users[row] = asked->users++;
            job->test_rows[user] = row;
            job->model_rows[user] = job->numbers[SPARSUM_ROWS][row];
            asked->records[user] = asked->pairs.of_rows[row];
        }
}

/* Empty if it doesn't apply. */
static void list_metric(listing *list, double metric)
{
    char digits[DIGITS_ROOM];
    *(metric < 0 ? digits : digits_of_float(digits, nearest_float(metric))) = '\0';
    listing_add(list, digits);
}

sparsum_status list_metrics(sparsum_context *context, const judged_row *rows, int count, bool intervals,
                            sparsum_result **result)
{
    static const char *const COLUMNS[] = {
        "model",         "rmse",          "mae",      "ndcg",      "recall",   "precision", "coverage",
        "unknown_users", "unknown_items", "ndcg_low", "ndcg_high", "rmse_low", "rmse_high"};
    listing list = {.context = context};
    for (const judged_row *row = rows; row < rows + count; row++) {
        const sparsum_metrics *found = &row->metrics;
        const double shares[] = {found->rmse,   found->mae,       found->ndcg,
                                 found->recall, found->precision, found->coverage};
        listing_add(&list, row->name);
        for (int at = 0; at < COUNT_OF(shares); at++)
            list_metric(&list, shares[at]);
        listing_add_integer(&list, found->unknown_users);
        listing_add_integer(&list, found->unknown_items);
        for (int metric = 0; intervals && metric < RESAMPLED_METRICS; metric++) {
            list_metric(&list, row->intervals[metric].low);
            list_metric(&list, row->intervals[metric].high);
        }
    }
    sparsum_status status =
        listing_finish(&list, COLUMNS, COUNT_OF(COLUMNS) - (intervals ? 0 : 2 * RESAMPLED_METRICS), result);
    if (status == SPARSUM_OK)
        (*result)->spelt_numbers = ~1ULL;
    return status;
}

/* Where the test is a log with returns, only what was kept is wanted. */
static void find_purchases(judge *job)
{
    sparsum_table *test = job->asked->test;
    if (job->asked->among_ratings ||
        (test->values_are < CALLED_AMOUNTS && table_first_negative(job->context, test) < 0))
        return;
    server use;
    bool implicit = server_open(job->context, job->model, &use) == SPARSUM_OK && !use.predicts_ratings;
    server_close(&use);
    if (implicit && test->single_use)
        test->single_use = false; /* its records are still needed */
    if (implicit)
        table_purchases(job->context, test, &job->view);
}

sparsum_status judge_model(arena *memory, const sparsum_model *model, judging *asked)
{
    const char *const names[JUDGED] = {model->summary.kind, "biases", "popularity", "recent-popularity",
                                       "buy-again"};
    for (int judged = 0; judged < JUDGED; judged++)
        asked->rows[judged] = (judged_row){.name = names[judged], .metrics = NO_METRICS};
    asked->users = 0;
    judge job = {.context = memory->context,
                 .model = model,
                 .asked = asked,
                 .kept = memory,
                 .memory = arena_in(memory->context, ON_HOST)};
    table_require_records(asked->test, job.context->error);
    match_ids(&job);
    find_purchases(&job);
    find_users(&job);
    if (asked->users > 0) {
        judge_ratings(&job);
        if (!job.view) /* only now, as it takes the records of a table for a single use */
            table_view(job.context, asked->test, SPARSUM_REPEATS_LAST, &job.view);
        judge_lists(&job);
    }
    arena_release(&job.memory);
    return context_status(job.context);
}

static sparsum_status check_inputs(sparsum_context *context, const sparsum_model *model,
                                   const sparsum_table *test, bool *keep_seen)
{
    if (test->summary.records == 0)
        return fail_at(context->error, test->name, 0, "there are no entries to test on");
    if (model->summary.rows == 0)
        return fail_at(
            context->error, model->name, 0,
            "the model has forgotten its users; evaluate one that was fitted without " OPT(forget_users));
    server use; /* which refuses a model that is no recommender, even if there is nothing to score */
    server_open(context, model, &use);
    server_close(&use);
    *keep_seen |= use.keeps_seen;
    return table_check_ids(context, test, TABLE_OF_PAIRS, model->ids);
}

sparsum_status sparsum_evaluate(sparsum_context *context, const sparsum_model *model, sparsum_table *test,
                                const sparsum_evaluate_options *options, sparsum_metrics *metrics,
                                sparsum_result **result, sparsum_error *error)
{
    if (!context || !model || !test || !result)
        return fail_null(error);
    *result = NULL;
    if (metrics && metrics->size < sizeof metrics->size)
        return fail(error_clear(error), SPARSUM_BAD_ARGUMENT,
                    "metrics must first be filled by sparsum_metrics_init");
    call own = call_begin(context, PHASE_COMPUTE, error);
    sparsum_evaluate_options chosen;
    options_take(&evaluate_options, options, &chosen, context->error);
    judging job = {.test = test,
                   .count = chosen.count,
                   .keep_seen = chosen.keep_seen,
                   .rank_by = chosen.rank_by,
                   .last = POPULARITY};
    arena memory = arena_in(context, ON_HOST);
    check_inputs(context, model, test, &job.keep_seen);
    judge_model(&memory, model, &job);
    job.rows[POPULARITY + 1] = job.rows[OWN_ITEMS];
    list_metrics(context, job.rows, POPULARITY + 1 + job.keep_seen, false, result);
    arena_release(&memory);
    if (context_ok(context) && metrics)
        sized_copy_out(metrics, metrics->size, &job.rows[MODEL].metrics, sizeof *metrics);
    return call_end(own);
}
