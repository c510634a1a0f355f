/* Measuring the vectors and putting them in order, on the GPU. */
#include "neighbors/cuda/index_cuda.cuh"

extern "C" {
#include "runtime/primitives.h"
}

enum { SURVEY_PARTS = 1 << 14 };

/* In a fixed order. Every thread gets the result. */
static __device__ vector_facts merge_over_block(vector_facts own)
{
    extern __shared__ vector_facts parts[];
    __syncthreads();
    parts[threadIdx.x] = own;
    for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            facts_merge(&parts[threadIdx.x], &parts[threadIdx.x + half]);
    }
    __syncthreads();
    return parts[0];
}

static __global__ void measure_each(block vectors, scoring rule, const int32_t *__restrict__ degrees,
                                    double *means, vector_facts *facts)
{
    int32_t begin = vectors.offsets[blockIdx.x];
    int32_t end = vectors.offsets[blockIdx.x + 1];
    double mean = 0;
    if (rule.center && end > begin) {
        vector_facts total = {};
        for (int32_t at = begin + threadIdx.x; at < end; at += blockDim.x)
            total.squares += vectors.values[at];
        means[blockIdx.x] = mean = merge_over_block(total).squares / (end - begin);
    }
    vector_facts found = {};
#pragma unroll 4
    for (int32_t at = begin + threadIdx.x; at < end; at += blockDim.x)
        facts_add(&found, vectors.indices[at], degrees[vectors.indices[at]], vectors.values[at],
                  scoring_value(&rule, vectors.values[at], mean));
    found = merge_over_block(found);
    if (threadIdx.x == 0)
        facts[blockIdx.x] = found;
}

static __global__ void survey_parts(const vector_facts *__restrict__ facts, int32_t vectors, int32_t parts,
                                    vector_survey *found)
{
    if (thread_number() >= parts)
        return;
    vector_survey own = {};
#pragma unroll 4
    for (int64_t vector = thread_number(); vector < vectors; vector += parts)
        survey_add(&own, facts + vector);
    found[thread_number()] = own;
}

sparsum_status measure_vectors(search *job, const int32_t *degrees, vector_survey *survey)
{
    const search_plan *plan = &job->plan;
    arena scratch = arena_in(job->context, ON_GPU);
    arena host = arena_in(job->context, ON_HOST);
    int32_t parts = (int32_t)smaller(divide_up(plan->vectors, 8), SURVEY_PARTS);
    degrees = mirror(&scratch, degrees, plan->dimensions);
    vector_survey *found = take<vector_survey>(&scratch, parts);
    launch_shape shape = block_each(plan);
    shape.shared_bytes = shape.threads * sizeof(vector_facts);
    launch(job->context, shape, measure_each, job->vectors, plan->rule, degrees, job->means, job->facts);
    launch(job->context, thread_each(parts), survey_parts, job->facts, plan->vectors, parts, found);
    found = (vector_survey *)arena_on_host(&host, &scratch, found, parts, sizeof *found);
    for (int32_t part = 0; found && part < parts; part++)
        survey_merge(survey, found + part);
    arena_release(&host);
    arena_release(&scratch);
    return context_status(job->context);
}

/* Of the vectors if there are facts, and otherwise of the dimensions. */
static __global__ void find_buckets(const vector_facts *facts, const int32_t *degrees, int32_t count,
                                    int32_t *buckets, int32_t *numbers)
{
    int64_t at = thread_number();
    if (at < count) {
        buckets[at] = facts ? bucket_of_vector(facts + at) : bucket_of(degrees[at]);
        numbers[at] = (int32_t)at;
    }
}

static __global__ void count_buckets(const int32_t *sorted, int32_t count, int32_t *sizes)
{
    int64_t bucket = thread_number();
    if (bucket < SIZE_BUCKETS)
        sizes[bucket] = lower_bound(sorted, 0, count, bucket + 1) - lower_bound(sorted, 0, count, bucket);
}

static __global__ void invert_order(const int32_t *order, int32_t count, int32_t *places)
{
    if (thread_number() < count)
        places[order[thread_number()]] = (int32_t)thread_number();
}

/* Fills `order`, and returns the sorted buckets. */
static const int32_t *sort_by_bucket(arena *scratch, const vector_facts *facts, const int32_t *degrees,
                                     int32_t count, int32_t *order)
{
    int32_t *buckets = take<int32_t>(scratch, 3LL * count);
    if (!buckets)
        return nullptr;
    sort_pairs pairs = {count, SIZE_BUCKETS, buckets, buckets + count, buckets + 2LL * count, order};
    launch(scratch->context, thread_each(count), find_buckets, facts, degrees, count, buckets,
           buckets + count);
    gpu_sort(scratch->context, &pairs);
    return pairs.sorted_keys;
}

static void rank_dimensions(search *job, const int32_t *degrees)
{
    search_plan *plan = &job->plan;
    int32_t count = plan->dimensions;
    arena scratch = arena_in(job->context, ON_GPU);
    plan->ranks = take<int32_t>(&job->loaded, count);
    int32_t *order = take<int32_t>(&scratch, count);
    int32_t *sizes = take<int32_t>(&scratch, SIZE_BUCKETS);
    const int32_t *sorted = sort_by_bucket(&scratch, nullptr, mirror(&scratch, degrees, count), count, order);
    launch(job->context, thread_each(SIZE_BUCKETS), count_buckets, sorted, count, sizes);
    launch(job->context, thread_each(count), invert_order, order, count, plan->ranks);
    gpu_download(job->context, plan->dimensions_of_size, sizes, sizeof plan->dimensions_of_size);
    arena_release(&scratch);
}

static __global__ void place_vectors(scoring rule, const vector_facts *facts, const int32_t *order,
                                     int32_t count, position_arrays to)
{
    int64_t position = thread_number();
    if (position < count)
        place_vector(&rule, facts + order[position], (int32_t)position, to);
}

sparsum_status order_vectors(search *job, const int32_t *degrees)
{
    sparsum_context *context = job->context;
    search_plan *plan = &job->plan;
    int64_t count = plan->vectors;
    rank_dimensions(job, degrees);
    arena scratch = arena_in(context, ON_GPU);
    plan->order = take<int32_t>(&job->memory, count);
    sort_by_bucket(&scratch, job->facts, nullptr, plan->vectors, plan->order);
    arena_release(&scratch);

    plan->offsets = take_zeros<int32_t>(&job->memory, count + 1);
    plan->norms = take<double>(&job->memory, count);
    plan->sizes = take_zeros<float>(&job->memory, count + CLASS_STEP);
    position_arrays to = {plan->offsets, take<int64_t>(&scratch, count), plan->norms, plan->sizes};
    int32_t *positions = take<int32_t>(&scratch, count);
    launch(context, thread_each(count), place_vectors, plan->rule, job->facts, plan->order, plan->vectors,
           to);
    launch(context, thread_each(count), invert_order, plan->order, plan->vectors, positions);
    gpu_scan(context, plan->offsets, plan->vectors + 1);
    plan->work = (int64_t *)arena_on_host(&job->host, &scratch, to.work, count, sizeof(int64_t));
    plan->positions = (int32_t *)arena_on_host(&job->host, &scratch, positions, count, sizeof(int32_t));
    arena_release(&scratch);
    return context_status(context);
}
