/* sparsum_recommend: a block of users at a time, from the device's lists to a result's rows. */
#include <float.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/result.h"
#include "device/choose.h"
#include "kernels/top_list.h"
#include "kernels/top_scores.h"
#include "recommend/audience.h"
#include "recommend/sources.h"

enum { USER, RANK, ITEM, SCORE, SOURCE, COLUMNS };
enum { BATCH_ROWS = 1 << 22, THREAD_ROWS = 1 << 14, PANEL_SLACK = 256 };

static const sparsum_recommend_options DEFAULTS = {.size = sizeof DEFAULTS, .count = 10};

void sparsum_recommend_options_init(sparsum_recommend_options *options, size_t size)
{
    options_init(options, size, &DEFAULTS, sizeof DEFAULTS);
}

typedef struct recommender {
    factor_model arrays;
    audience users;
    sparsum_ids *source_ids;
    arena host;
    top_search search;
    block_iterator blocks;
    uint64_t *popular; /* the list for a user who has no entries */

    /* For one batch. */
    uint64_t *lists;
    int64_t *first_row; /* of each user */
    int32_t *numbers[COLUMNS];
    float *scores;
} recommender;

static const uint64_t *list_of(const recommender *job, const block *seen, int32_t user)
{
    bool known = seen->offsets[user + 1] > seen->offsets[user];
    return known ? job->lists + (int64_t)user * job->search.count : job->popular;
}

