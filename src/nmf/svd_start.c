#include "kernels/algebra/svd.h"
#include "nmf/problem.h"

enum { ROUNDS = 3 };

/* Of the table's squared norm: float32 knows nothing of a smaller component. */
static const double NOISE = 1e-6;

/* A symmetry in the table can make a vector's two parts equal, and rounding must not choose between them. */
static const double TIE = 1.002;

/* Each component takes the positive or the negative part of its two vectors, whichever is larger. */
static void keep_larger_parts(nmf_problem *problem, const singular_vectors *found,
                              const factor_rows factors[2], float otherwise)
{
    int32_t count = found->count;
    int64_t stride = found->sides->stride;
    arena memory = arena_in(problem->work.context, problem->work.memory.space);
    double *sums = arena_take(&memory, COMPONENT_SUMS * stride, sizeof *sums);
    double squares[2][2][MOST_STRIDE] = {0};
    for (int axis = 0; sums && axis < 2; axis++) {
        problem_sum_components(problem, (sparsum_axis)axis, found->sides[axis], sums);
        for (int64_t sign = 0; sign < 2; sign++)
            arena_fetch(&problem->work.memory, squares[axis][sign], sums + (POSITIVE_SQUARES + sign) * stride,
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
        dense_rescale(&problem->work,
                      &(rescaling){found->sides[axis], factors[axis], count, NULL, scales, true, otherwise});
    }
    arena_release(&memory);
}

void svd_start(nmf_problem *problem, int32_t rank, const factor_rows factors[2], float otherwise)
{
    const row_share *table = &problem->table.share;
    int64_t width = smaller(rank + SPARE_VECTORS, smaller(table->all_rows, table->own.columns));
    arena memory = arena_in(problem->work.context, problem->work.memory.space);
    singular_vectors found;
    svd_find(&memory, &problem->table,
             &(svd_request){rank, (int32_t)width, ROUNDS, .least = NOISE * problem->squares}, &found);
    keep_larger_parts(problem, &found, factors, otherwise);
    arena_release(&memory);
}
