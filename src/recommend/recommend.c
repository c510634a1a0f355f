/* sparsum_recommend: from the lists of a batch of users to a result's rows. */
#include "base/error.h"
#include "base/memory.h"
#include "kernels/top_list.h"
#include "recommend/ranking.h"
#include "recommend/sources.h"
#include "runtime/options.h"
#include "runtime/result.h"
#include "table/near_miss.h"
#include "table/table.h"

enum { USER, RANK, ITEM, SCORE, SOURCE, COLUMNS };
enum { THREAD_ROWS = 1 << 14 };

static const sparsum_recommend_options DEFAULTS = {.size = sizeof DEFAULTS, .count = 10};

void sparsum_recommend_options_init(sparsum_recommend_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct recommender {
    ranking ranked;
    sparsum_ids *user_ids, *source_ids;
    arena host;

    /* For one batch. */
    int64_t *first_row; /* of each user */
    int32_t *numbers[COLUMNS];
    float *scores;
} recommender;

static int64_t fill_rows(const recommender *job)
{
    const block *seen = &job->ranked.batch;
    int32_t count = job->ranked.users.count;
    int threads = context_threads(job->host.context, (int64_t)seen->rows * count, THREAD_ROWS);
#pragma omp parallel for num_threads(threads)
    for (int32_t user = 0; user < seen->rows; user++) {
        const uint64_t *list = ranking_list(&job->ranked, user);
        int32_t length = count;
        while (length > 0 && !list[length - 1])
            length--;
        job->first_row[user + 1] = length;
    }
    for (int32_t user = 0; user < seen->rows; user++)
        job->first_row[user + 1] += job->first_row[user];
#pragma omp parallel for num_threads(threads)
    for (int32_t user = 0; user < seen->rows; user++) {
        const uint64_t *list = ranking_list(&job->ranked, user);
        for (int64_t row = job->first_row[user], place = 0; row < job->first_row[user + 1]; row++, place++) {
            int32_t item = top_index(list[place]);
            bool filler = job->ranked.use.fills_lists && top_score(list[place]) < 0;
            bool known = list != job->ranked.popular && !filler &&
                         server_knows(&job->ranked.use, SPARSUM_COLUMNS, item);
            job->numbers[USER][row] = seen->first_row + user;
            job->numbers[RANK][row] = (int32_t)place + 1;
            job->numbers[ITEM][row] = item;
            job->numbers[SOURCE][row] = known ? SOURCE_MODEL : SOURCE_FALLBACK;
            job->scores[row] = fminf(top_score(list[place]), FLT_MAX);
        }
    }
    return job->first_row[seen->rows];
}

/* A block gives no rows if its users have seen everything, which is not yet the end. */
static sparsum_status next(void *state, sparsum_result *result, int64_t *rows, sparsum_error *error)
{
    recommender *job = state;
    for (int column = 0; column < COLUMNS; column++)
        result->columns[column].values = column == SCORE ? (void *)job->scores : job->numbers[column];
    sparsum_status status = SPARSUM_OK;
    while (*rows == 0 && status == SPARSUM_OK && ranking_share_done(&job->ranked) < 1) {
        status = ranking_next(&job->ranked, error);
        result->fraction = ranking_share_done(&job->ranked);
        if (status == SPARSUM_OK)
            *rows = fill_rows(job);
    }
    return status;
}

static void destroy(void *state)
{
    recommender *job = state;
    ranking_close(&job->ranked);
    arena_release(&job->host);
    ids_free(job->user_ids);
    ids_free(job->source_ids);
    memory_free(job);
}

/* All users, or those asked for, each once. */
static sparsum_status list_users(const sparsum_model *model, const sparsum_recommend_options *options,
                                 recommender *job, ranking_request *request, sparsum_error *error)
{
    const sparsum_ids *known =
        options->history ? options->history->ids[SPARSUM_ROWS] : model->ids[SPARSUM_ROWS];
    if (!options->users && !options->history && known->count == 0)
        return fail_at(error, model->name, 0,
                       "the model has forgotten its users; give those to serve with --history");
    if (!options->users) {
        job->user_ids = ids_share(known);
        return SPARSUM_OK;
    }
    int32_t *rows = arena_take(&job->host, options->user_count, sizeof *rows, error);
    if (!rows)
        return job->host.status;
    sparsum_status status =
        near_miss_check(job->host.context, options->users, options->user_count, known, SPARSUM_ROWS, error);
    if (status == SPARSUM_OK)
        status = ids_new(&job->user_ids, error);
    for (int32_t index = 0, user; index < options->user_count && status == SPARSUM_OK; index++) {
        status = ids_add(job->user_ids, options->users[index], &user, error);
        if (status == SPARSUM_OK)
            rows[user] = sparsum_ids_find(known, options->users[index]);
        if (status == SPARSUM_OK && options->history && rows[user] < 0)
            status = fail_at(error, options->history->name, 0,
                             "there is no user %s; for the model's own users, drop --history",
                             phrase_quoted(options->users[index]).text);
    }
    request->rows = rows;
    request->users = status == SPARSUM_OK ? job->user_ids->count : 0;
    return status;
}

static sparsum_status take_buffers(recommender *job, sparsum_error *error)
{
    int64_t users = job->ranked.blocks.most_rows;
    int64_t rows = users * job->ranked.users.count;
    job->first_row = arena_take(&job->host, users + 1, sizeof(int64_t), error);
    job->scores = arena_take(&job->host, rows, sizeof(float), error);
    for (int column = 0; column < COLUMNS; column++)
        job->numbers[column] = column == SCORE ? NULL : arena_take(&job->host, rows, sizeof(int32_t), error);
    return job->host.status == SPARSUM_OK ? sources_new(&job->source_ids, error) : job->host.status;
}

static sparsum_status prepare(sparsum_context *context, const sparsum_model *model,
                              const sparsum_recommend_options *given, recommender *job, sparsum_error *error)
{
    sparsum_recommend_options options = DEFAULTS;
    sparsum_status status = options_merge(&options, sizeof options, given, error);
    if (status != SPARSUM_OK)
        return status;
    if (options.count < 1 || options.user_count < 0 || (unsigned)options.rank_by > SPARSUM_RANK_BY_RATING)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "count must be at least 1, user_count at least 0, and rank_by one of sparsum_rank_by");
    ranking_request request = {.count = options.count,
                               .rank_by = options.rank_by,
                               .history = options.history,
                               .keep_seen = options.keep_seen};
    /* The result outlives the options. */
    bool *allowed =
        options.allowed ? arena_take(&job->host, model->summary.columns, sizeof *allowed, error) : NULL;
    if (allowed)
        request.allowed = memcpy(allowed, options.allowed, (size_t)model->summary.columns * sizeof *allowed);
    status =
        job->host.status == SPARSUM_OK ? list_users(model, &options, job, &request, error) : job->host.status;
    if (status == SPARSUM_OK)
        status = ranking_open(context, model, &request, &job->ranked, error);
    return status == SPARSUM_OK ? take_buffers(job, error) : status;
}

sparsum_status sparsum_recommend(sparsum_context *context, const sparsum_model *model,
                                 const sparsum_recommend_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    recommender *job = memory_new(1, sizeof *job, error);
    if (!job)
        return SPARSUM_NO_MEMORY;
    job->host = arena_in(context, ON_HOST);
    phase before = context_enter(context, PHASE_COMPUTE);
    sparsum_status status = result_new(context, (result_producer){next, destroy, job}, result, error);
    if (status == SPARSUM_OK)
        status = prepare(context, model, options, job, error);
    if (status == SPARSUM_OK) {
        const sparsum_column columns[] = {{"user", SPARSUM_ID, job->user_ids, NULL, 1},
                                          {"rank", SPARSUM_INT32, NULL, NULL, 1},
                                          {"item", SPARSUM_ID, model->ids[SPARSUM_COLUMNS], NULL, 1},
                                          {"score", SPARSUM_FLOAT32, NULL, NULL, 1},
                                          {"source", SPARSUM_ID, job->source_ids, NULL, 1}};
        status = result_add_columns(*result, columns, COLUMNS, error);
        (*result)->item_column = ITEM;
    }
    context_enter(context, before);
    return result_finish(status, result);
}
