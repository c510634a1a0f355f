/* The GPU's passes over the entries. A warp takes a piece of a row, and a group of its lanes an entry, four
 * components to a lane. The time goes into gathering the other side's rows, so pieces.h orders the pieces
 * for the caches, and the entries themselves are read past them. */
#include "nmf/solve_cuda.cuh"

extern "C" {
#include "base/memory.h"
}

enum {
    SLAB = 4 * WARP, /* the components that one product takes */
    LEAST_PIECE = 64,
    MOST_PIECE = 256,
    CACHED_BYTES = 8 << 20,
    PASS_THREADS = 512,
    BLOCKS_EACH = 32, /* multiprocessor */
};

typedef struct gpu_state {
    float *partials; /* a slab for each slot */
    float *fits;     /* of each piece */
} gpu_state;

static gpu_state *state_of(const nmf_problem *problem)
{
    return (gpu_state *)problem->state;
}

sides_use nmf_gpu_use(int32_t rank, int32_t widest)
{
    int64_t stride = divide_up(rank, GPU_LANES) * GPU_LANES;
    sides_use use = {};
    use.rule = {CACHED_BYTES / (int32_t)(smaller(stride, SLAB) * sizeof(float)), LEAST_PIECE, MOST_PIECE};
    use.entry_bytes = 4.0 * (double)(1 + smaller(widest + GPU_LANES, SLAB)) / LEAST_PIECE;
    return use;
}

static void prepare(nmf_problem *problem, int32_t widest)
{
    arena *memory = &problem->work.memory;
    int64_t count = problem->sides.most_slots * smaller(widest, SLAB);
    float *partials = take<float>(memory, count + problem->sides.most_pieces);
    gpu_state state = {};
    state.partials = partials;
    state.fits = partials + count;
    problem->state = memory_copy(&state, sizeof state, memory->context->error);
}

typedef struct sparse_pass {
    block side;
    row_pieces pieces;
    int32_t run;                  /* pieces to a block of threads */
    int32_t stride, first, width; /* the slab */
    const float *other;
    const float *own; /* if not NULL, each value is divided by its prediction */
    float *fits;      /* if not NULL, each piece's sum of v log y */
    float *to, *partials;
} sparse_pass;

typedef struct entry {
    int32_t index;
    float value;
} entry;

/* Beyond the end it has the value 0. */
static __device__ entry read_entry(const block &side, int64_t at, int32_t end)
{
    entry found = {0, 0};
    if (at < end) {
        asm("ld.global.nc.L1::no_allocate.s32 %0, [%1];" : "=r"(found.index) : "l"(side.indices + at));
        asm("ld.global.nc.L1::no_allocate.f32 %0, [%1];" : "=f"(found.value) : "l"(side.values + at));
    }
    return found;
}

