/* sparsum_recommend: from the lists of a batch of users to a result's rows. */
#include "base/top_list.h"
#include "model/sources.h"
#include "recommend/basket.h"
#include "recommend/reasons.h"
#include "runtime/result.h"
#include "table/ids/near_miss.h"
#include "table/table.h"

enum { USER, RANK, ITEM, SCORE, SOURCE, BECAUSE, COLUMNS };
enum { THREAD_ROWS = 1 << 14 };

#define OPTIONS_TYPE sparsum_recommend_options
DEFINE_OPTIONS(recommend,
               {OPTION(count), INTEGER_FROM(1), 10, .letter = 'n', .keyword = "n",
                .help = "items for each user (default 10)"},
               {OPTION_NAMED("user", users), OPTION_IDS, .keyword = "users",
                .help = "only this user; may be repeated (default: all)"},
               {OPTION(items), OPTION_IDS, .value = "ID[,ID]...",
                .help = "serve an anonymous basket of these items"},
               {OPTION(explain), OPTION_FLAG,
                .help = "add `because`: the user's items that gave most of each score"},
               {OPTION(keep_seen), OPTION_FLAG, .help = "list what a user has had, too"}, RANK_BY_OPTION)

typedef struct recommender {
    ranking ranked;
    sparsum_ids *user_ids, *source_ids;
    sparsum_table *basket;
    arena host;

    /* For one batch. */
    int64_t *first_row; /* of each user */
    int32_t *numbers[BECAUSE];
    reasons because;
    float *scores;
} recommender;

