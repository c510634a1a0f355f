/* Serving a factor model, on either device. */
#include <math.h>
#include <string.h>

#include "base/error.h"
#include "dist/placement.h"
#include "factor/als.h"
#include "kernels/top_scores.h"
#include "recommend/server.h"

enum { PANEL_SLACK = 256, RESULT_COLUMNS = 5 };

typedef struct factor_state {
    factor_model arrays;
    factors on_device; /* for predicting */
    factor_side users; /* for ranking */
    bool blends;       /* popularity with the predictions */
    top_search search;
    int32_t *no_offsets; /* of a batch that has seen nothing */
} factor_state;

static sparsum_status open_model(server *use, sparsum_error *error)
{
    factor_state *state = use->state = arena_take(&use->host, 1, sizeof *state, error);
    if (!state)
        return use->host.status;
    sparsum_status status = factor_model_find(use->model, &state->arrays, error);
    use->column_degrees = state->arrays.column_degrees;
    use->predicts_ratings = !factor_model_is_implicit(&state->arrays);
    return status;
}

static sparsum_status start_predicting(server *use, int64_t pairs, sparsum_error *error)
{
    factor_state *state = use->state;
    const factors *model = &state->arrays.factors;
    double count = (double)smaller(PAIR_BATCH, pairs);
    double owners = (double)model->sides[SPARSUM_ROWS].count + model->sides[SPARSUM_COLUMNS].count;
    /* No time is given: copying a pair to the GPU and back costs about as much as predicting it here. */
    job_needs estimate = {
        .what = "predicting",
        .advice = "raise --memory-limit",
        .bytes = {
            [ON_HOST] = 16 * count, [ON_GPU] = 12 * count + owners * (model->rank + 1) * sizeof(float)}};
    sparsum_status status = device_choose(use->context, &estimate, error);
    if (status != SPARSUM_OK)
        return status;
    use->device = arena_in(use->context, use->context->space);
    state->on_device = *model;
    for (int axis = 0; axis < 2; axis++) {
        const factor_side *side = &model->sides[axis];
        state->on_device.sides[axis] =
            factor_side_mirror(&use->device, side, model->rank, 0, side->count, error);
    }
    return use->device.status;
}

static sparsum_status
predict(server *use, const pair_batch *pairs,
        int32_t *sources, // NOLINT(readability-non-const-parameter): other kinds write it
        sparsum_error *error)
{
    (void)sources;
    const factor_state *state = use->state;
    return factors_predict_pairs(use->context, use->device.space, &state->on_device, pairs, error);
}

static sparsum_status fold_in(server *use, const ranked_users *users, sparsum_error *error)
{
    factor_state *state = use->state;
    if (!state->arrays.objective.numbers)
        return fail_at(error, use->model->name, 0,
                       "the model doesn't say how it was fitted, which new users need; fit it again");
    return users->seen.entries == 0 ? SPARSUM_OK
                                    : als_fold_in(use->context, users->newcomers, &state->arrays,
                                                  &users->seen, &state->users, error);
}

static sparsum_status gather_factors(server *use, const ranked_users *users, sparsum_error *error)
{
    factor_state *state = use->state;
    const factor_side *all = &state->arrays.factors.sides[SPARSUM_ROWS];
    int64_t rank = state->arrays.factors.rank;
    state->users = *all;
    if (!users->rows && !users->newcomers)
        return SPARSUM_OK;
    state->users.count = users->seen.rows;
    state->users.vectors = arena_take(&use->host, users->seen.rows * rank, sizeof(float), error);
    state->users.biases = arena_take(&use->host, users->seen.rows, sizeof(float), error);
    if (users->newcomers)
        return use->host.status == SPARSUM_OK ? fold_in(use, users, error) : use->host.status;
    for (int32_t user = 0; user < users->seen.rows && use->host.status == SPARSUM_OK; user++) {
        int32_t row = users->rows[user];
        if (row < 0)
            continue;
        memcpy(state->users.vectors + user * rank, all->vectors + row * rank, (size_t)rank * sizeof(float));
        state->users.biases[user] = all->biases[row];
    }
    return use->host.status;
}

/* The items as they are packed; and as they came too, on the GPU or where they are rescaled. */
static double item_bytes(const factor_state *state, memory_space space)
{
    const top_search *search = &state->search;
    return (space == ON_GPU || state->blends ? 2.0 : 1.0) * ((double)search->items + PANEL_SLACK) *
           (search->rank + 8) * sizeof(float);
}

static double user_bytes(const top_search *search, memory_space space)
{
    double list = (double)search->count * sizeof(uint64_t);
    return 16 + list +
           (space == ON_GPU ? 2.0 * (search->rank + 8) : (double)search->count * RESULT_COLUMNS) *
               sizeof(float);
}