static int64_t fill_rows(const recommender *job, const block *seen)
{
    int32_t count = job->search.count;
    int threads = context_threads(job->host.context, (int64_t)seen->rows * count, THREAD_ROWS);
#pragma omp parallel for num_threads(threads)
    for (int32_t user = 0; user < seen->rows; user++) {
        const uint64_t *list = list_of(job, seen, user);
        int32_t length = count;
        while (length > 0 && !list[length - 1])
            length--;
        job->first_row[user + 1] = length;
    }
    for (int32_t user = 0; user < seen->rows; user++)
        job->first_row[user + 1] += job->first_row[user];
#pragma omp parallel for num_threads(threads)
    for (int32_t user = 0; user < seen->rows; user++) {
        const uint64_t *list = list_of(job, seen, user);
        for (int64_t row = job->first_row[user], place = 0; row < job->first_row[user + 1]; row++, place++) {
            int32_t item = top_index(list[place]);
            bool known = list != job->popular && job->arrays.column_degrees[item] > 0;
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
    while (*rows == 0 && status == SPARSUM_OK && job->blocks.next_row < job->users.seen.rows) {
        block seen;
        status = blocks_next(&job->blocks, &seen, error);
        if (status == SPARSUM_OK)
            status = top_steps_for(job->search.memory.space)
                         ->select(&job->search, &job->users.factors, &seen, job->lists, error);
        result->fraction = (double)job->blocks.next_row / job->users.seen.rows;
        if (status == SPARSUM_OK)
            status = context_progress(result->context, "recommending", result->fraction, error);
        if (status == SPARSUM_OK)
            *rows = fill_rows(job, &seen);
    }
    return status;
}

static void destroy(void *state)
{
    recommender *job = state;
    blocks_release(&job->blocks);
    arena_release(&job->search.memory);
    arena_release(&job->host);
    ids_free(job->users.ids);
    ids_free(job->source_ids);
    memory_free(job);
}

/* The items as they are packed, and on the GPU as they came too. */
static double item_bytes(const top_search *search, memory_space space)
{
    return (space == ON_GPU ? 2.0 : 1.0) * ((double)search->items + PANEL_SLACK) * (search->rank + 8) *
           sizeof(float);
}

static double user_bytes(const top_search *search, memory_space space)
{
    double list = (double)search->count * sizeof(uint64_t);
    return 16 + list +
           (space == ON_GPU ? 2.0 * (search->rank + 8) : (double)search->count * COLUMNS) * sizeof(float);
}

static sparsum_status start_search(sparsum_context *context, recommender *state, sparsum_error *error)
{
    const double seconds_a_product = 2.5e-11;
    top_search *search = &state->search;
    job_needs estimate = {.what = "recommending",
                          .advice = "raise --memory-limit, or lower -n",
                          .core_seconds = (double)state->users.seen.rows * search->items *
                                          (search->rank + 8) * seconds_a_product};
    for (memory_space space = ON_HOST; space < SPACES; space++)
        estimate.bytes[space] =
            item_bytes(search, space) + 4 * user_bytes(search, space) + 8.0 * search->items;
    /* Under a limit, batches shrink to fit; without one, they follow the size of the card. */
    if (!context->memory_limit)
        estimate.bytes[ON_GPU] +=
            (double)smaller(state->users.seen.rows, BATCH_ROWS / search->count) * user_bytes(search, ON_GPU) +
            (double)smaller(state->users.seen.entries, context->block_entries) * sizeof(int32_t);
    sparsum_status status = device_choose(context, &estimate, error);
    if (status != SPARSUM_OK)
        return status;
    search->memory = arena_in(context, context->space);
    const top_steps *steps = top_steps_for(context->space);
    /* A third of what the items leave goes to the users, and a third to what they have seen. */
    double share = (device_budget(context) - item_bytes(search, context->space)) / 3;
    int64_t users =
        smaller(steps->batch_users(search), (int64_t)(share / user_bytes(search, context->space)));
    state->blocks = blocks_of(context, &state->users.seen, smaller(users, BATCH_ROWS / search->count),
                              (int64_t)(share / sizeof(int32_t)));
    return steps->pack_items(search, &state->arrays.factors.sides[SPARSUM_COLUMNS], error);
}

static sparsum_status take_buffers(recommender *job, sparsum_error *error)
{
    int32_t count = job->search.count;
    int64_t rows = (int64_t)job->blocks.most_rows * count;
    job->popular = arena_take(&job->host, count, sizeof(uint64_t), error);
    job->lists = arena_take(&job->host, rows, sizeof(uint64_t), error);
    job->first_row = arena_take(&job->host, (int64_t)job->blocks.most_rows + 1, sizeof(int64_t), error);
    job->scores = arena_take(&job->host, rows, sizeof(float), error);
    for (int column = 0; column < COLUMNS; column++)
        job->numbers[column] = column == SCORE ? NULL : arena_take(&job->host, rows, sizeof(int32_t), error);
    if (job->host.status != SPARSUM_OK)
        return job->host.status;
    for (int32_t item = 0; item < job->search.items; item++)
        if (job->arrays.column_degrees[item] > 0)
            top_offer(job->popular, count, top_key((float)job->arrays.column_degrees[item], item));
    top_sort(job->popular, count);
    return sources_new(&job->source_ids, error);
}

static sparsum_status prepare(sparsum_context *context, const sparsum_model *model,
                              const sparsum_recommend_options *given, recommender *job, sparsum_error *error)
{
    sparsum_recommend_options options = DEFAULTS;
    sparsum_status status = options_merge(&options, sizeof options, given, error);
    if (status != SPARSUM_OK)
        return status;
    if (options.count < 1 || options.user_count < 0)
        return fail(error, SPARSUM_BAD_ARGUMENT, "count must be at least 1, and user_count at least 0");
    status = factor_model_find(model, &job->arrays, error);
    if (status == SPARSUM_OK)
        status = audience_gather(&job->host, model, &job->arrays.factors, &options, &job->users, error);
    job->search = (top_search){.rank = job->arrays.factors.rank,
                               .mean = job->arrays.factors.mean,
                               .items = model->summary.columns,
                               .count = (int32_t)smaller(options.count, model->summary.columns)};
    if (status == SPARSUM_OK)
        status = start_search(context, job, error);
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
        const sparsum_column columns[] = {{"user", SPARSUM_ID, job->users.ids, NULL, 1},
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
