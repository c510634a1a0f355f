/* The GPU's state, and its steps that work a number at a time. */
#include "nmf/steps_cuda.cuh"

extern "C" {
#include "base/memory.h"
}

enum { PART_LANES = PLAIN_THREADS / GPU_LANES };

/* Thread t has number t % GPU_LANES. The first GPU_LANES threads get the sums. */
static __device__ double sum_over_part_lanes(double value)
{
    __shared__ double all[PLAIN_THREADS];
    __syncthreads();
    all[threadIdx.x] = value;
    __syncthreads();
    for (int lane = 1; threadIdx.x < GPU_LANES && lane < PART_LANES; lane++)
        value += all[lane * GPU_LANES + threadIdx.x];
    return value;
}

static __global__ void add_parts_kernel(const double *parts, int64_t count, int64_t spacing, int64_t size,
                                        double *to)
{
    int64_t at = (int64_t)blockIdx.x * GPU_LANES + threadIdx.x % GPU_LANES;
    double sum = 0;
#pragma unroll 8
    for (int64_t part = threadIdx.x / GPU_LANES; at < size && part < count; part += PART_LANES)
        sum += parts[part * spacing + at];
    sum = sum_over_part_lanes(sum);
    if (threadIdx.x < GPU_LANES && at < size)
        to[at] = sum;
}

void add_parts(nmf_problem *problem, const double *parts, int64_t count, int64_t spacing, int64_t size,
               double *to)
{
    run(problem, {divide_up(size, GPU_LANES), PLAIN_THREADS, 0}, add_parts_kernel, parts, count, spacing,
        size, to);
}

static __global__ void sum_components_kernel(factor_rows rows, int64_t count, double *parts)
{
    int32_t across = rows.stride / GPU_LANES;
    int64_t part = blockIdx.x / across;
    int32_t at = blockIdx.x % across * GPU_LANES + threadIdx.x % GPU_LANES;
    double sums[COMPONENT_SUMS] = {};
#pragma unroll 4
    for (int64_t row = part * PART_LANES + threadIdx.x / GPU_LANES; row < rows.count;
         row += count * PART_LANES) {
        double value = rows.values[row * rows.stride + at];
        sums[TOTALS] += value;
        sums[POSITIVE_SQUARES] += value > 0 ? value * value : 0;
        sums[NEGATIVE_SQUARES] += value > 0 ? 0 : value * value;
    }
    for (int kind = 0; kind < COMPONENT_SUMS; kind++) {
        double sum = sum_over_part_lanes(sums[kind]);
        if (threadIdx.x < GPU_LANES)
            parts[(part * COMPONENT_SUMS + kind) * rows.stride + at] = sum;
    }
}

static void sum_components(nmf_problem *problem, factor_rows rows, double *sums)
{
    gpu_state *state = state_of(problem);
    int64_t size = (int64_t)COMPONENT_SUMS * rows.stride;
    int64_t count =
        smaller(smaller(divide_up(rows.count, 8 * PART_LANES), MOST_PARTS / 4), state->part_room / size);
    run(problem, {count * rows.stride / GPU_LANES, PLAIN_THREADS, 0}, sum_components_kernel, rows, count,
        state->parts);
    add_parts(problem, state->parts, count, size, size, sums);
}

static __global__ void rescale_kernel(rescaling job)
{
    if (thread_number() / job.count < job.to.count)
        rescale_one(&job, thread_number() / job.count, (int32_t)(thread_number() % job.count));
}

static void rescale(nmf_problem *problem, const rescaling *job)
{
    rescaling copy = *job;
    double *scales = (double *)state_of(problem)->matrix;
    int32_t *sources = (int32_t *)(scales + job->count);
    if (job->scales)
        problem_put(problem, scales, job->scales, (size_t)job->count * sizeof *scales);
    if (job->sources)
        problem_put(problem, sources, job->sources, (size_t)job->count * sizeof *sources);
    copy.scales = job->scales ? scales : nullptr;
    copy.sources = job->sources ? sources : nullptr;
    run(problem, thread_each((int64_t)job->to.count * job->count), rescale_kernel, copy);
}

static __global__ void randomize_kernel(randomizing job)
{
    if (thread_number() / job.to.stride < job.to.count)
        randomize_one(&job, thread_number() / job.to.stride, (int32_t)(thread_number() % job.to.stride));
}

static void randomize(nmf_problem *problem, const randomizing *job)
{
    run(problem, thread_each((int64_t)job->to.count * job->to.stride), randomize_kernel, *job);
}

/* In doubles: enough for two Gram matrices from each block of threads, where they are small. */
static int64_t part_room(int64_t rows, int64_t widest)
{
    int64_t each = 2 * widest * widest + 2;
    return larger(smaller(smaller(divide_up(rows, WARP), MOST_PARTS) * each, 8 << 20), 4 * MOST_PARTS);
}

double nmf_gpu_bytes(double rows, double entries, double widest)
{
    double slots = pieces_most_slots(entries, LEAST_PIECE);
    return pieces_bytes(rows, 2 * entries, LEAST_PIECE) + 4 * (rows + slots * (1 + fmin(widest, SLAB))) +
           8 * (double)part_room((int64_t)rows, (int64_t)widest) + 4 * widest * (widest + 1);
}

static void prepare(nmf_problem *problem, int sides, int32_t stride, int32_t widest)
{
    arena *memory = &problem->memory;
    memory->status = memory_reserve(&problem->state, 1, sizeof(gpu_state), problem->error);
    if (problem_is_well(problem) && sides == 2)
        memory->status = block_transpose_cuda(memory, &problem->sides[SPARSUM_ROWS],
                                              &problem->sides[SPARSUM_COLUMNS], problem->error);
    for (int axis = 0; axis < sides && problem_is_well(problem); axis++)
        cut_side(problem, (sparsum_axis)axis, stride);
    if (!problem_is_well(problem))
        return;
    gpu_state *state = state_of(problem);
    const row_pieces *pieces = state->pieces;
    int64_t partials = larger(pieces[0].slots, pieces[1].slots) * smaller(widest, SLAB);
    state->part_room =
        part_room(larger(problem->sides->rows, sides == 2 ? problem->sides->columns : 0), widest);
    state->parts = take<double>(memory, state->part_room, problem->error);
    state->partials =
        take<float>(memory, partials + larger(pieces[0].count, pieces[1].count), problem->error);
    state->fits = state->partials + partials;
    state->matrix = take<float>(memory, widest * (widest + 1LL), problem->error);
}

const nmf_steps NMF_ON_GPU = {GPU_LANES,     prepare,        multiply_on_gpu,   gram_on_gpu,
                              rotate_on_gpu, solve_on_gpu,   update_on_gpu,     rescale,
                              randomize,     sum_components, sum_entries_on_gpu};
