#include "fit/candidates.h"

#include "base/memory.h"
#include "dist/placement.h"
#include "factor/factor_model.h"
#include "fit/recency.h"
#include "kernels/algebra/cholesky.h"
#include "kernels/algebra/product.h"
#include "linear/ease.h"
#include "linear/filter.h"
#include "neighbors/lists.h"
#include "neighbors/parts.h"

const char *const METHOD_NAMES[METHODS] = {"linear",   "filter",     "als",      "knn",
                                           "trending", "popularity", "buy-again"};

/* What is left of the oldest event in a fit. */
static const float OLDEST_SHARE = 0.2F;

void fitter_release(fitter *job)
{
    interactions_release(&job->data);
    csr_release(&job->graph);
}

/* Each item's `count` largest products with the others. */
static csr find_graph(sparsum_context *context, const interactions *data, double damping, int32_t count)
{
    csr damped = interactions_damped(context, data, damping, 0.5);
    int32_t items = damped.columns;
    search_request request = {.matrix = &damped,
                              .of = SPARSUM_COLUMNS,
                              .measure.metric = SPARSUM_DOT,
                              .k = count,
                              .may_part = true,
                              .queries = items,
                              .at_once = items,
                              .list_copies = 1};
    neighbor_lists lists;
    search_once(context, &request, NULL, items, &lists);
    csr_release(&damped);
    csr graph = {0};
    if (context_ok(context) && neighbor_lists_copy(&lists.memory, &lists, items, items, &graph) == SPARSUM_OK)
        graph = csr_share(&graph);
    else
        graph = (csr){0};
    arena_release(&lists.memory);
    return graph;
}

static const csr *shared_graph(fitter *job)
{
    if (!job->graph.offsets)
        job->graph = find_graph(job->context, &job->data, EASE_DAMPING, job->sizes.neighbors);
    return &job->graph;
}

static item_weights fit_linear(fitter *job, const settings *chosen)
{
    const csr *neighbors = job->sizes.head < job->data.cells.columns ? shared_graph(job) : NULL;
    ease_request request = {chosen->penalty, chosen->penalty_power, job->sizes.head, job->sizes.head_kept,
                            neighbors};
    return (item_weights){.sparse = ease_fit(job->context, &job->data, &request)};
}

static item_weights fit_filter(fitter *job)
{
    csr graph = find_graph(job->context, &job->data, FILTER_DAMPING, job->sizes.neighbors);
    item_weights weights = {0};
    if (context_ok(job->context))
        weights = filter_fit(job->context, &job->data,
                             &(filter_request){job->sizes.rank, job->sizes.rounds, &graph});
    csr_release(&graph);
    return weights;
}

/* ALS gives a user the factors M^-1 (sum of the history's h), where M = H'H + lambda + 2 (sum of the
 * history's h h'). With the mean user's M for all, that is linear in the history, and W = H M^-1 H'. */
static item_weights linearize(sparsum_context *context, const factor_model *model, int32_t users)
{
    const factor_side *side = &model->factors.sides[SPARSUM_COLUMNS];
    int64_t items = side->count;
    int32_t rank = model->factors.rank;
    item_weights weights = {.rank = rank,
                            .split = rank,
                            .vectors = memory_new(items * rank, sizeof(float), context->error),
                            .inputs = memory_new(items * GROUPS, sizeof(float), context->error),
                            .strengths = memory_new(rank, sizeof(float), context->error)};
    float *system = memory_new((int64_t)rank * rank, sizeof *system, context->error);
    if (!system)
        return weights;
    for (int64_t item = 0; item < items; item++) {
        float confidence = 1 + 2 * (float)model->column_degrees[item] / (float)users;
        weights.inputs[item * GROUPS] = 1;
        for (int64_t at = item * rank; at < (item + 1) * rank; at++)
            weights.vectors[at] = confidence * side->vectors[at];
    }
    for (int64_t at = 0; at < rank; at++)
        system[at * (rank + 1)] = model->objective.penalties[at];
    dense_view vectors = view_of(side->vectors, items, rank);
    dense_view square = view_of(system, rank, rank);
    dense_view made = view_of(weights.vectors, items, rank);
    product_dense(context, ON_HOST, &(dense_product){square, view_transposed(made), vectors, 1, true});
    cholesky_invert(context, ON_HOST, square);
    product_dense(context, ON_HOST, &(dense_product){made, vectors, view_upper(square), 1, false});
    memory_free(system);
    return weights;
}

static item_weights fit_als(const fitter *job)
{
    sparsum_context *context = job->context;
    const csr *cells = &job->data.cells;
    sparsum_entries entries = {.size = sizeof entries,
                               .rows = cells->rows,
                               .columns = cells->columns,
                               .count = cells->entries,
                               .row_offsets = cells->offsets,
                               .column_numbers = cells->indices,
                               .values = cells->values};
    sparsum_factor_options options;
    sparsum_factor_options_init(&options, sizeof options);
    options.implicit = true;
    options.rank = job->sizes.als_rank;
    options.iterations = job->sizes.als_iterations;
    sparsum_table *table = NULL;
    sparsum_model *model = NULL;
    factor_model arrays;
    item_weights weights = {0};
    if (UNTIL_FAILURE(sparsum_table_from_entries(context, &entries, &table, context->error),
                      sparsum_factor(context, table, &options, &model, context->error),
                      factor_model_find(model, &arrays, context->error)) == SPARSUM_OK)
        weights = linearize(context, &arrays, cells->rows);
    sparsum_model_free(model);
    sparsum_table_free(table);
    return weights;
}

item_weights candidate_fit(fitter *job, method which, const settings *chosen)
{
    sparsum_context *context = job->context;
    if (!job->data.degrees || job->half_life != chosen->fit_half_life) {
        fitter_release(job);
        job->half_life = chosen->fit_half_life;
        job->data =
            interactions_make(context, decayed_pairs(context, job->events, job->half_life, OLDEST_SHARE));
    }
    if (!context_ok(context)) /* a public call would clear the error */
        return (item_weights){0};
    device_hold hold = device_hold_begin(context);
    item_weights weights =
        which == LINEAR   ? fit_linear(job, chosen)
        : which == FILTER ? fit_filter(job)
        : which == ALS    ? fit_als(job)
                       : (item_weights){.sparse = filter_by_degrees(context, &job->data, shared_graph(job))};
    device_hold_end(context, &hold);
    return weights;
}

bool candidate_fits_alike(method which, const settings *first, const settings *second)
{
    return first->fit_half_life == second->fit_half_life &&
           (which != LINEAR ||
            (first->penalty == second->penalty && first->penalty_power == second->penalty_power));
}

spectrum candidate_spectrum(method which, const item_weights *fitted, const settings *chosen)
{
    if (which != FILTER)
        return (spectrum){fitted->rank, 1, 0};
    return (spectrum){(int32_t)ceilf((float)fitted->rank * chosen->vectors), chosen->flat, chosen->curve};
}
