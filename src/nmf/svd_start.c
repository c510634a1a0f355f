/* The singular vectors come from a few rounds of subspace iteration (Halko, Martinsson and Tropp, 2011). */
#include <math.h>
#include <string.h>

#include "kernels/eigen.h"
#include "nmf/problem.h"

enum { ROUNDS = 3 };

/* A Gram matrix of float32 rows knows nothing below about this share of its size. */
static const double NOISE = 1e-6;

/* A symmetry in the table can make a vector's two parts equal, and rounding must not choose between them. */
static const double TIE = 1.002;

typedef struct subspace {
    nmf_problem *problem;
    int32_t width, stride;
    factor_rows vectors[2];
    double *sums;        /* a Gram matrix, or the components' */
    double *gram, *axes; /* on the host, as is the rotation */
    float *rotation;
} subspace;

static void find_gram(const subspace *space, sparsum_axis axis)
{
    problem_gram(space->problem, axis, space->vectors[axis], false, space->sums);
    arena_fetch(&space->problem->work.memory, space->gram, space->sums,
                (size_t)space->stride * (size_t)space->stride * sizeof(double));
}

/* Gram-Schmidt on the Gram matrix. A vector that depends on the earlier ones becomes zero. */
static void make_orthonormal(const subspace *space, sparsum_axis axis)
{
    int64_t stride = space->stride;
    double *gram = space->gram;
    double *mixes = memset(space->axes, 0, (size_t)(stride * stride) * sizeof *mixes);
    find_gram(space, axis);
    for (int64_t line = 0; line < space->width; line++) {
        double *own = gram + line * stride;
        double *mix = mixes + line * stride;
        double whole = own[line];
        mix[line] = 1;
        for (int64_t before = 0; before < line; before++) {
            double share = gram[before * stride + line];
            for (int64_t at = line; at < space->width; at++)
                own[at] -= share * gram[before * stride + at];
            for (int64_t at = 0; at <= before; at++)
                mix[at] -= share * mixes[before * stride + at];
        }
        double scale = own[line] > NOISE * whole ? 1 / sqrt(own[line]) : 0;
        for (int64_t at = 0; at < space->width; at++) {
            own[at] *= scale;
            space->rotation[at * stride + line] = (float)(mix[at] *= scale);
        }
    }
    dense_rotate(&space->problem->work, space->vectors[axis], space->rotation);
}

/* Turns both sides to the largest eigenvectors, and returns how many of the `rank` count. */
static int32_t rotate_to_axes(const subspace *space, int32_t rank)
{
    nmf_problem *problem = space->problem;
    int64_t stride = space->stride;
    double values[MOST_STRIDE] = {0};
    eigen_solve(&problem->work, space->gram, space->width, stride, values, space->axes);
    memset(space->rotation, 0, (size_t)(stride * stride) * sizeof(float));
    int32_t count = 0;
    for (; count < smaller(rank, space->width) && context_ok(problem->work.context); count++) {
        int64_t best = 0;
        for (int64_t at = 1; at < space->width; at++)
            best = values[at] > values[best] ? at : best;
        if (values[best] <= NOISE * problem->squares)
            break;
        values[best] = 0;
        const double *axis = space->axes + best * stride;
        double lean = 0; /* an eigenvector's sign must not hang on rounding */
        for (int64_t at = 0; at < space->width; at++)
            lean += axis[at];
        for (int64_t at = 0; at < space->width; at++)
            space->rotation[at * stride + count] = (float)(lean < 0 ? -axis[at] : axis[at]);
    }
    for (int axis = 0; axis < 2 && count > 0; axis++)
        dense_rotate(&problem->work, space->vectors[axis], space->rotation);
    return count;
}

/* Each component takes the positive or the negative part of its two vectors, whichever is larger. */
static void keep_larger_parts(const subspace *space, int32_t count, const factor_rows factors[2],
                              float otherwise)
{
    nmf_problem *problem = space->problem;
    double squares[2][2][MOST_STRIDE] = {0};
    for (int axis = 0; axis < 2; axis++) {
        problem_sum_components(problem, (sparsum_axis)axis, space->vectors[axis], space->sums);
        for (int64_t sign = 0; sign < 2; sign++)
            arena_fetch(&problem->work.memory, squares[axis][sign],
                        space->sums + (POSITIVE_SQUARES + sign) * space->stride,
                        (size_t)count * sizeof(double));
    }
    for (int axis = 0; axis < 2; axis++) {
        double scales[MOST_STRIDE];
        for (int32_t at = 0; at < count; at++) {
            bool negative =
                squares[0][1][at] * squares[1][1][at] > TIE * squares[0][0][at] * squares[1][0][at];
            double own = squares[axis][negative][at];
            scales[at] = own > 0 ? (negative ? -1 : 1) * pow(squares[!axis][negative][at] / own, 0.25) : 0;
        }
        dense_rescale(&problem->work, &(rescaling){space->vectors[axis], factors[axis], count, NULL, scales,
                                                   true, otherwise});
    }
}

static void find_vectors(const subspace *space)
{
    nmf_problem *problem = space->problem;
    dense_randomize(&problem->work, &(randomizing){space->vectors[SPARSUM_COLUMNS], space->width,
                                                   problem->work.context->seed, 0.5F, -1, 0});
    for (int pass = 0;
         pass < 2 * ROUNDS && context_goes_on(problem->work.context, "starting", pass / (2.0 * ROUNDS));
         pass++) {
        sparsum_axis axis = pass % 2 ? SPARSUM_COLUMNS : SPARSUM_ROWS;
        problem_multiply(problem, axis, space->vectors[!axis].values, space->stride,
                         space->vectors[axis].values);
        if (pass + 1 < 2 * ROUNDS)
            make_orthonormal(space, axis);
    }
    find_gram(space, SPARSUM_COLUMNS);
}

void svd_start(nmf_problem *problem, int32_t rank, const factor_rows factors[2], float otherwise)
{
    const row_share *table = &problem->share;
    subspace space = {
        .problem = problem,
        .width = (int32_t)smaller(rank + SPARE_VECTORS, smaller(table->all_rows, table->own.columns))};
    int64_t stride = space.stride = nmf_stride(problem, space.width);
    arena memory = arena_in(problem->work.context, problem->work.memory.space);
    for (int axis = 0; axis < 2; axis++)
        space.vectors[axis] = (factor_rows){arena_take(&memory, factors[axis].count * stride, sizeof(float)),
                                            factors[axis].count, space.stride};
    space.sums = arena_take(&memory, stride * stride, sizeof(double));
    arena host = arena_in(problem->work.context, ON_HOST);
    space.gram = arena_take(&host, stride * stride, sizeof(double));
    space.axes = arena_take(&host, stride * stride, sizeof(double));
    space.rotation = arena_take(&host, stride * stride, sizeof(float));
    if (space.rotation) {
        find_vectors(&space);
        keep_larger_parts(&space, rotate_to_axes(&space, rank), factors, otherwise);
    }
    arena_release(&host);
    arena_release(&memory);
}