template <int GROUP>
static __device__ float predict(const sparse_pass &pass, int64_t row, int64_t index, float4 own, float4 other)
{
    float sum = add_products(0, own, other);
    if (GROUP == WARP && pass.stride > SLAB) {
        sum = 0;
        for (int32_t at = threadIdx.x % WARP * 4; at < pass.stride; at += SLAB)
            sum = add_products(sum, __ldg((const float4 *)(pass.own + row * pass.stride + at)),
                               __ldg((const float4 *)(pass.other + index * pass.stride + at)));
    }
    for (int distance = GROUP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    return fmaxf(sum, LEAST_SHARE * LEAST_SHARE);
}

template <int GROUP, bool RATIOS>
static __device__ void multiply_piece(const sparse_pass &pass, int32_t number)
{
    enum { GROUPS = WARP / GROUP, AT_ONCE = GROUP < 8 ? GROUP : 8 };
    int lane = threadIdx.x % WARP;
    int32_t place = lane % GROUP * 4;
    bool active = place < pass.width;
    row_piece piece = pass.pieces.pieces[number];
    const char *others = (const char *)(pass.other + pass.first + (active ? place : 0));
    uint32_t row_bytes = pass.stride * sizeof(float);
    float4 own = {};
    if (RATIOS && active)
        own = __ldg((const float4 *)(pass.own + (int64_t)piece.row * pass.stride + pass.first + place));
    float4 sum = {};
    float fit = 0;
    entry next = read_entry(pass.side, (int64_t)piece.begin + lane, piece.end);
    for (int64_t first = piece.begin; first < piece.end; first += WARP) {
        entry held = next;
        next = read_entry(pass.side, first + WARP + lane, piece.end);
        float predicted = 1;
#pragma unroll 1
        for (int turn = 0; turn < GROUP && first + turn * GROUPS < piece.end; turn += AT_ONCE) {
            float4 rows[AT_ONCE];
            uint32_t indices[AT_ONCE];
#pragma unroll
            for (int at = 0; at < AT_ONCE; at++) {
                indices[at] = __shfl_sync(ALL_LANES, held.index, (turn + at) * GROUPS + lane / GROUP);
                rows[at] = __ldg((const float4 *)(others + (uint64_t)indices[at] * row_bytes));
            }
#pragma unroll
            for (int at = 0; at < AT_ONCE; at++) {
                float value = __shfl_sync(ALL_LANES, held.value, (turn + at) * GROUPS + lane / GROUP);
                if (RATIOS) {
                    float found = predict<GROUP>(pass, piece.row, indices[at], own, rows[at]);
                    predicted = lane % GROUP == turn + at ? found : predicted;
                    value = __fdividef(value, found);
                }
                add_scaled(sum, rows[at], value);
            }
        }
        if (RATIOS && pass.fits)
            fit += __shfl_sync(ALL_LANES, held.value, lane % GROUP * GROUPS + lane / GROUP) * logf(predicted);
    }
    for (int distance = GROUP; distance < WARP; distance *= 2)
        sum = {sum.x + __shfl_xor_sync(ALL_LANES, sum.x, distance),
               sum.y + __shfl_xor_sync(ALL_LANES, sum.y, distance),
               sum.z + __shfl_xor_sync(ALL_LANES, sum.z, distance),
               sum.w + __shfl_xor_sync(ALL_LANES, sum.w, distance)};
    float *to = piece.slot < 0 ? pass.to + (int64_t)piece.row * pass.stride + pass.first
                               : pass.partials + (int64_t)piece.slot * pass.width;
    if (lane < GROUP && active)
        __stcs((float4 *)(to + place), sum);
    if (RATIOS && pass.fits) {
        fit = warp_sum(fit);
        if (lane == 0)
            pass.fits[number] = fit;
    }
}

template <int GROUP, bool RATIOS>
static __global__ void __launch_bounds__(PASS_THREADS, 2) multiply_pieces(sparse_pass pass)
{
    __shared__ int32_t taken;
    if (threadIdx.x == 0)
        taken = PASS_THREADS / WARP;
    __syncthreads();
    int64_t first = (int64_t)blockIdx.x * pass.run;
    int32_t count = (int32_t)smaller(pass.run, pass.pieces.count - first);
    for (int32_t own = threadIdx.x / WARP; own < count;) {
        multiply_piece<GROUP, RATIOS>(pass, (int32_t)first + own);
        own = __shfl_sync(ALL_LANES, threadIdx.x % WARP == 0 ? atomicAdd(&taken, 1) : 0, 0);
    }
}

/* A block of threads a row. */
static __global__ void join_pieces(sparse_pass pass)
{
    __shared__ float4 sums[SLAB];
    cut_row cut = pass.pieces.cut_rows[blockIdx.x];
    int32_t across = pass.width / 4;
    int32_t lanes = (int32_t)smaller(SLAB / across, cut.slots);
    const float4 *partials = (const float4 *)pass.partials + (int64_t)cut.first_slot * across;
    float4 sum = {};
    if (threadIdx.x < lanes * across)
#pragma unroll 8
        for (int64_t at = threadIdx.x; at < (int64_t)cut.slots * across; at += lanes * across)
            add_scaled(sum, __ldcs(partials + at), 1);
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= across)
        return;
    for (int32_t lane = 1; lane < lanes; lane++)
        add_scaled(sum, sums[lane * across + threadIdx.x], 1);
    ((float4 *)(pass.to + (int64_t)cut.row * pass.stride + pass.first))[threadIdx.x] = sum;
}

template <bool RATIOS> static void run_pass(nmf_problem *problem, const side_part *part, sparse_pass pass)
{
    pass.side = part->cells;
    pass.pieces = part->pieces;
    pass.partials = state_of(problem)->partials;
    int64_t blocks = BLOCKS_EACH * (int64_t)problem->work.context->gpu->card.multiprocessors;
    pass.run = (int32_t)smaller(larger(pass.pieces.count / blocks, PASS_THREADS / WARP), 1024);
    for (pass.first = 0; pass.first < pass.stride; pass.first += SLAB, pass.fits = nullptr) {
        pass.width = (int32_t)smaller(pass.stride - pass.first, SLAB);
        launch(problem->work.context, {divide_up(pass.pieces.count, pass.run), PASS_THREADS, 0},
               pass.stride <= 16   ? multiply_pieces<4, RATIOS>
               : pass.stride <= 32 ? multiply_pieces<8, RATIOS>
               : pass.stride <= 64 ? multiply_pieces<16, RATIOS>
                                   : multiply_pieces<WARP, RATIOS>,
               pass);
        launch(problem->work.context, {pass.pieces.cut_count, SLAB, 0}, join_pieces, pass);
    }
}

static void multiply(nmf_problem *problem, const side_part *part, const float *other, int32_t stride,
                     float *to)
{
    sparse_pass pass = {};
    pass.stride = stride;
    pass.other = other;
    pass.to = to;
    run_pass<false>(problem, part, pass);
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
    gpu_state *state = state_of(problem);
    sparse_pass pass = {};
    pass.stride = job->stride;
    pass.other = job->other;
    pass.own = job->own;
    pass.to = job->products;
    for (int32_t step = 0; step == 0 || (step < job->steps && can_go_on(problem->work.context)); step++) {
        pass.fits = job->sums && step == 0 ? state->fits : nullptr;
        run_pass<true>(problem, part, pass);
        if (job->steps > 0)
            apply(problem, job, part->cells.rows);
    }
    if (job->sums) {
        launch(problem->work.context, {FIT_PARTS, PLAIN_THREADS, 0}, add_fits, state->fits,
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

const nmf_steps NMF_ON_GPU = {prepare, multiply, solve_on_gpu, update, apply, sum_entries};