static int64_t fill_rows(const recommender *job)
{
    const block *seen = &job->ranked.batch;
    int32_t count = job->ranked.users.count;
    int threads = context_threads(job->host.context, (int64_t)seen->rows * count, THREAD_ROWS);
    PARALLEL_FOR(threads)
    for (int32_t user = 0; user < seen->rows; user++) {
        const uint64_t *list = ranking_list(&job->ranked, user);
        int32_t length = count;
        while (length > 0 && !list[length - 1])
            length--;
        job->first_row[user + 1] = length;
    }
    for (int32_t user = 0; user < seen->rows; user++)
        job->first_row[user + 1] += job->first_row[user];
    PARALLEL_FOR(threads)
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
static sparsum_status next(void *state, sparsum_result *result, int64_t *rows)
{
    recommender *job = state;
    for (int column = 0; column < BECAUSE; column++)
        result->columns[column].values = column == SCORE ? (void *)job->scores : job->numbers[column];
    while (*rows == 0 && ranking_share_done(&job->ranked) < 1 && ranking_next(&job->ranked) == SPARSUM_OK) {
        result->fraction = ranking_share_done(&job->ranked);
        *rows = fill_rows(job);
        if (job->ranked.users.explains)
            reasons_find(&job->ranked, job->first_row, &job->because);
    }
    return context_status(result->context);
}

static void release(void *state)
{
    recommender *job = state;
    ranking_close(&job->ranked);
    reasons_release(&job->because);
    sparsum_table_free(job->basket);
    arena_release(&job->host);
    ids_free(job->user_ids);
    ids_free(job->source_ids);
}

/* All users, or those asked for, each once. */
static sparsum_status list_users(const sparsum_model *model, const sparsum_recommend_options *options,
                                 recommender *job, ranking_request *request)
{
    sparsum_context *context = job->host.context;
    const sparsum_ids *known =
        options->history ? options->history->ids[SPARSUM_ROWS] : model->ids[SPARSUM_ROWS];
    if (!options->users && !options->history && known->count == 0)
        return fail_at(context->error, model->name, 0,
                       "the model has forgotten its users; give those to serve with " OPT(history));
    if (!options->users) {
        job->user_ids = ids_share(known);
        return SPARSUM_OK;
    }
    int32_t *rows = arena_take(&job->host, options->user_count, sizeof *rows);
    near_miss_check(context, options->users, options->user_count, known, SPARSUM_ROWS);
    if (ids_new(&job->user_ids, context->error) != SPARSUM_OK)
        return context_status(context);
    bool all_known = true;
    for (int32_t index = 0, user; index < options->user_count; index++) {
        if (ids_add(job->user_ids, options->users[index], &user, context->error) != SPARSUM_OK)
            return context_status(context);
        rows[user] = sparsum_ids_find(known, options->users[index]);
        if (options->history && rows[user] < 0)
            return fail_at(context->error, options->history->name, 0,
                           "there is no user %s; for the model's own users, drop " OPT(history), phrase_quoted(options->users[index]).text);
        all_known &= rows[user] >= 0;
    }
    if (all_known)
        ids_take_type(job->user_ids, known, known);
    request->rows = rows;
    request->users = job->user_ids->count;
    return SPARSUM_OK;
}

static sparsum_status take_buffers(recommender *job)
{
    int64_t users = job->ranked.blocks.most_rows;
    int64_t rows = users * job->ranked.users.count;
    job->first_row = arena_take(&job->host, users + 1, sizeof(int64_t));
    job->scores = arena_take(&job->host, rows, sizeof(float));
    for (int column = 0; column < BECAUSE; column++)
        job->numbers[column] = column == SCORE ? NULL : arena_take(&job->host, rows, sizeof(int32_t));
    return sources_new(&job->source_ids, job->host.context->error);
}

static sparsum_status prepare(sparsum_context *context, const sparsum_model *model,
                              const sparsum_recommend_options *given, recommender *job)
{
    sparsum_recommend_options options;
    if (options_take(&recommend_options, given, &options, context->error) != SPARSUM_OK)
        return context_status(context);
    job->host = arena_in(context, ON_HOST);
    if (options.items && (options.users || options.history))
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    OPT(items) " is one anonymous user's history; drop %s",
                        options.users ? OPT(user) : OPT(history));
    if (options.items &&
        basket_table(context, model, options.items, options.item_count, &job->basket) != SPARSUM_OK)
        return context_status(context);
    options.history = options.items ? job->basket : options.history;
    ranking_request request = {.count = options.count,
                               .rank_by = options.rank_by,
                               .history = options.history,
                               .keep_seen = options.keep_seen,
                               .is_basket = options.items,
                               .explains = options.explain};
    /* The result outlives the options. */
    bool *allowed = options.allowed ? arena_take(&job->host, model->summary.columns, sizeof *allowed) : NULL;
    if (allowed)
        request.allowed = memcpy(allowed, options.allowed, (size_t)model->summary.columns * sizeof *allowed);
    return UNTIL_FAILURE(list_users(model, &options, job, &request),
                         ranking_open(context, model, &request, &job->ranked), take_buffers(job));
}

sparsum_status sparsum_recommend(sparsum_context *context, const sparsum_model *model,
                                 const sparsum_recommend_options *options, sparsum_result **result,
                                 sparsum_error *error)
{
    if (!context || !model || !result)
        return fail_null(error);
    *result = NULL;
    call own = call_begin(context, PHASE_COMPUTE, error);
    recommender *job = result_new(context, next, release, sizeof *job, result);
    if (job && prepare(context, model, options, job) == SPARSUM_OK) {
        const sparsum_column columns[] = {
            {"user", SPARSUM_ID, job->user_ids, NULL, 1},
            {"rank", SPARSUM_INT32, NULL, NULL, 1},
            {"item", SPARSUM_ID, model->ids[SPARSUM_COLUMNS], NULL, 1},
            {"score", SPARSUM_FLOAT32, NULL, NULL, 1},
            {"source", SPARSUM_ID, job->source_ids, NULL, 1},
            {"because", SPARSUM_SET, model->ids[SPARSUM_COLUMNS], &job->because.column, 1}};
        result_add_columns(*result, columns, COLUMNS - !job->ranked.users.explains);
        (*result)->named_sets = job->ranked.users.explains ? BECAUSE : 0;
        (*result)->item_column = ITEM;
    }
    return result_finish(call_end(own), result);
}
