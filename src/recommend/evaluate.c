/* sparsum_evaluate: a model's errors and lists against a test table, beside two baselines. */
#include "recommend/evaluate.h"

#include <math.h>

#include "base/top_list.h"
#include "kernels/baseline.h"
#include "recommend/predictor.h"
#include "recommend/ranking.h"
#include "runtime/listing.h"
#include "table/matching.h"
#include "table/view.h"

enum { THREAD_PAIRS = 1 << 13, THREAD_USERS = 1 << 8 };

#define OPTIONS_TYPE sparsum_evaluate_options
DEFINE_OPTIONS(evaluate, EVALUATION_OPTIONS)

static const sparsum_metrics NO_METRICS = {sizeof NO_METRICS, -1, -1, -1, -1, -1, -1, 0, 0, 0};

void sparsum_metrics_init(sparsum_metrics *metrics, size_t size)
{
    sized_copy_out(metrics, size, &NO_METRICS, sizeof NO_METRICS);
}

typedef struct judge {
    sparsum_context *context;
    const sparsum_model *model;
    judging *asked;
    arena *kept; /* the caller's */
    arena memory;

    const csr *view;       /* of the test */
    int32_t *numbers[2];   /* in the model, for each of the test's rows and columns */
    int32_t *users;        /* for each of the test's rows that has a pair to score: its place among those, */
    int32_t *test_rows;    /* and for each of those: its row, and */
    int32_t *model_rows;   /* its number in the model */
    int32_t *test_columns; /* for each of the model's items: its column of the test, from 1; or 0 */
    bool *listed[JUDGED];
    uint64_t *by_popularity; /* all the model's items, as a sorted list; and */
    int32_t *places;         /* each one's place in it */
} judge;

/* For a row and a column of the model, or -1. */
static bool was_seen(const judge *job, int32_t row, int32_t column)
{
    return row >= 0 && column >= 0 &&
           csr_find(job->asked->fitted ? job->asked->fitted : &job->model->history, row, column) >= 0;
}

