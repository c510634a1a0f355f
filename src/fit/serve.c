/* Serving a model that `fit` made, on either device. */
#include "base/memory.h"
#include "dist/placement.h"
#include "fit/blend.h"
#include "fit/fit.h"
#include "fit/fit_model.h"
#include "fit/recency.h"
#include "fit/similar.h"
#include "linear/ranker.h"
#include "model/server.h"
#include "model/sources.h"
#include "recommend/split.h"
#include "table/matching.h"

enum { THREAD_PAIRS = 1 << 6, BATCH_ENTRIES = 1 << 22 };

typedef struct fit_state {
    fit_model arrays;
    history newcomers;
    float *prior;
    ranker ranked;
    /* For each pair of the current batch, or of the model when it predicts. */
    float *strengths, *own;
} fit_state;

static sparsum_status open_model(server *use)
{
    fit_state *state = use->state = arena_take(&use->host, 1, sizeof *state);
    if (!state || fit_model_find(use->model, &state->arrays, use->context->error) != SPARSUM_OK)
        return context_status(use->context);
    const fit_model *arrays = &state->arrays;
    use->column_degrees = arrays->column_degrees;
    use->trend = arrays->trend;
    use->keeps_seen = arrays->keep_seen;
    use->event_counts = arrays->events.counts;
    use->liked = arrays->chosen.median;
    state->prior =
        prior_of(use->context, arrays->trend, use->model->summary.columns, arrays->chosen.prior_share);
    return context_status(use->context);
}

static void weigh(server *use, const history *events)
{
    fit_state *state = use->state;
    const settings *chosen = &state->arrays.chosen;
    memory_free(state->strengths);
    memory_free(state->own);
    state->strengths = history_strengths(use->context, events, chosen);
    state->own = chosen->own_share > 0 ? history_own_scores(use->context, events, chosen, state->arrays.trend,
                                                            chosen->own_share)
                                       : NULL;
}

/* What the pair at this place adds to an item's score, before its lift. */
static float share_of(const fit_state *state, int64_t at, int32_t from, int32_t to)
{
    return state->strengths[at] * weights_between(&state->arrays.weights, from, to) +
           (state->own && from == to ? state->own[at] : 0);
}

static sparsum_status start_predicting(server *use, int64_t pairs)
{
    (void)pairs;
    device_choose_cpu(use->context);
    weigh(use, &((fit_state *)use->state)->arrays.events);
    return context_status(use->context);
}

static sparsum_status predict(server *use, const pair_batch *pairs, int32_t *sources)
{
    const fit_state *state = use->state;
    const csr *seen = &use->model->history;
    PARALLEL_FOR(context_threads(use->context, pairs->count, THREAD_PAIRS), schedule(dynamic, 64))
    for (int32_t pair = 0; pair < pairs->count; pair++) {
        int32_t user = pairs->numbers[SPARSUM_ROWS][pair];
        int32_t item = pairs->numbers[SPARSUM_COLUMNS][pair];
        double sum = 0;
        if (sources[pair] == SOURCE_MODEL && !context_cancelled(use->context))
            for (int64_t at = seen->offsets[user]; at < seen->offsets[user + 1]; at++)
                sum += share_of(state, at, seen->indices[at], item);
        double score = item < 0 ? 0 : sum * state->arrays.lifts[item] + state->prior[item];
        pairs->predictions[pair] = isnan(score) ? 0 : nearest_float(score);
    }
    return SPARSUM_OK;
}

static sparsum_status read_history(server *use, sparsum_table *table, csr *cells)
{
    sparsum_context *context = use->context;
    fit_state *state = use->state;
    const records *all = &table->records;
    if (table->weighting != SPARSUM_WEIGHTING_AUTO)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "new rows are weighted as the model's were; drop " OPT(weighting));
    UNTIL_FAILURE(fit_check_table(context, table, 0),
                  table_check_ids(context, table, TABLE_OF_NEW_ROWS, use->model->ids));
    arena scratch = arena_in(context, ON_HOST);
    int32_t *items = arena_take(&scratch, table->summary.columns, sizeof *items);
    int32_t *users = arena_take(&scratch, all->count, sizeof *users);
    if (users) {
        ids_translate(table->ids[SPARSUM_COLUMNS], NULL, table->summary.columns,
                      use->model->ids[SPARSUM_COLUMNS], items, 1);
        for (int64_t at = 0; at < all->count; at++)
            users[at] = items[all->numbers[SPARSUM_COLUMNS][at]] < 0 ? table->summary.rows
                                                                     : all->numbers[SPARSUM_ROWS][at];
        merging how = state->arrays.how;
        merging own = merging_for(table);
        bool has_rule = table->has_returns || (table->repeats && !table->sums_by_name);
        how = (merging){has_rule ? own.rule : how.rule, how.drops || own.drops, own.times, how.origin};
        state->newcomers = history_build(
            context,
            &(event_source){table, table->summary.rows, use->model->summary.columns, users, items, NULL, 0},
            &how, NULL);
        *cells = csr_share(&state->newcomers.pairs);
    }
    arena_release(&scratch);
    return context_status(context);
}

