/* Building the vectors' index on the GPU. */
#include <cuda_fp16.h>

#include "neighbors/cuda/index_cuda.cuh"

static __device__ void set_cell(char *vector_cells, bool exact, int32_t rank, float value)
{
    const int64_t chunk = STRIP * CHUNK_BYTES;
    if (exact) {
        vector_cells[rank / CHUNK_BYTES * chunk + rank % CHUNK_BYTES] = (char)(int32_t)value;
        return;
    }
    char *cell = vector_cells + (int64_t)(rank / 16) * STAGE_BYTES + rank / 8 % 2 * chunk + rank % 8 * 2;
    __half leading = __float2half_rn(value * HALF_SCALE);
    *(__half *)cell = leading;
    *(__half *)(cell + 2 * chunk) = __float2half_rn(value * HALF_SCALE - __half2float(leading));
}

/* Writes the queries and the dense copy. */
static __global__ void reorder(block vectors, const double *means, const int32_t *__restrict__ ranks,
                               gpu_index index, int32_t *__restrict__ to_ranks, float *__restrict__ to_values)
{
    int32_t position = blockIdx.x;
    int32_t vector = index.order[position];
    int32_t begin = vectors.offsets[vector];
    int32_t length = vectors.offsets[vector + 1] - begin;
    int32_t to = index.queries.offsets[position];
    double mean = index.rule.center && length > 0 ? means[vector] : 0;
    double factor = 1 / scoring_scale(&index.rule, index.norms[position]);
    int32_t depth = index.stairs->depths[0][staircase_class(index.stairs, position)];
    char *cells = strip_of(index, position) + position % STRIP * CHUNK_BYTES;
#pragma unroll 4
    for (int32_t at = threadIdx.x; at < length; at += blockDim.x) {
        int32_t rank = ranks[__ldg(vectors.indices + begin + at)];
        float value = (float)(scoring_value(&index.rule, __ldg(vectors.values + begin + at), mean) * factor);
        to_ranks[to + at] = rank;
        to_values[to + at] = value;
        if (rank < depth)
            set_cell(cells, index.rule.unit > 0, rank, value);
    }
}

static __global__ void pack_postings(block postings)
{
    int64_t at = thread_number();
    if (at < postings.entries)
        ((int32_t *)postings.indices)[at] = packed_word(postings.indices[at], postings.values[at]);
}

static __global__ void find_cuts(gpu_index index)
{
    int32_t width = index.classes + index.tiles + 1;
    int64_t rank = thread_number() / width;
    int32_t cut = (int32_t)(thread_number() % width);
    if (rank >= index.cut_ranks)
        return;
    int64_t position =
        cut < index.classes ? index.stairs->starts[cut] : (int64_t)(cut - index.classes) * index.tile;
    index.cuts[thread_number()] =
        first_posting_from(index, index.postings.offsets[rank], index.postings.offsets[rank + 1],
                           (int32_t)smaller(position, index.vectors));
}

static double sparse_bytes(const search_plan *plan)
{
    return 24.0 * plan->entries + 8.0 * plan->dimensions;
}

static int64_t dense_bytes(const search_plan *plan)
{
    return plan->stairs.first_cells[plan->stairs.classes] * cell_bytes(plan->rule.unit > 0);
}

/* The lists of a strip of queries. */
static double strip_list_bytes(const search *job)
{
    return 32.0 * STRIP * job->k;
}

static dense_costs costs_of(const search *job, double room)
{
    const search_plan *plan = &job->plan;
    bool exact = plan->rule.unit > 0;
    double spare = room - sparse_bytes(plan);
    dense_costs costs = {};
    bool strip_fits = spare / 4 > strip_list_bytes(job);
    costs.product = !job->all_at_once || !strip_fits ? 0 : exact ? 1400 : 540;
    costs.pair = exact ? 1100 : 210;
    costs.depth_step = stage_depth(exact);
    costs.most_depth = 1 << 19;
    costs.most_width = (int32_t)fmax(fmin(spare / 8 / (STRIP * sizeof(int32_t)), 1 << 22), 0);
    costs.most_cells = fmin(spare / 2, 0x1p28 + 64.0 * plan->entries) / cell_bytes(exact);
    return costs;
}

/* It follows the budget, so that results repeat; unless other programs have left no room for that. */
static void plan_dense_part(search *job)
{
    search_plan *plan = &job->plan;
    plan_staircase(job->context, plan, costs_of(job, search_spare_bytes(job)));
    double strip_bytes = 4.0 * STRIP * dense_width(&plan->stairs, 0) + strip_list_bytes(job);
    double room = device_free_share(job->context);
    /* The loaded entries are given back before the transpose, whose sort needs 5 more bytes for each. */
    room += fmin((double)job->context->held[ON_GPU], 8.0 * plan->entries) - 5.0 * plan->entries;
    if (sparse_bytes(plan) + dense_bytes(plan) + 2 * strip_bytes > room)
        plan_staircase(job->context, plan, costs_of(job, fmin(search_spare_bytes(job), room)));
}

/* The table of cuts is for the dimensions where a search would cost more, and is no larger than they are. */
static int32_t count_cut_ranks(const search_plan *plan, int32_t width)
{
    return (int32_t)smaller(plan_dimensions_from(plan, larger(width / 2, 16)), plan->entries / width);
}

static sparsum_status build_queries(search *job, gpu_index *index)
{
    const search_plan *plan = &job->plan;
    arena *memory = &job->memory;
    int64_t bytes = dense_bytes(plan);
    index->stairs = mirror(memory, &plan->stairs, 1);
    index->order = plan->order;
    index->norms = plan->norms;
    index->sizes = plan->sizes;
    index->cells = take_zeros<char>(memory, bytes);
    int32_t *ranks = take<int32_t>(memory, plan->entries);
    float *values = take<float>(memory, plan->entries);
    index->queries = {0, plan->vectors, 0, plan->dimensions, plan->entries, plan->offsets, ranks, values};
    return launch(job->context, block_each(plan), reorder, job->vectors, job->means, plan->ranks, *index,
                  ranks, values);
}

static sparsum_status build(search *job)
{
    search_plan *plan = &job->plan;
    plan_dense_part(job);
    gpu_index *index = take<gpu_index>(&job->host, 1);
    if (!index)
        return context_status(job->host.context);
    job->index = index;
    index->rule = plan->rule;
    if (plan->rule.allowed)
        index->rule.allowed = mirror(&job->memory, plan->rule.allowed, plan->vectors);
    index->vectors = plan->vectors;
    index->classes = plan->stairs.classes;
    index->tile = tile_for(job);
    index->tiles = (int32_t)divide_up(plan->vectors, index->tile);
    int32_t width = index->classes + index->tiles + 1;
    index->cut_ranks = count_cut_ranks(plan, width);

    build_queries(job, index);
    arena_release(&job->loaded);
    block_transpose_cuda(&job->memory, &index->queries, &index->postings);
    if (plan->rule.unit > 0)
        launch(job->context, thread_each(plan->entries), pack_postings, index->postings);
    int64_t cuts = (int64_t)index->cut_ranks * width;
    index->cuts = take<int32_t>(&job->memory, cuts);
    return launch(job->context, thread_each(cuts), find_cuts, *index);
}

const search_engine search_engine_cuda = {-INT8_MAX,     INT8_MAX, block_transpose_cuda, measure_vectors,
                                          order_vectors, build,    search_run_cuda};
