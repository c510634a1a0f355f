#include "communities/measure.h"

#include <math.h>

#include "dist/communicator.h"
#include "runtime/device_cache.h"
#include "runtime/gpu.h"

enum { THREAD_EDGES = 1 << 16 };

typedef struct measuring {
    sparsum_context *context;
    edge_list edges;
    memory_space space; /* where those are */
    bool partial;
} measuring;

/* Does nothing unless the edges are one rank's share. */
static void merge_shares(const measuring *job, int64_t *numbers, int64_t count, reduction rule)
{
    if (job->partial)
        comm_allreduce(job->context, ON_HOST, numbers, count, rule);
}

static weight_extremes find_extremes_cpu(const sparsum_context *context, const edge_list *edges,
                                         int64_t *positive)
{
    uint32_t most = 0;
    uint32_t least = UINT32_MAX;
    uint32_t finest = UINT32_MAX;
    int64_t count = 0;
    PARALLEL_FOR(context_threads(context, edges->count, THREAD_EDGES), reduction(max : most) reduction(min : least, finest) reduction(+ : count))
    for (int64_t at = 0; at < edges->count; at++) {
        weight_extremes own = extremes_of(input_value(edges, at));
        most = own.most > most ? own.most : most;
        least = own.least < least ? own.least : least;
        finest = own.finest < finest ? own.finest : finest;
        count += own.most != 0;
    }
    *positive = count;
    return (weight_extremes){most, least, finest};
}

static weight_sums add_weights_cpu(const sparsum_context *context, const edge_list *edges)
{
    int64_t total = 0;
    int64_t loops = 0;
    int64_t count = 0;
    PARALLEL_FOR(context_threads(context, edges->count, THREAD_EDGES), reduction(+ : total, loops, count))
    for (int64_t at = 0; at < edges->count; at++) {
        weight_sums own = sums_of_edge(edges, at);
        total += own.total;
        loops += own.loops;
        count += own.count;
    }
    return (weight_sums){total, loops, count};
}

static weight_sums over_ranks(const measuring *job, weight_sums own)
{
    int64_t sums[] = {own.total, own.loops, own.count};
    merge_shares(job, sums, COUNT_OF(sums), SUM_INT64);
    return (weight_sums){sums[0], sums[1], sums[2]};
}

static weight_sums add_weights(const measuring *job)
{
    if (IS_GPU(job->space))
        return over_ranks(job, add_weights_cuda(job->context, &job->edges));
    return over_ranks(job, add_weights_cpu(job->context, &job->edges));
}

/* Equal weights become 1. Others are scaled by a power of two: to whole numbers, or as far as the total
 * allows, which stays below 2^61. Only extremes and sums of integers decide it, so the order of the edges
 * doesn't. */
static void choose_scale(measuring *job)
{
    edge_list *edges = &job->edges;
    int64_t count = 0;
    weight_extremes own;
    if (IS_GPU(job->space))
        own = find_extremes_cuda(job->context, edges, &count);
    else
        own = find_extremes_cpu(job->context, edges, &count);
    int64_t keys[] = {-(int64_t)own.most, own.least, own.finest};
    merge_shares(job, keys, COUNT_OF(keys), MIN_INT64);
    merge_shares(job, &count, 1, SUM_INT64);
    if (!context_ok(job->context) || count == 0)
        return;
    float most = float_from_bits((uint32_t)-keys[0]);
    double whole = 1.0 / (-keys[0] == keys[1] + 1 ? most : float_from_bits((uint32_t)keys[2] + 1));
    edges->scale = fmin(whole, ldexp(1, 59 - ilogb((double)most * (double)count)));
    /* That scale is safe, and the total at it shows how much finer one can be. */
    if (edges->scale < whole)
        edges->scale = fmin(whole, ldexp(edges->scale, 59 - ilogb((double)(add_weights(job).total + count))));
}

static void find_on_gpu(measuring *job)
{
    edge_list own = job->edges;
    size_t bytes = 4 * (size_t)own.count;
    if (job->context->gpu && gpu_start(job->context) == SPARSUM_OK &&
        (own.from = device_cache_find(job->context, own.from, bytes)) &&
        (own.to = device_cache_find(job->context, own.to, bytes)) &&
        (own.weights = device_cache_find(job->context, own.weights, bytes))) {
        job->edges = own;
        job->space = ON_GPU;
    }
}

int64_t measure_edges(sparsum_context *context, graph_source *source, int64_t mirrored_records)
{
    measuring job = {context, source->edges, ON_HOST, source->partial};
    int64_t count = job.edges.count;
    weight_sums sums;
    if (job.edges.weights) {
        find_on_gpu(&job);
        choose_scale(&job);
        sums = add_weights(&job);
    } else { /* the loops are what the mirror image lacks */
        sums = over_ranks(&job, (weight_sums){count, 2 * count - mirrored_records, count});
    }
    source->edges.scale = job.edges.scale;
    source->total = 2 * sums.total;
    source->loops = 2 * sums.loops;
    source->entries = 2 * sums.count;
    source->words = source->total == source->entries ? UNWEIGHTED
                    : source->total <= INT32_MAX     ? NARROW
                                                     : WIDE;
    return sums.count;
}
