/* The GPU's passes over the entries, for the KL divergence and the final errors. */
#include "kernels/algebra/sparse_pass.cuh"
#include "nmf/solve_cuda.cuh"

static void prepare(nmf_problem *problem)
{
    problem->fits = take<float>(&problem->work.memory, problem->table.sides.most_pieces);
}

static __global__ void update_numbers(divergence job, int64_t count)
{
    int64_t at = thread_number();
    if (at < count)
        job.own[at] = updated_share(&job, job.own[at], job.products[at], (float)job.totals[at % job.stride]);
}

static __global__ void add_fits(const float *fits, int32_t count, double *parts)
{
    double sum = 0;
    for (int64_t at = thread_number(); at < count; at += (int64_t)gridDim.x * blockDim.x)
        sum += fits[at];
    sum = block_sum(sum);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sum;
}

static void apply(nmf_problem *problem, const divergence *job, int32_t rows)
{
    int64_t count = (int64_t)rows * job->stride;
    launch(problem->work.context, thread_each(count), update_numbers, *job, count);
}

static void update(nmf_problem *problem, const side_part *part, const divergence *job)
{
    enum { FIT_PARTS = 128 };
    sparse_pass pass = {};
    pass.stride = job->stride;
    pass.other = job->other;
    pass.own = job->own;
    pass.least = LEAST_SHARE * LEAST_SHARE;
    pass.to = job->products;
    for (int32_t step = 0; step == 0 || (step < job->steps && can_go_on(problem->work.context)); step++) {
        pass.fits = job->sums && step == 0 ? problem->fits : nullptr;
        run_pass<true>(&problem->table, part, pass);
        if (job->steps > 0)
            apply(problem, job, part->cells.rows);
    }
    if (job->sums) {
        launch(problem->work.context, {FIT_PARTS, PLAIN_THREADS, 0}, add_fits, problem->fits,
               part->pieces.count, problem->work.parts);
        add_parts(&problem->work, problem->work.parts, FIT_PARTS, 1, 1, &job->sums->fit);
    }
}

/* In float64, with GPU_LANES lanes to an entry. */
static __device__ double predict_exactly(const entry_summing &job, int64_t row, int64_t index)
{
    double sum = 0;
    for (int32_t at = threadIdx.x % GPU_LANES * 4; at < job.stride; at += GPU_LANES * 4) {
        float4 own = __ldg((const float4 *)(job.factors[0] + row * job.stride + at));
        float4 other = __ldg((const float4 *)(job.factors[1] + index * job.stride + at));
        sum += (double)own.x * other.x + (double)own.y * other.y + (double)own.z * other.z +
               (double)own.w * other.w;
    }
    for (int distance = GPU_LANES / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    return sum;
}

static __global__ void sum_entries_kernel(block side, row_pieces pieces, entry_summing job, entry_sums *parts)
{
    int lane = threadIdx.x % WARP;
    entry_sums sums = {};
    for (int64_t number = thread_number() / WARP; number < pieces.count;
         number += gridDim.x * blockDim.x / WARP) {
        row_piece piece = pieces.pieces[number];
        for (int64_t first = piece.begin; first < piece.end; first += WARP) {
            entry held = read_entry(side, first + lane, piece.end);
            double predicted = held.value;
            for (int turn = 0; turn < GPU_LANES && job.factors[0]; turn++) {
                double found =
                    predict_exactly(job, piece.row, __shfl_sync(ALL_LANES, held.index, turn, GPU_LANES));
                predicted = lane % GPU_LANES == turn ? job.scale * found : predicted;
            }
            add_entry(&sums, &job, held.value, predicted);
        }
    }
    sums = {block_sum(sums.values), block_sum(sums.products), block_sum(sums.logarithms)};
    if (threadIdx.x == 0)
        parts[blockIdx.x] = sums;
}

static entry_sums sum_entries(nmf_problem *problem, const side_part *part, const entry_summing *job)
{
    entry_sums sums = {};
    double *total = (double *)problem->work.matrix;
    launch(problem->work.context, {MOST_PARTS, PLAIN_THREADS, 0}, sum_entries_kernel, part->cells,
           part->pieces, *job, (entry_sums *)problem->work.parts);
    add_parts(&problem->work, problem->work.parts, MOST_PARTS, 3, 3, total);
    arena_fetch(&problem->work.memory, &sums, total, sizeof sums);
    return sums;
}

const nmf_steps NMF_ON_GPU = {prepare, solve_on_gpu, update, apply, sum_entries};
