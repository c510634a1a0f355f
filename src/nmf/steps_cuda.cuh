/* What the GPU's steps share. Sums are made in parts that depend on the table and the card alone, and added
 * in order. */
#ifndef SPARSUM_NMF_STEPS_CUDA_CUH
#define SPARSUM_NMF_STEPS_CUDA_CUH

#include "kernels/pieces.cuh"

extern "C" {
#include "nmf/formulas.h"
}

enum {
    GPU_LANES = 8,   /* a sector of memory */
    SLAB = 4 * WARP, /* the components that one sparse product takes */
    LEAST_PIECE = 64,
    MOST_PARTS = 1024,
};

typedef struct gpu_state {
    row_pieces pieces[2];
    float *partials; /* a slab for each slot */
    float *fits;     /* of each piece */
    double *parts;
    int64_t part_room; /* in doubles */
    float *matrix;     /* stride x (stride + 1), or what a step brings from the host */
} gpu_state;

static inline gpu_state *state_of(const nmf_problem *problem)
{
    return (gpu_state *)problem->state;
}

template <typename Kernel, typename... Arguments>
static void run(nmf_problem *problem, launch_shape shape, Kernel kernel, Arguments... arguments)
{
    if (problem_is_well(problem))
        problem->memory.status = launch(problem->context, problem->error, shape, kernel, arguments...);
}

/* Between the launches of a long step, so that it can be cancelled. */
static inline bool can_go_on(nmf_problem *problem)
{
    if (problem_is_well(problem))
        problem->memory.status = gpu_wait(problem->context, problem->error);
    return problem_is_well(problem) && !context_cancelled(problem->context);
}

static inline __device__ void add_scaled(float4 &sum, float4 value, float scale)
{
    sum = {fmaf(value.x, scale, sum.x), fmaf(value.y, scale, sum.y), fmaf(value.z, scale, sum.z),
           fmaf(value.w, scale, sum.w)};
}

static inline __device__ float add_products(float sum, float4 a, float4 b)
{
    return fmaf(a.w, b.w, fmaf(a.z, b.z, fmaf(a.y, b.y, fmaf(a.x, b.x, sum))));
}

/* Each thread of the block must call it. Only thread 0 gets the sum. */
static inline __device__ double block_sum(double value)
{
    __shared__ double warps[WARP];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = value;
    __syncthreads();
    for (unsigned warp = 1; threadIdx.x == 0 && warp < blockDim.x / WARP; warp++)
        value += warps[warp];
    return value;
}

/* In steps_cuda.cu: to[i] is the sum of parts[p x spacing + i] over the parts p. */
void add_parts(nmf_problem *problem, const double *parts, int64_t count, int64_t spacing, int64_t size,
               double *to);

/* In sparse_cuda.cu. */
void cut_side(nmf_problem *problem, sparsum_axis axis, int32_t stride);
void multiply_on_gpu(nmf_problem *problem, sparsum_axis axis, const float *other, int32_t stride, float *to);
void update_on_gpu(nmf_problem *problem, const divergence *job);
entry_sums sum_entries_on_gpu(nmf_problem *problem, const entry_summing *job);

/* In dense_cuda.cu. */
void gram_on_gpu(nmf_problem *problem, factor_rows rows, bool exact, double *gram);
void rotate_on_gpu(nmf_problem *problem, factor_rows rows, const float *matrix);
void solve_on_gpu(nmf_problem *problem, const least_squares *job);

#endif
