/* A row's system in shared memory, and the warp that solves it. A lane has two of its dimensions. */
#pragma once

#include "kernels/dense.cuh"

extern "C" {
#include "factor/als_step.h"
}

enum { HALVES = ALS_BLOCK / WARP };

/* The lines after the matrix. A piece of a cut row leaves all before DIRECTION in its slot. */
enum { RIGHT, OTHERS, VARIANCES, SCALARS, DIRECTION, EXTRA_LINES };
enum { TARGETS, ERRORS };

SHARED_INLINE int32_t system_numbers(int32_t width, int32_t extra_lines)
{
    return (width + extra_lines) * (width + 4);
}

template <typename Number> struct __align__(16) quad
{
    Number at[4];
};

template <typename Number> struct row_system {
    Number *numbers;
    int32_t width;

    __device__ Number *line(int32_t number) const
    {
        return numbers + number * (width + 4);
    }

    __device__ Number *extra(int32_t kind) const
    {
        return line(width + kind);
    }
};

typedef struct als_launch {
    als_step step;
    row_pieces pieces;
    int32_t first_piece;
    void *partials;
    const float *gram; /* the step's, in float32 */
    uint4 *packed;     /* for each row of the other side: octets of half floats, and then of variances */
    float factor_scale, target_scale, root_unit;
} als_launch;

static inline __device__ float shared_gram(const als_launch &all, int64_t at, float)
{
    return __ldg(all.gram + at);
}

static inline __device__ double shared_gram(const als_launch &all, int64_t at, double)
{
    return all.step.gram[at];
}

/* Returns what dimensions outside the block take from the right side. */
template <typename Number>
static __device__ Number add_shared_gram(const als_launch &all, row_system<Number> system, const float *own,
                                         int32_t at)
{
    const als_step &step = all.step;
    int32_t stride = step.own.vectors.stride;
    Number outside = 0;
#pragma unroll 4
    for (int32_t first = 0; first < step.width; first += 4) {
        quad<Number> sums = *(quad<Number> *)(system.line(at) + first);
        for (int32_t line = 0; line < 4; line++)
            sums.at[line] +=
                shared_gram(all, (step.first + first + line) * stride + step.first + at, Number());
        *(quad<Number> *)(system.line(at) + first) = sums;
    }
#pragma unroll 8
    for (int32_t other = 0; other < stride - step.width; other++) {
        int32_t line = other < step.first ? other : other + step.width;
        outside += own[line] * shared_gram(all, line * stride + step.first + at, Number());
    }
    return outside;
}

/* The fast one is good to two units of the last place, from 2^-126 to 2^126. */
static inline __device__ float divide(float a, float b)
{
    return __fdividef(a, b);
}

static inline __device__ double divide(double a, double b)
{
    return a / b;
}

/* A lane's part of a vector. It is 0 beyond the width. */
template <typename Number> struct lane_part {
    Number at[HALVES];

    __device__ Number dot(const lane_part &other) const
    {
        return warp_sum(at[0] * other.at[0] + at[1] * other.at[1]);
    }
};

template <typename Number> struct row_solver {
    row_system<Number> system;
    Number share;
    lane_part<Number> right, others, added, rates, solution, residual;
};

template <typename Number>
static __device__ lane_part<Number> apply(const row_solver<Number> &solver, lane_part<Number> vector)
{
    row_system<Number> system = solver.system;
    int lane = threadIdx.x % WARP;
    bool live[HALVES] = {lane < system.width, lane + WARP < system.width};
    __syncwarp();
    for (int half = 0; half < HALVES; half++)
        if (live[half])
            system.extra(DIRECTION)[lane + half * WARP] = vector.at[half];
    __syncwarp();
    Number explained = vector.dot(solver.others) * solver.share;
    lane_part<Number> image;
    for (int half = 0; half < HALVES; half++)
        image.at[half] = solver.added.at[half] * vector.at[half] - solver.others.at[half] * explained;
#pragma unroll 2
    for (int32_t first = 0; first < system.width; first += 4) {
        quad<Number> numbers = *(const quad<Number> *)(system.extra(DIRECTION) + first);
        for (int half = 0; half < HALVES; half++)
            if (live[half]) {
                quad<Number> line = *(const quad<Number> *)(system.line(lane + half * WARP) + first);
                image.at[half] += (line.at[0] * numbers.at[0] + line.at[1] * numbers.at[1]) +
                                  (line.at[2] * numbers.at[2] + line.at[3] * numbers.at[3]);
            }
    }
    return image;
}

