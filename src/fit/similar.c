#include "fit/similar.h"

#include "base/top_list.h"
#include "dist/placement.h"
#include "fit/fit_model.h"
#include "linear/ranker.h"

static void plan(sparsum_context *context, const void *data)
{
    ranker_open(context, *(const ranker_request *)data);
}

/* Each query is a history of that one item. */
static void rank_queries(arena *host, const item_weights *weights, int32_t items, const neighbor_query *query,
                         uint64_t *lists)
{
    sparsum_context *context = host->context;
    int64_t most = larger(items, query->count);
    float *ones = arena_take(host, most, sizeof *ones);
    float *shifts = arena_take(host, items, sizeof *shifts);
    int32_t *numbers = arena_take(host, most + 1, sizeof *numbers);
    if (!numbers)
        return;
    for (int32_t at = 0; at < most; at++) {
        ones[at] = 1;
        numbers[at + 1] = at + 1;
    }
    for (int32_t item = 0; query->allowed && item < items; item++)
        shifts[item] = query->allowed[item] ? 0 : NAN;
    ranker_request request = {weights, items, ones, shifts, false, query->k, query->count, NULL};
    device_choose(context, &(job_needs){"comparing the model's items",
                                        "raise " OPT(memory_limit), ranker_seconds(&request, query->count),
                                                     plan, &request, false});
    if (!context_ok(context))
        return;
    ranker ranked = ranker_open(context, request);
    ranker_run(&ranked,
               &(block){0, query->count, 0, items, query->count, numbers,
                        query->vectors ? query->vectors : numbers, ones},
               NULL, false, lists);
    ranker_close(&ranked);
    for (int64_t at = 0; at < (int64_t)query->count * query->k; at++)
        lists[at] = top_score(lists[at]) > 0
                        ? top_key(fminf(top_score(lists[at]), FLT_MAX), top_index(lists[at]))
                        : 0;
}

bool fit_find_similar(sparsum_context *context, const sparsum_model *model, const neighbor_query *query,
                      uint64_t *lists)
{
    fit_model arrays;
    if (fit_model_find(model, &arrays, context->error) != SPARSUM_OK || query->of != SPARSUM_COLUMNS ||
        (arrays.weights.rank == 0 && arrays.weights.sparse.entries == 0))
        return false;
    arena host = arena_in(context, ON_HOST);
    rank_queries(&host, &arrays.weights, model->summary.columns, query, lists);
    arena_release(&host);
    return true;
}
