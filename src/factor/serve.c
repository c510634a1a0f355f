/* Serving a factor model, on either device. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "dist/placement.h"
#include "factor/als.h"
#include "factor/explain.h"
#include "kernels/screen.h"
#include "kernels/top_scores.h"
#include "model/server.h"

enum { PANEL_SLACK = 256, RESULT_COLUMNS = 5, THREAD_FLOATS = 1 << 18 };

typedef struct factor_state {
    factor_model arrays;
    factors on_device; /* for predicting */
    int64_t batch_pairs;
    factor_side users; /* for ranking */
    const csr *seen;
    bool blends;                /* popularity with the predictions */
    double weight;              /* of those */
    const coded_vectors *coded; /* if a few users are screened */
    const float *biases;        /* of the items, as they count in a list */
    top_search search;
    const double *shared_gram; /* for explaining */
    int32_t *no_offsets;       /* of a batch that has seen nothing */
} factor_state;

static sparsum_status open_model(server *use)
{
    factor_state *state = use->state = arena_take(&use->host, 1, sizeof *state);
    if (!state)
        return context_status(use->context);
    sparsum_status status = factor_model_find(use->model, &state->arrays, use->context->error);
    use->column_degrees = state->arrays.column_degrees;
    use->predicts_ratings = !factor_model_is_implicit(&state->arrays);
    if (status == SPARSUM_OK && !use->predicts_ratings)
        use->liked = state->arrays.objective.numbers[OBJECTIVE_MEDIAN];
    else if (status == SPARSUM_OK)
        use->liked = state->arrays.factors.highest < FLT_MAX ? state->arrays.factors.highest : NAN;
    return status;
}

static factors mirror_factors(arena *memory, factors model)
{
    for (int axis = 0; axis < 2; axis++)
        model.sides[axis] =
            factor_side_mirror(memory, &model.sides[axis], model.rank, 0, model.sides[axis].count);
    return model;
}

static void plan_predicting(sparsum_context *context, const void *data)
{
    const factor_state *state = data;
    arena memory = arena_in(context, context->space);
    mirror_factors(&memory, state->arrays.factors);
    arena_take(&memory, state->batch_pairs, context->space == ON_GPU ? 12 : 16);
}

static sparsum_status start_predicting(server *use, int64_t pairs)
{
    factor_state *state = use->state;
    state->batch_pairs = smaller(PAIR_BATCH, pairs);
    /* No time is given: copying a pair to the GPU and back costs about as much as predicting it here. */
    device_choose(use->context,
                  &(job_needs){"predicting", "raise " OPT(memory_limit), 0, plan_predicting, state, false});
    use->device = arena_in(use->context, use->context->space);
    state->on_device = mirror_factors(&use->device, state->arrays.factors);
    return context_status(use->context);
}

static sparsum_status predict(server *use, const pair_batch *pairs, int32_t *sources)
{
    (void)sources;
    const factor_state *state = use->state;
    return factors_predict_pairs(use->context, use->device.space, &state->on_device, pairs);
}

static void fold_in(server *use, const ranked_users *users, double ranking_seconds)
{
    factor_state *state = use->state;
    if (!state->arrays.objective.numbers)
        error_set(use->context->error, SPARSUM_BAD_DATA, use->model->name, 0,
                  "the model doesn't say how it was fitted, which new users need; fit it again");
    else if (users->seen.entries > 0)
        als_fold_in(use->context, users->newcomers, &state->arrays, &users->seen, ranking_seconds,
                    &state->users);
}