/* Conjugate gradients, with the diagonal as preconditioner. */
template <typename Number> static __device__ void descend(row_solver<Number> &solver, int32_t rounds)
{
    lane_part<Number> direction = {};
    lane_part<Number> image = apply(solver, solver.solution);
    for (int half = 0; half < HALVES; half++) {
        solver.residual.at[half] = solver.right.at[half] - image.at[half];
        image.at[half] = solver.right.at[half] * solver.rates.at[half];
    }
    Number enough =
        (sizeof(Number) == sizeof(float) ? 1 : ALS_SETTLED) * (Number)ALS_SETTLED * image.dot(solver.right);
    Number before = 1;
    Number least = sizeof(Number) == sizeof(float) ? FLT_MIN : DBL_MIN; /* a dimension can shrink away */
    for (int32_t round = 0; round < rounds; round++) {
        for (int half = 0; half < HALVES; half++)
            image.at[half] = solver.residual.at[half] * solver.rates.at[half];
        Number left = image.dot(solver.residual);
        if (left <= enough + least)
            return;
        for (int half = 0; half < HALVES; half++)
            direction.at[half] = image.at[half] + direction.at[half] * divide(left, before);
        image = apply(solver, direction);
        Number curvature = direction.dot(image);
        if (curvature <= least)
            return;
        for (int half = 0; half < HALVES; half++) {
            solver.solution.at[half] += direction.at[half] * divide(left, curvature);
            solver.residual.at[half] -= image.at[half] * divide(left, curvature);
        }
        before = left;
    }
}

template <typename Number>
static __device__ void solve_system(const als_launch &all, row_system<Number> system, int64_t row)
{
    const als_step &step = all.step;
    int lane = threadIdx.x % WARP;
    row_sums sums = {step.own.cells.offsets[row + 1] - step.own.cells.offsets[row],
                     system.extra(SCALARS)[TARGETS],
                     system.extra(SCALARS)[ERRORS],
                     0,
                     0,
                     0,
                     0};
    float *own = step.own.vectors.values + row * step.own.vectors.stride;
    row_solver<Number> solver = {};
    solver.system = system;
    solver.share = (Number)als_bias_share(&step, sums.entries);
    lane_part<Number> variances = {};
    Number posterior_variance = 0;
#pragma unroll
    for (int half = 0; half < HALVES; half++) {
        int32_t at = lane + half * WARP;
        if (at >= step.width)
            continue;
        Number outside = step.gram ? add_shared_gram(all, system, own, at) : 0;
        Number others = solver.others.at[half] = system.extra(OTHERS)[at];
        variances.at[half] = step.uncertain ? system.extra(VARIANCES)[at] : 0;
        solver.solution.at[half] = own[step.first + at];
        solver.right.at[half] =
            system.extra(RIGHT)[at] - outside - others * (Number)sums.targets * solver.share;
        solver.added.at[half] =
            step.penalties[step.first + at] + (Number)step.per_entry * sums.entries + variances.at[half];
        Number diagonal = system.line(at)[at] + solver.added.at[half];
        Number reduced = diagonal - others * others * solver.share;
        Number variance =
            diagonal > 0 && step.first + at < step.rank ? divide((Number)step.noise, diagonal) : 0;
        solver.rates.at[half] = reduced > (Number)FLT_MIN ? divide((Number)1, reduced) : 0;
        posterior_variance += variance * (system.line(at)[at] + variances.at[half]);
        if (step.own.variances)
            step.own.variances[row * step.own.vectors.stride + step.first + at] = nearest_float(variance);
    }
    for (int half = 0; half < HALVES && step.rough; half++)
        solver.solution.at[half] = solver.right.at[half] / (Number)(step.per_entry * sums.entries);
    if (!step.rough)
        descend(solver, step.rounds);
    for (int half = 0; half < HALVES; half++) {
        Number value = solver.solution.at[half];
        if (lane + half * WARP < step.width)
            own[step.first + lane + half * WARP] = (float)value;
        solver.right.at[half] += solver.residual.at[half] + solver.added.at[half] * value;
        posterior_variance += value * value * variances.at[half];
    }
    sums.others = solver.solution.dot(solver.others);
    sums.explained = solver.solution.dot(solver.right);
    sums.posterior_variance = warp_sum(posterior_variance);
    sums.squares = solver.solution.dot(solver.solution);
    if (lane == 0)
        als_finish_row(&step, row, &sums);
}

/* For a warp that has filled the system of its piece, but for the lanes' own two sums. */
template <typename Number>
static __device__ void end_piece(const als_launch &all, row_system<Number> system, row_piece piece,
                                 Number targets, Number errors)
{
    targets = warp_sum(targets);
    errors = warp_sum(errors);
    for (int32_t at = threadIdx.x; at < system.width + 4; at += WARP)
        system.extra(SCALARS)[at] = at == TARGETS ? targets : at == ERRORS ? errors : 0;
    __syncwarp();
    int32_t count = system_numbers(system.width, DIRECTION);
    if (piece.slot >= 0)
        for (int32_t at = threadIdx.x; at < count; at += WARP)
            ((Number *)all.partials)[(int64_t)piece.slot * count + at] = system.numbers[at];
    else if (piece.begin < piece.end)
        solve_system(all, system, piece.row);
    else
        for (int32_t at = threadIdx.x; at < system.width; at += WARP)
            als_clear(&all.step, piece.row, at);
}

/* Of a row in half precision. */
SHARED_INLINE int32_t packed_octets(int32_t width, bool uncertain)
{
    return width / OCTET * (uncertain ? 2 : 1);
}

/* In als_tensor_cuda.cu. False where the kernels that this card runs were compiled for one before 8.0. */
bool als_has_tensor_code();
/* Packs the other side unless it is, and takes all pieces on tensor cores. */
void als_run_on_tensor_cores(workspace *work, als_launch *all, bool packed);
