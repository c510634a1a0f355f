#include "communities/cuda/engine_cuda.cuh"

extern "C" {
#include "communities/measure.h"
}

typedef struct found_extremes {
    weight_extremes weights;
    int64_t count;
} found_extremes;

static __global__ void find_extremes(edge_list edges, found_extremes *found)
{
    weight_extremes all = {0, UINT32_MAX, UINT32_MAX};
    int64_t count = 0;
    for (int64_t at = thread_number(); at < edges.count; at += all_threads()) {
        weight_extremes own = extremes_of(input_value(&edges, at));
        all = {max(all.most, own.most), min(all.least, own.least), min(all.finest, own.finest)};
        count += own.most != 0;
    }
    atomicMax(&found->weights.most, all.most);
    atomicMin(&found->weights.least, all.least);
    atomicMin(&found->weights.finest, all.finest);
    add_over_block(&found->count, count);
}

static __global__ void add_weights(edge_list edges, weight_sums *found)
{
    weight_sums all = {};
    for (int64_t at = thread_number(); at < edges.count; at += all_threads()) {
        weight_sums own = sums_of_edge(&edges, at);
        all = {all.total + own.total, all.loops + own.loops, all.count + own.count};
    }
    add_over_block(&found->total, all.total);
    __syncthreads();
    add_over_block(&found->loops, all.loops);
    __syncthreads();
    add_over_block(&found->count, all.count);
}

template <typename Found>
static Found run_over(sparsum_context *context, const edge_list *edges, void (*kernel)(edge_list, Found *),
                      Found start)
{
    arena memory = arena_in(context, ON_GPU);
    Found *found = take<Found>(&memory, 1);
    gpu_upload(context, found, &start, sizeof start);
    launch(context, {8LL * context->gpu->card.multiprocessors, PLAIN_THREADS, 0}, kernel, *edges, found);
    gpu_download(context, &start, found, sizeof start);
    arena_release(&memory);
    return start;
}

weight_extremes find_extremes_cuda(sparsum_context *context, const edge_list *edges, int64_t *count)
{
    found_extremes found = run_over(context, edges, find_extremes, {{0, UINT32_MAX, UINT32_MAX}, 0});
    *count = found.count;
    return found.weights;
}

weight_sums add_weights_cuda(sparsum_context *context, const edge_list *edges)
{
    return run_over(context, edges, add_weights, {});
}
