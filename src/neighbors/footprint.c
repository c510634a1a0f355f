/* The memory that a search needs, and the device that follows from it. */
#include <stdio.h>

#include "dist/communicator.h"
#include "dist/placement.h"
#include "neighbors/engine.h"

enum { THREAD_DIMENSIONS = 1 << 16 };

int64_t search_most_entries(const sparsum_context *context)
{
    return smaller(2LL * context->block_entries, SEARCH_MOST_ENTRIES);
}

double search_spare_bytes(const search *job)
{
    const sparsum_context *context = job->context;
    return device_budget(context) - (double)context->held[context->space] -
           (context->space == ON_HOST ? job->list_bytes + job->caller_bytes : 0);
}

typedef struct search_shape {
    const search *job;
    double entries, products;
    bool too_many; /* entries for one search */
} search_shape;

static double least_pair_bytes(const search_shape *shape)
{
    const search_plan *plan = &shape->job->plan;
    return 2 * part_bytes((double)plan->vectors / USUAL_MOST_PARTS + 1,
                          shape->entries / USUAL_MOST_PARTS + fmin(plan->dimensions, shape->entries));
}

static double order_bytes(const search_plan *plan)
{
    return 88.0 * plan->vectors + 8.0 * plan->dimensions;
}

/* The least: the engines size their dense parts and batches by what is left (search_spare_bytes). */
static void plan_search(sparsum_context *context, const void *data)
{
    const search_shape *shape = data;
    const search *job = shape->job;
    double vectors = job->plan.vectors;
    double dimensions = job->plan.dimensions;
    double at_once = shape->too_many ? (double)search_most_entries(context) : shape->entries;
    plan_bytes(context, ON_HOST, order_bytes(&job->plan) + job->list_bytes + job->caller_bytes);
    if (shape->too_many || context->streaming)
        plan_bytes(context, ON_HOST, 8 * (shape->entries + at_once) + job->list_bytes);
    if (context->space == ON_GPU)
        plan_bytes(context, ON_GPU,
                   60 * dimensions + 48.0 * job->k +
                       (context->streaming ? least_pair_bytes(shape) : part_bytes(vectors, at_once)));
    else
        plan_bytes(context, ON_HOST,
                   20 * (vectors + dimensions) + 16 * at_once + job->context->held[ON_HOST] +
                       2 * search_worker_bytes(fmin(dimensions, shape->entries), shape->products));
}

static double count_products(const search *job, const int32_t *degrees)
{
    double products = 0;
    PARALLEL_FOR(context_threads(job->context, job->plan.dimensions, THREAD_DIMENSIONS), reduction(+ : products))
    for (int32_t dimension = 0; dimension < job->plan.dimensions; dimension++)
        products += (double)degrees[dimension] * (degrees[dimension] - 1);
    return products;
}

sparsum_status search_choose_device(search *job, const search_request *request, const int32_t *degrees)
{
    sparsum_context *context = job->context;
    search_shape shape = {job, (double)request->matrix->entries, count_products(job, degrees),
                          request->may_part && request->matrix->entries > search_most_entries(context)};
    job->list_bytes =
        8 * fmin(shape.products, (double)request->at_once * job->k) + 16 * (double)request->at_once;
    job->caller_bytes = request->list_copies * job->list_bytes + request->other_bytes;
    char what[640];
    snprintf(what, sizeof what, "a search among %s vectors with %s entries",
             phrase_count(job->plan.vectors).text, phrase_count(request->matrix->entries).text);
    const char *advice = job->k > 1 && job->list_bytes > order_bytes(&job->plan) + 16 * shape.entries
        ? "lower " OPT(k)
        : "that is mostly the index, whatever " OPT(k) " is";
    double seconds =
        1e-7 * shape.entries + 2e-7 * job->plan.vectors + 4e-10 * shape.products * job->asked_share;
    device_choose(context, &(job_needs){what, advice, seconds, plan_search, &shape, request->may_part});
    /* A search that has room beside its index is faster. */
    job->pair_bytes =
        context->streaming ? (int64_t)(least_pair_bytes(&shape) + 0.75 * context->spare_bytes) : INT64_MAX;
    comm_allreduce(context, ON_HOST, &job->pair_bytes, 1, MIN_INT64);
    job->needs_parts = shape.too_many || job->pair_bytes < INT64_MAX;
    job->memory = job->loaded = job->measured = arena_in(context, context->space);
    job->engine = IS_GPU(context->space) ? &search_engine_cuda : &search_engine_cpu;
    return context_status(context);
}