static bool is_left_out(const judge *job, int32_t row, int32_t column)
{
    return !job->asked->keep_seen && was_seen(job, row, column);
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

static const bool *find_seen(const judge *job)
{
    const records *all = &job->asked->test->records;
    bool *seen = arena_take(job->kept, all->count, sizeof *seen);
    int64_t count = seen ? all->count : 0;
    PARALLEL_FOR(context_threads(job->context, count, THREAD_PAIRS))
    for (int64_t record = 0; record < count; record++)
        seen[record] = was_seen(job, job->numbers[SPARSUM_ROWS][all->numbers[SPARSUM_ROWS][record]],
                                job->numbers[SPARSUM_COLUMNS][all->numbers[SPARSUM_COLUMNS][record]]);
    return seen;
}

/* Which records are of pairs that were kept; NULL if the test has no view yet, as then all are. */
static const bool *find_kept(judge *job)
{
    const records *all = &job->asked->test->records;
    bool *kept = job->view ? arena_take(&job->memory, all->count, sizeof *kept) : NULL;
    int64_t count = kept ? all->count : 0;
    PARALLEL_FOR(context_threads(job->context, count, THREAD_PAIRS))
    for (int64_t record = 0; record < count; record++)
        kept[record] = csr_find(job->view, all->numbers[SPARSUM_ROWS][record],
                                all->numbers[SPARSUM_COLUMNS][record]) >= 0;
    return kept;
}

/* Counts the records that the model was fitted to, and lists the users who have any to score. */
static void find_users(judge *job)
{
    judging *asked = job->asked;
    const records *all = &asked->test->records;
    int32_t rows = asked->test->summary.rows;
    const bool *seen = asked->seen = asked->seen ? asked->seen : find_seen(job);
    const bool *kept = find_kept(job);
    int64_t *scored = asked->records = arena_take(job->kept, rows, sizeof *scored);
    if (!scored)
        return;
    int64_t seen_pairs = 0;
    for (int64_t record = 0; record < all->count; record++)
        if (!kept || kept[record]) {
            seen_pairs += seen[record];
            scored[all->numbers[SPARSUM_ROWS][record]] += !seen[record] || asked->keep_seen;
        }
    for (int judged = 0; judged < JUDGED; judged++)
        asked->rows[judged].metrics.seen_pairs = seen_pairs;
    for (int32_t row = 0; row < rows; row++)
        if (scored[row] > 0) {
            int32_t user = job->users[row] = asked->users++;
            job->test_rows[user] = row;
            job->model_rows[user] = job->numbers[SPARSUM_ROWS][row];
            scored[user] = scored[row];
        }
}

/* For the model, and for the baseline unless it is NULL. */
static void add_errors(judge *job, const predictor *pairs, const factors *baseline)
{
    const records *truth = &job->asked->test->records;
    const pair_batch *batch = &pairs->batch;
    for (int32_t at = 0; at < batch->count; at++) {
        int32_t row = batch->numbers[SPARSUM_ROWS][at];
        int32_t column = batch->numbers[SPARSUM_COLUMNS][at];
        if (job->asked->seen[pairs->first + at] && !job->asked->keep_seen)
            continue;
        int32_t user = job->users[truth->numbers[SPARSUM_ROWS][pairs->first + at]];
        for (int judged = MODEL; judged <= (baseline ? BIASES : MODEL); judged++) {
            judged_row *sums = &job->asked->rows[judged];
            double miss = (double)truth->values[pairs->first + at] -
                          (judged == MODEL ? batch->predictions[at] : factors_predict(baseline, row, column));
            sums->of_users[RMSE][user] += miss * miss;
            sums->metrics.rmse += miss * miss;
            sums->metrics.mae += fabs(miss);
        }
    }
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
    while (predictor_next(pairs) == SPARSUM_OK && pairs->batch.count > 0)
        add_errors(job, pairs, last == BIASES ? &baseline : NULL);
    for (int judged = MODEL; judged <= last; judged++) {
        sparsum_metrics *sums = &asked->rows[judged].metrics;
        double scored = (double)(asked->test->records.count - (asked->keep_seen ? 0 : sums->seen_pairs));
        sums->rmse = sqrt(sums->rmse / scored);
        sums->mae /= scored;
    }
}

/* A model of weighted values predicts on another scale than the test's. */
static void judge_ratings(judge *job)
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

static void count_unknown(judge *job, const server *use)
{
    int32_t *degrees = arena_take(&job->memory, job->view->columns, sizeof *degrees);
    csr_count(job->context, job->view, SPARSUM_COLUMNS, degrees);
    for (int judged = 0; judged < JUDGED && context_ok(job->context); judged++) {
        sparsum_metrics *sums = &job->asked->rows[judged].metrics;
        for (int32_t user = 0; user < job->asked->users; user++)
            sums->unknown_users += !server_knows(use, SPARSUM_ROWS, job->model_rows[user]);
        for (int32_t column = 0; column < job->view->columns; column++)
            sums->unknown_items += degrees[column] > 0 &&
                                   !server_knows(use, SPARSUM_COLUMNS, job->numbers[SPARSUM_COLUMNS][column]);
    }
}

/* The user's test items that count. */
static int32_t count_wanted(const judge *job, int32_t user)
{
    const int64_t *offsets = job->view->offsets + job->test_rows[user];
    if (job->asked->rows[MODEL].metrics.seen_pairs == 0)
        return (int32_t)(offsets[1] - offsets[0]);
    int32_t wanted = 0;
    for (int64_t at = offsets[0]; at < offsets[1]; at++)
        wanted +=
            !is_left_out(job, job->model_rows[user], job->numbers[SPARSUM_COLUMNS][job->view->indices[at]]);
    return wanted;
}

/* What a user's lists have found. */
typedef struct user_hits {
    int32_t wanted;
    int32_t hits[JUDGED];
} user_hits;

/* Judges the first items of a list that are not left out, on any thread. */
static void judge_list(const judge *job, int judged, int32_t user, const uint64_t *list, int32_t length,
                       user_hits *own)
{
    int32_t count = job->asked->count;
    int32_t hits = 0;
    double gain = 0;
    double ideal = 0;
    for (int32_t at = 0, place = 0; at < length && list[at] && place < count; at++) {
        int32_t item = top_index(list[at]);
        if ((judged != MODEL || job->asked->fitted) && is_left_out(job, job->model_rows[user], item))
            continue;
        if (!__atomic_load_n(&job->listed[judged][item], __ATOMIC_RELAXED))
            __atomic_store_n(&job->listed[judged][item], true, __ATOMIC_RELAXED);
        if (csr_find(job->view, job->test_rows[user], job->test_columns[item] - 1) >= 0) {
            hits++;
            gain += 1 / log2(place + 2.0);
        }
        place++;
    }
    for (int32_t place = 0; hits > 0 && place < smaller(count, own->wanted); place++)
        ideal += 1 / log2(place + 2.0);
    job->asked->rows[judged].of_users[NDCG][user] = hits > 0 ? gain / ideal : 0;
    own->hits[judged] = hits;
}

/* In the users' order, so that the threads change no sum. */
static void add_hits(judging *asked, int32_t user, const user_hits *own)
{
    for (int judged = MODEL; judged < JUDGED; judged++) {
        judged_row *row = &asked->rows[judged];
        if (own->hits[judged] > 0) {
            row->metrics.ndcg += row->of_users[NDCG][user];
            row->metrics.recall += (double)own->hits[judged] / own->wanted;
            row->metrics.precision += (double)own->hits[judged] / asked->count;
        }
    }
}

/* The user's own items, those with the most events first and then the most popular; and after them the
 * popular ones. */
static void list_own_items(const judge *job, const server *use, int32_t user, uint64_t *list)
{
    const uint64_t *popular = job->by_popularity;
    int32_t depth = job->model->summary.columns;
    const csr *seen = &job->model->history;
    int32_t row = job->model_rows[user];
    int32_t count = (int32_t)smaller(job->asked->count, depth);
    int32_t length = 0;
    memset(list, 0, (size_t)count * sizeof *list);
    for (int64_t at = row < 0 ? 0 : seen->offsets[row]; row >= 0 && at < seen->offsets[row + 1];
         at++, length++)
        top_offer(list, count,
                  top_key(use->event_counts ? use->event_counts[at] : 1, job->places[seen->indices[at]]));
    top_sort(list, count);
    for (int32_t at = 0; at < smaller(length, count); at++)
        list[at] = top_key(1, top_index(job->by_popularity[top_index(list[at])]));
    for (int32_t at = 0; length < count && at < depth && popular[at]; at++)
        if (row < 0 || csr_find(seen, row, top_index(popular[at])) < 0)
            list[length++] = popular[at];
}

static void order_items(judge *job, const server *use)
{
    int32_t items = job->model->summary.columns;
    job->by_popularity = arena_take(&job->memory, items, sizeof *job->by_popularity);
    job->places = arena_take(&job->memory, items, sizeof *job->places);
    if (!job->places)
        return;
    for (int32_t item = 0; item < items; item++)
        top_offer(job->by_popularity, items, top_key((float)use->column_degrees[item], item));
    top_sort(job->by_popularity, items);
    for (int32_t place = 0; place < items; place++)
        job->places[top_index(job->by_popularity[place])] = place;
}

static void sum_lists(judge *job, ranking *ranked)
{
    const judging *asked = job->asked;
    int32_t most_seen = 0;
    for (int32_t user = 0; user < asked->users; user++)
        most_seen = (int32_t)larger(most_seen, csr_row_length(&ranked->users.seen, user));
    int32_t depth = (int32_t)smaller((int64_t)most_seen + asked->count, job->model->summary.columns);
    uint64_t *popular = arena_take(&job->memory, 2LL * depth, sizeof *popular);
    int32_t count = ranked->users.count;
    int threads = context_threads(job->context, ranked->blocks.most_rows, THREAD_USERS);
    uint64_t *own_lists =
        arena_take(&job->memory, asked->keep_seen ? (int64_t)threads * count : 0, sizeof(uint64_t));
    user_hits *found = arena_take(&job->memory, ranked->blocks.most_rows, sizeof *found);
    if (asked->keep_seen)
        order_items(job, &ranked->use);
    if (!context_ok(job->context))
        return;
    for (int judged = POPULARITY; judged <= asked->last; judged++)
        list_popular(ranked, judged == POPULARITY ? ranked->use.column_degrees : asked->recent, NULL, depth,
                     popular + (judged == POPULARITY ? 0 : depth));
    while (ranking_share_done(ranked) < 1 && ranking_next(ranked) == SPARSUM_OK) {
        PARALLEL_FOR(threads, schedule(dynamic, 64))
        for (int32_t member = 0; member < ranked->batch.rows; member++) {
            int32_t user = ranked->batch.first_row + member;
            user_hits *own = &found[member];
            own->wanted = count_wanted(job, user);
            judge_list(job, MODEL, user, ranking_list(ranked, member), count, own);
            for (int judged = POPULARITY; judged <= asked->last; judged++)
                judge_list(job, judged, user, popular + (judged == POPULARITY ? 0 : depth), depth, own);
            if (asked->keep_seen) {
                uint64_t *list = own_lists + (int64_t)omp_get_thread_num() * count;
                list_own_items(job, &ranked->use, user, list);
                judge_list(job, OWN_ITEMS, user, list, count, own);
            }
        }
        for (int32_t member = 0; member < ranked->batch.rows; member++)
            add_hits(job->asked, ranked->batch.first_row + member, &found[member]);
    }
}

static void judge_lists(judge *job)
{
    judging *asked = job->asked;
    int rankers[JUDGED];
    int count = 0;
    for (int judged = MODEL; judged < JUDGED; judged++)
        if (judged == OWN_ITEMS ? asked->keep_seen : judged != BIASES && judged <= asked->last)
            rankers[count++] = judged;
    for (int at = 0; at < count; at++) {
        sparsum_metrics *sums = &asked->rows[rankers[at]].metrics;
        sums->ndcg = sums->recall = sums->precision = sums->coverage = 0;
        asked->rows[rankers[at]].of_users[NDCG] = arena_take(job->kept, asked->users, sizeof(double));
    }
    ranking ranked;
    ranking_request request = {
        .rows = job->model_rows, .users = asked->users, .count = asked->count, .keep_seen = asked->keep_seen};
    if (ranking_open(job->context, job->model, &request, &ranked) == SPARSUM_OK) {
        count_unknown(job, &ranked.use);
        sum_lists(job, &ranked);
    }
    ranking_close(&ranked);
    for (int at = 0; at < count; at++) {
        sparsum_metrics *sums = &asked->rows[rankers[at]].metrics;
        for (int32_t item = 0; item < job->model->summary.columns; item++)
            sums->coverage += job->listed[rankers[at]][item];
        sums->coverage /= job->model->summary.columns;
        sums->ndcg /= asked->users;
        sums->recall /= asked->users;
        sums->precision /= asked->users;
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
    judging job = {.test = test, .count = chosen.count, .keep_seen = chosen.keep_seen, .last = POPULARITY};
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