static void plan_ranking(sparsum_context *context, const void *data)
{
    const ranker_request *request = data;
    ranker_open(context, *request);
    plan_bytes(context, context->space,
               8.0 * request->items + 16.0 * BATCH_ENTRIES * (!context->memory_limit && !request->coded));
}

static sparsum_status start_ranking(server *use, const ranked_users *users, batch_limits *limits)
{
    sparsum_context *context = use->context;
    fit_state *state = use->state;
    if (users->rank_by != SPARSUM_RANK_BY_AUTO)
        return fail(context->error, SPARSUM_BAD_ARGUMENT,
                    "a model from fit has one score, and predicts no ratings; drop " OPT(rank_by));
    int32_t items = use->model->summary.columns;
    for (int32_t item = 0; users->allowed && item < items; item++)
        state->prior[item] = users->allowed[item] ? state->prior[item] : NAN;
    ranker_request request = {&state->arrays.weights,
                              items,
                              state->arrays.lifts,
                              state->prior,
                              users->keep_seen && state->arrays.chosen.own_share > 0,
                              users->count,
                              users->seen.rows,
                              NULL};
    if (request.weights->rank > 0 && screening_pays(context, request.users, items, request.count))
        request.coded = coded_items(context, use->model, request.weights->vectors, request.weights->rank);
    double each = request.coded ? 0 : ranker_seconds(&request, 1);
    if (device_choose(context, &(job_needs){"recommending", "raise " OPT(memory_limit) ", or lower " OPT(n), each * users->seen.rows, plan_ranking,
                                                                &request, false}) == SPARSUM_OK)
        state->ranked = ranker_open(context, request);
    double share = device_budget(context) / 16;
    limits->users = (int64_t)fmin(share / (32.0 * users->count + 16), 1 << 16);
    limits->entries = (int64_t)fmin(share / 32, BATCH_ENTRIES);
    return context_status(context);
}

static sparsum_status rank(server *use, const ranked_users *users, const block *seen, uint64_t *lists)
{
    fit_state *state = use->state;
    history batch =
        history_rows(use->context, users->newcomers ? &state->newcomers : &state->arrays.events,
                     users->sources ? users->sources + seen->first_row : NULL, seen->first_row, seen->rows);
    weigh(use, &batch);
    history_release(&batch);
    block weighted = *seen;
    weighted.values = state->strengths;
    ranker_run(&state->ranked, &weighted, state->own, users->keep_seen, lists);
    return context_status(use->context);
}

static bool explain(const server *use, const explaining *user)
{
    for (int32_t place = 0; place < user->length; place++)
        for (int32_t at = user->seen->offsets[user->member]; at < user->seen->offsets[user->member + 1]; at++)
            offer_reason(user, place,
                         share_of(use->state, at, user->seen->indices[at], top_index(user->list[place])),
                         user->seen->indices[at]);
    return true;
}

static void close_model(server *use)
{
    fit_state *state = use->state;
    ranker_close(&state->ranked);
    history_release(&state->newcomers);
    memory_free(state->prior);
    memory_free(state->strengths);
    memory_free(state->own);
}

static sparsum_status fit(sparsum_context *context, sparsum_table *table, const candidate *which,
                          const sparsum_compare_options *contest, sparsum_model **model)
{
    (void)which;
    sparsum_fit_options options;
    sparsum_fit_options_init(&options, sizeof options);
    options.by = splits_by_time(table, contest->by) ? SPARSUM_BY_AUTO : SPARSUM_BY_RANDOM;
    options.count = contest->count;
    options.keep_seen = contest->keep_seen;
    return fit_table(context, table, &options, model);
}

const model_kind fit_kind = {
    .name = FIT_KIND,
    .noun = "a model from fit",
    .find_neighbors = fit_find_similar,
    .of_items =
        (const char *const[]){"settings", "state", "column_entries", "lifts", "trend", "weight_offsets",
                              "weight_items", "weights", "vectors", "inputs", "strengths", NULL},
    .server = &(const server_steps){open_model, start_predicting, predict, start_ranking, rank, explain,
                                    close_model, read_history},
    .fit = fit,
    .candidates = {{"fit", true, 0, true}}};