static void gather_factors(server *use, const ranked_users *users, double ranking_seconds)
{
    factor_state *state = use->state;
    const factor_side *all = &state->arrays.factors.sides[SPARSUM_ROWS];
    int64_t rank = state->arrays.factors.rank;
    state->users = *all;
    if (!users->rows && !users->newcomers)
        return;
    state->users.count = users->seen.rows;
    state->users.vectors = arena_take(&use->host, users->seen.rows * rank, sizeof(float));
    state->users.biases = arena_take(&use->host, users->seen.rows, sizeof(float));
    if (users->newcomers) {
        fold_in(use, users, ranking_seconds);
        return;
    }
    int32_t count = context_ok(use->context) ? users->seen.rows : 0;
    PARALLEL_FOR(context_threads(use->context, count * rank, THREAD_FLOATS))
    for (int32_t user = 0; user < count; user++) {
        int32_t row = users->rows[user];
        if (row < 0)
            continue;
        memcpy(state->users.vectors + user * rank, all->vectors + row * rank, (size_t)rank * sizeof(float));
        state->users.biases[user] = all->biases[row];
    }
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

/* Under a limit, batches shrink to fit; without one, they follow the size of the card. */
static void plan_ranking(sparsum_context *context, const void *data)
{
    const factor_state *state = data;
    const top_search *search = &state->search;
    memory_space space = context->space;
    plan_bytes(context, space,
               item_bytes(state, space) + 4 * user_bytes(search, space) + 8.0 * search->items);
    if (space == ON_GPU && !context->memory_limit)
        plan_bytes(context, space,
                   (double)smaller(state->seen->rows, RANKED_AT_ONCE / search->count) *
                           user_bytes(search, space) +
                       (double)smaller(state->seen->entries, context->block_entries) * sizeof(int32_t));
}

/* A blended score, ln(1 + entries) + (prediction - mean) / range, is a product with biases as a prediction
 * is: the items' vectors and all biases are rescaled, and popularity joins the items' biases. */
static void blend(server *use)
{
    factor_state *state = use->state;
    state->weight = rating_weight(factor_model_range(use->model, &state->arrays));
    state->search.mean = 0;
    float *of_users = arena_take(&use->host, state->users.count, sizeof *of_users);
    for (int32_t user = 0; of_users && user < state->users.count; user++)
        of_users[user] = nearest_float(state->weight * state->users.biases[user]);
    state->users.biases = of_users;
    const float *plain = state->biases;
    if ((state->biases = model_derived(use->model, LISTING_BIASES)))
        return;
    float *made = memory_new(state->search.items, sizeof *made, use->context->error);
    for (int32_t item = 0; made && item < state->search.items; item++)
        made[item] = nearest_float(state->weight * plain[item]) + (float)log1p(use->column_degrees[item]);
    state->biases = model_keep_derived(use->model, LISTING_BIASES, made);
}

/* Packs the search's items: those `listed`, or else all. */
static sparsum_status pack_items(const server *use, const int32_t *listed, const bool *allowed,
                                 top_search *search)
{
    const factor_state *state = use->state;
    int64_t rank = search->rank;
    float *all = state->arrays.factors.sides[SPARSUM_COLUMNS].vectors;
    arena scratch = arena_in(use->context, ON_HOST);
    factor_side items = {search->items,
                         listed || state->blends ? arena_take(&scratch, search->items * rank, sizeof(float))
                                                 : all,
                         arena_take(&scratch, search->items, sizeof(float))};
    int64_t count = context_ok(use->context) ? items.count : 0;
    PARALLEL_FOR(context_threads(use->context, count * rank, THREAD_FLOATS))
    for (int64_t place = 0; place < count; place++) {
        int64_t item = listed ? listed[place] : place;
        items.biases[place] = allowed && !allowed[item] ? -INFINITY : state->biases[item];
        for (int64_t at = 0; items.vectors != all && at < rank; at++)
            items.vectors[place * rank + at] = nearest_float(state->weight * all[item * rank + at]);
    }
    if (context_ok(use->context))
        top_steps_for(search->memory.space)->pack_items(search, &items);
    arena_release(&scratch);
    return context_status(use->context);
}

static void plan_screening(sparsum_context *context, const void *data)
{
    plan_bytes(context, ON_HOST, 12.0 * ((const factor_state *)data)->search.items);
}

static sparsum_status start_ranking(server *use, const ranked_users *users, batch_limits *limits)
{
    if (users->rank_by == SPARSUM_RANK_BY_SIMILARITY)
        return fail(
            use->context->error, SPARSUM_BAD_ARGUMENT,
            "a factor model has no similarities; " OPT_IS(rank_by, "similarity") " is for a knn model");
    sparsum_context *context = use->context;
    factor_state *state = use->state;
    const factors *model = &state->arrays.factors;
    top_search *search = &state->search;
    *search = (top_search){.rank = model->rank,
                           .mean = model->mean,
                           .items = use->model->summary.columns,
                           .count = users->count};
    state->blends = use->predicts_ratings && users->rank_by == SPARSUM_RANK_BY_AUTO;
    state->seen = &users->seen;
    bool screens = screening_pays(context, users->seen.rows, search->items, search->count);
    double seconds = screens ? 0 : (double)users->seen.rows * search->items * (search->rank + 8) * 2.5e-11;
    job_counts before = context->jobs;
    gather_factors(use, users, seconds);
    if (context->jobs.on_gpu > before.on_gpu && !screens)
        seconds = INFINITY;
    if (device_choose(context,
                      &(job_needs){"recommending", "raise " OPT(memory_limit) ", or lower " OPT(n), seconds, screens ? plan_screening : plan_ranking,
                                                       state, false}) != SPARSUM_OK)
        return context_status(context);
    search->memory = arena_in(context, context->space);
    if (users->explains)
        state->shared_gram = factor_shared_gram(&use->host, &state->arrays);
    if (users->keep_seen)
        state->no_offsets = arena_take(&use->host, users->seen.rows + 1LL, sizeof(int32_t));
    state->weight = 1;
    state->biases = model->sides[SPARSUM_COLUMNS].biases;
    if (state->blends)
        blend(use);
    if (screens)
        state->coded = coded_items(context, use->model, model->sides[SPARSUM_COLUMNS].vectors, model->rank);
    else
        pack_items(use, NULL, users->allowed, search);
    const top_steps *steps = top_steps_for(context->space);
    /* A third of what the items leave goes to the users, and a third to what they have seen. */
    double share = (device_budget(context) - item_bytes(state, context->space)) / 3;
    limits->users =
        smaller(steps->batch_users(search), (int64_t)(share / user_bytes(search, context->space)));
    limits->entries = (int64_t)(share / sizeof(int32_t));
    return context_status(context);
}

/* Gives one user of a block the list that ranking all items would. */
static void rank_screened(const server *use, const ranked_users *users, const block *hidden, int32_t member,
                          uint64_t *list)
{
    const factor_state *state = use->state;
    int32_t user = hidden->first_row + member;
    top_search search = state->search;
    search.memory = arena_in(use->context, ON_HOST);
    float query[SPARSUM_MAX_RANK];
    for (int32_t at = 0; at < search.rank; at++)
        query[at] = nearest_float(state->weight * state->users.vectors[(int64_t)user * search.rank + at]);
    screening job = {.items = state->coded,
                     .query = query,
                     .shifts = state->biases,
                     .allowed = users->allowed,
                     .hidden = hidden->indices + hidden->offsets[member],
                     .hidden_count = hidden->offsets[member + 1] - hidden->offsets[member],
                     .offset = fabs((double)search.mean + state->users.biases[user]),
                     .count = search.count};
    const int32_t *found = screen_items(&search.memory, &job, &search.items);
    if (pack_items(use, found, NULL, &search) == SPARSUM_OK) {
        block alone = {.first_row = user, .rows = 1, .offsets = (const int32_t[]){0, 0}, .indices = found};
        top_steps_cpu.select(&search, &state->users, &alone, list);
        for (int32_t place = 0; place < search.count && list[place]; place++)
            list[place] = top_key(top_score(list[place]), found[top_index(list[place])]);
    }
    arena_release(&search.memory);
}

static sparsum_status rank(server *use, const ranked_users *users, const block *seen, uint64_t *lists)
{
    const factor_state *state = use->state;
    block hidden = *seen;
    hidden.values = NULL;
    if (users->keep_seen) {
        hidden.entries = 0;
        hidden.offsets = state->no_offsets;
    }
    if (!state->coded)
        return top_steps_for(state->search.memory.space)
            ->select(&state->search, &state->users, &hidden, lists);
    for (int32_t member = 0; member < seen->rows; member++)
        rank_screened(use, users, &hidden, member, lists + (int64_t)member * users->count);
    return context_status(use->context);
}

static bool explain(const server *use, const explaining *user)
{
    const factor_state *state = use->state;
    const float *vector =
        state->users.vectors + (int64_t)(user->seen->first_row + user->member) * state->arrays.factors.rank;
    return factor_explain(&state->arrays, state->shared_gram, vector, user);
}

static void close_model(server *use)
{
    arena_release(&((factor_state *)use->state)->search.memory);
}

static sparsum_status find_vectors(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                   sparsum_error *error)
{
    factor_model arrays = {0};
    sparsum_status status = factor_model_find(model, &arrays, error);
    *found = (model_vectors){arrays.factors.rank, arrays.factors.sides[axis].vectors,
                             arrays.factors.sides[axis].biases};
    return status;
}

static sparsum_status fit(sparsum_context *context, sparsum_table *table, const candidate *which,
                          const sparsum_compare_options *contest, sparsum_model **model)
{
    (void)contest;
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.solver = (sparsum_factor_solver)which->variant;
    options.implicit = which->implicit;
    options.keep_outliers = true;
    return sparsum_factor(context, table, &options, model, context->error);
}

static void forget_users(const sparsum_model *model, sparsum_model *copy, sparsum_error *error)
{
    factor_model arrays;
    if (factor_model_find(model, &arrays, error) != SPARSUM_OK)
        return;
    float *none = NULL;
    const array_place rows[] = {{"row_factors", {ELEMENT_F32, 0, arrays.factors.rank}, &none},
                                {"row_biases", {ELEMENT_F32, 0, VECTOR}, &none}};
    model_add_arrays(copy, rows, COUNT_OF(rows), error);
    if (!factor_model_is_implicit(&arrays))
        factor_model_keep_range(copy, factor_model_range(model, &arrays), error);
}

const model_kind factor_kind = {
    .name = FACTOR_KIND,
    .noun = "a factor model",
    .find_vectors = find_vectors,
    .of_items =
        (const char *const[]){"column_factors", "column_biases", "column_entries", "scale", "objective",
                              "row_penalties", "column_variances", "weighting_numbers", "rarities", NULL},
    .forget_users = forget_users,
    .server = &(const server_steps){open_model, start_predicting, predict, start_ranking, rank, explain,
                                    close_model, NULL},
    .fit = fit,
    .candidates = {{"als", false, SPARSUM_FACTOR_ALS, false},
                   {"ccd", false, SPARSUM_FACTOR_CCD, false},
                   {"als-implicit", true, SPARSUM_FACTOR_ALS, false}}};
