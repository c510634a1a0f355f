/* The singular vectors come from a few rounds of subspace iteration (Halko, Martinsson and Tropp, 2011). */
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "nmf/problem.h"

enum { SPARE_VECTORS = 8, ROUNDS = 3, MOST_SWEEPS = 30 };

/* A Gram matrix of float32 rows knows nothing below about this share of its size. */
static const double NOISE = 1e-6;

typedef struct subspace {
    const nmf_problem *problem;
    int32_t width, stride;
    float *vectors[2];
    double *gram, *axes;
    float *rotation;
} subspace;

/* Gram-Schmidt on the Gram matrix. A vector that depends on the earlier ones becomes zero. */
static void make_orthonormal(const subspace *space, sparsum_axis axis)
{
    const nmf_problem *problem = space->problem;
    int64_t stride = space->stride;
    double *gram = space->gram;
    double *mixes = memset(space->axes, 0, (size_t)(stride * stride) * sizeof *mixes);
    problem->steps->gram(problem->context, space->vectors[axis], problem->sides[axis].rows, space->stride,
                         gram);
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
    problem->steps->rotate(problem->context, space->vectors[axis], problem->sides[axis].rows, space->stride,
                           space->rotation);
}

static void turn(double *first, double *second, int64_t count, int64_t step, double cosine, double sine)
{
    for (int64_t at = 0; at < count * step; at += step) {
        double old = first[at];
        first[at] = cosine * old - sine * second[at];
        second[at] = sine * old + cosine * second[at];
    }
}

/* Jacobi's method: leaves the eigenvalues on the Gram matrix's diagonal, and the eigenvectors as lines of
 * `axes`. */
static void diagonalize(const subspace *space)
{
    int64_t stride = space->stride;
    double *gram = space->gram;
    for (int64_t at = 0; at < stride * stride; at++)
        space->axes[at] = at % (stride + 1) == 0;
    bool turned = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && turned; sweep++) {
        turned = false;
        for (int64_t a = 0; a < space->width && !context_cancelled(space->problem->context); a++)
            for (int64_t b = a + 1; b < space->width; b++) {
                double between = gram[a * stride + b];
                if (fabs(between) <= NOISE * sqrt(fabs(gram[a * (stride + 1)] * gram[b * (stride + 1)])))
                    continue;
                double angle = atan(2 * between / (gram[b * (stride + 1)] - gram[a * (stride + 1)])) / 2;
                turn(gram + a * stride, gram + b * stride, space->width, 1, cos(angle), sin(angle));
                turn(gram + a, gram + b, space->width, stride, cos(angle), sin(angle));
                turn(space->axes + a * stride, space->axes + b * stride, space->width, 1, cos(angle),
                     sin(angle));
                turned = true;
            }
    }
}

/* Turns both sides to the largest eigenvectors, and returns how many of the `rank` count. */
static int32_t rotate_to_axes(const subspace *space, int32_t rank)
{
    const nmf_problem *problem = space->problem;
    int64_t stride = space->stride;
    memset(space->rotation, 0, (size_t)(stride * stride) * sizeof(float));
    int32_t count = 0;
    for (; count < smaller(rank, space->width); count++) {
        int64_t best = 0;
        for (int64_t at = 1; at < space->width; at++)
            best = space->gram[at * (stride + 1)] > space->gram[best * (stride + 1)] ? at : best;
        if (space->gram[best * (stride + 1)] <= NOISE * problem->squares)
            break;
        space->gram[best * (stride + 1)] = 0;
        for (int64_t at = 0; at < space->width; at++)
            space->rotation[at * stride + count] = (float)space->axes[best * stride + at];
    }
    for (int axis = 0; axis < 2; axis++)
        problem->steps->rotate(problem->context, space->vectors[axis], problem->sides[axis].rows,
                               space->stride, space->rotation);
    return count;
}

/* Each component takes the positive or the negative part of its two vectors, whichever is larger. */
static void keep_larger_parts(const subspace *space, int32_t count, int32_t stride, float *const factors[2])
{
    double squares[2][2][MOST_STRIDE] = {0};
    for (int axis = 0; axis < 2; axis++)
        for (int64_t row = 0; row < space->problem->sides[axis].rows; row++)
            for (int32_t at = 0; at < count; at++) {
                double value = space->vectors[axis][row * space->stride + at];
                squares[axis][0][at] += value > 0 ? value * value : 0;
                squares[axis][1][at] += value > 0 ? 0 : value * value;
            }
    for (int axis = 0; axis < 2; axis++) {
        float scales[MOST_STRIDE];
        for (int32_t at = 0; at < count; at++) {
            bool negative = squares[0][1][at] * squares[1][1][at] > squares[0][0][at] * squares[1][0][at];
            double own = squares[axis][negative][at];
            scales[at] =
                own > 0 ? (float)((negative ? -1 : 1) * pow(squares[!axis][negative][at] / own, 0.25)) : 0;
        }
        for (int64_t row = 0; row < space->problem->sides[axis].rows; row++)
            for (int32_t at = 0; at < count; at++) {
                float value = space->vectors[axis][row * space->stride + at] * scales[at];
                factors[axis][row * stride + at] = value > 0 ? value : 0;
            }
    }
}

sparsum_status svd_start(const nmf_problem *problem, int32_t rank, float *const factors[2],
                         sparsum_error *error)
{
    sparsum_context *context = problem->context;
    const block *table = &problem->sides[SPARSUM_ROWS];
    subspace space = {.problem = problem,
                      .width = (int32_t)smaller(rank + SPARE_VECTORS, smaller(table->rows, table->columns))};
    int64_t stride = space.stride = nmf_stride(problem, space.width);
    arena memory = arena_in(context, ON_HOST);
    for (int axis = 0; axis < 2; axis++)
        space.vectors[axis] = arena_take(&memory, problem->sides[axis].rows * stride, sizeof(float), error);
    space.gram = arena_take(&memory, stride * stride, sizeof(double), error);
    space.axes = arena_take(&memory, stride * stride, sizeof(double), error);
    space.rotation = arena_take(&memory, stride * stride, sizeof(float), error);
    sparsum_status status = memory.status;
    for (int64_t at = 0; space.vectors[1] && at < (int64_t)table->columns * space.width; at++)
        space.vectors[SPARSUM_COLUMNS][at / space.width * stride + at % space.width] =
            random_uniform(context->seed, (uint64_t)at) - 0.5F;
    for (int pass = 0; pass < 2 * ROUNDS && status == SPARSUM_OK; pass++) {
        sparsum_axis axis = pass % 2 ? SPARSUM_COLUMNS : SPARSUM_ROWS;
        problem->steps->multiply(context, &problem->sides[axis], space.vectors[!axis], space.stride,
                                 space.vectors[axis]);
        if (pass + 1 < 2 * ROUNDS)
            make_orthonormal(&space, axis);
        status = context_progress(context, "starting", (pass + 1.0) / (2 * ROUNDS), error);
    }
    if (status == SPARSUM_OK) {
        problem->steps->gram(context, space.vectors[SPARSUM_COLUMNS], table->columns, space.stride,
                             space.gram);
        diagonalize(&space);
        keep_larger_parts(&space, rotate_to_axes(&space, rank), nmf_stride(problem, rank), factors);
    }
    arena_release(&memory);
    return status;
}
