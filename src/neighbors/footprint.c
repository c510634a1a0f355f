/* The memory that a search needs, and the device that follows from it. */
#include <stdio.h>

#include "base/error.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "neighbors/parts.h"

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

sparsum_status search_choose_device(search *job, const search_request *request, const int32_t *degrees,
                                    sparsum_error *error)
{
    double vectors = job->plan.vectors;
    double dimensions = job->plan.dimensions;
    double entries = (double)request->matrix->entries;
    double products = 0;
    for (int32_t dimension = 0; dimension < job->plan.dimensions; dimension++)
        products += (double)degrees[dimension] * (degrees[dimension] - 1);
    job->list_bytes = 8 * fmin(products, (double)request->at_once * job->k) + 16 * (double)request->at_once;
    job->caller_bytes = request->list_copies * job->list_bytes + request->other_bytes;
    double beside = job->list_bytes + job->caller_bytes;
    double worker = search_worker_bytes(fmin(dimensions, entries), products);
    double plan_bytes = 88 * vectors + 8 * dimensions;
    double dimension_bytes = 60 * dimensions + 48.0 * job->k;
    bool too_many = job->may_part && request->matrix->entries > search_most_entries(job->context);
    double at_once = too_many ? (double)search_most_entries(job->context) : entries;
    double parted_bytes = 8 * (entries + at_once) + job->list_bytes;
    double least_pair = 2 * part_bytes(vectors / USUAL_MOST_PARTS + 1,
                                       entries / USUAL_MOST_PARTS + fmin(dimensions, entries));
    char what[640];
    snprintf(what, sizeof what, "a search among %s vectors with %s entries",
             phrase_count(job->plan.vectors).text, phrase_count(request->matrix->entries).text);
    job_needs needs = {
        .what = what,
        .advice = job->list_bytes > plan_bytes + 16 * entries ? "lower -k"
                                                              : "that is mostly the index, whatever -k is",
        .core_seconds = 1e-7 * entries + 2e-7 * vectors + 4e-10 * products * job->asked_share,
        .bytes = {[ON_HOST] = plan_bytes + 20 * (vectors + dimensions) + 16 * at_once +
                              (too_many ? parted_bytes : 0) + beside + 2 * worker +
                              (double)job->context->held[ON_HOST],
                  [ON_GPU] = dimension_bytes + part_bytes(vectors, at_once)},
        .host_bytes_beside_gpu = plan_bytes + beside + (too_many ? parted_bytes : 0),
        .streaming_bytes = {[ON_HOST] = too_many ? 0 : parted_bytes,
                            [ON_GPU] = job->may_part ? dimension_bytes + least_pair : 0},
    };
    sparsum_status status = device_choose(job->context, &needs, error);
    /* A search that has room beside its index is faster. */
    job->pair_bytes =
        job->context->streaming ? (int64_t)(least_pair + 0.75 * job->context->spare_bytes) : INT64_MAX;
    if (status == SPARSUM_OK)
        status = comm_allreduce(job->context, ON_HOST, &job->pair_bytes, 1, MIN_INT64, error);
    job->needs_parts = too_many || job->pair_bytes < INT64_MAX;
    job->memory = job->loaded = arena_in(job->context, job->context->space);
    job->engine = &search_engine_cpu;
#if SPARSUM_CUDA
    if (job->context->space == ON_GPU)
        job->engine = &search_engine_cuda;
#endif
    return status;
}