static sparsum_status choose_device(sparsum_context *context, const factor_state *state, const csr *seen,
                                    sparsum_error *error)
{
    const top_search *search = &state->search;
    const double seconds_a_product = 2.5e-11;
    job_needs estimate = {.what = "recommending",
                          .advice = "raise --memory-limit, or lower -n",
                          .core_seconds =
                              (double)seen->rows * search->items * (search->rank + 8) * seconds_a_product};
    for (memory_space space = ON_HOST; space < SPACES; space++)
        estimate.bytes[space] =
            item_bytes(state, space) + 4 * user_bytes(search, space) + 8.0 * search->items;
    /* Under a limit, batches shrink to fit; without one, they follow the size of the card. */
    if (!context->memory_limit)
        estimate.bytes[ON_GPU] +=
            (double)smaller(seen->rows, RANKED_AT_ONCE / search->count) * user_bytes(search, ON_GPU) +
            (double)smaller(seen->entries, context->block_entries) * sizeof(int32_t);
    return device_choose(context, &estimate, error);
}

/* NULL if there is no room. */
static float *scaled_copy(arena *memory, const float *numbers, int64_t count, double weight,
                          sparsum_error *error)
{
    float *copy = arena_take(memory, count, sizeof *copy, error);
    for (int64_t at = 0; copy && at < count; at++)
        copy[at] = nearest_float(weight * numbers[at]);
    return copy;
}

/* A blended score, ln(1 + entries) + (prediction - mean) / range, is a product with biases as a prediction
 * is: the items' vectors and all biases are rescaled, and popularity joins the items' biases. */
static sparsum_status pack_items(server *use, const bool *allowed, const top_steps *steps,
                                 sparsum_error *error)
{
    factor_state *state = use->state;
    top_search *search = &state->search;
    factor_side items = state->arrays.factors.sides[SPARSUM_COLUMNS];
    double weight = state->blends ? rating_weight(factor_model_range(use->model, &state->arrays)) : 1;
    arena scratch = arena_in(use->context, ON_HOST);
    items.biases = scaled_copy(&scratch, items.biases, items.count, weight, error);
    if (state->blends) {
        search->mean = 0;
        items.vectors =
            scaled_copy(&scratch, items.vectors, (int64_t)items.count * search->rank, weight, error);
        state->users.biases = scaled_copy(&use->host, state->users.biases, state->users.count, weight, error);
    }
    sparsum_status status = scratch.status == SPARSUM_OK ? use->host.status : scratch.status;
    for (int32_t item = 0; item < items.count && status == SPARSUM_OK; item++)
        if (allowed && !allowed[item])
            items.biases[item] = -INFINITY;
        else if (state->blends)
            items.biases[item] += (float)log1p(use->column_degrees[item]);
    if (status == SPARSUM_OK)
        status = steps->pack_items(search, &items, error);
    arena_release(&scratch);
    return status;
}

static sparsum_status start_ranking(server *use, const ranked_users *users, batch_limits *limits,
                                    sparsum_error *error)
{
    if (users->rank_by == SPARSUM_RANK_BY_SIMILARITY)
        return fail(error, SPARSUM_BAD_ARGUMENT,
                    "a factor model has no similarities; --rank-by similarity is for a knn model");
    sparsum_context *context = use->context;
    factor_state *state = use->state;
    const factors *model = &state->arrays.factors;
    top_search *search = &state->search;
    *search = (top_search){.rank = model->rank,
                           .mean = model->mean,
                           .items = use->model->summary.columns,
                           .count = users->count};
    state->blends = use->predicts_ratings && users->rank_by == SPARSUM_RANK_BY_AUTO;
    sparsum_status status = gather_factors(use, users, error);
    if (status == SPARSUM_OK)
        status = choose_device(context, state, &users->seen, error);
    if (status != SPARSUM_OK)
        return status;
    search->memory = arena_in(context, context->space);
    const top_steps *steps = top_steps_for(context->space);
    /* A third of what the items leave goes to the users, and a third to what they have seen. */
    double share = (device_budget(context) - item_bytes(state, context->space)) / 3;
    limits->users =
        smaller(steps->batch_users(search), (int64_t)(share / user_bytes(search, context->space)));
    limits->entries = (int64_t)(share / sizeof(int32_t));
    if (users->keep_seen)
        state->no_offsets = arena_take(&use->host, users->seen.rows + 1LL, sizeof(int32_t), error);
    return use->host.status == SPARSUM_OK ? pack_items(use, users->allowed, steps, error) : use->host.status;
}

static sparsum_status rank(server *use, const ranked_users *users, const block *seen, uint64_t *lists,
                           sparsum_error *error)
{
    const factor_state *state = use->state;
    block hidden = *seen;
    hidden.values = NULL;
    if (users->keep_seen) {
        hidden.entries = 0;
        hidden.offsets = state->no_offsets;
    }
    return top_steps_for(state->search.memory.space)
        ->select(&state->search, &state->users, &hidden, lists, error);
}

static void close_model(server *use)
{
    arena_release(&((factor_state *)use->state)->search.memory);
}

const server_steps FACTOR_SERVER = {FACTOR_KIND,   open_model, start_predicting, predict,
                                    start_ranking, rank,       close_model};
