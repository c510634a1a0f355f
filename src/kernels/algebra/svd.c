#include "kernels/algebra/svd.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/eigen.h"

/* A Gram matrix of float32 rows knows nothing below about this share of its size. */
static const double NOISE = 1e-6;
static const double EXACT_NOISE = 1e-12; /* or if it is added up in float64 */

enum { FEWEST_ROUNDS = 3 };

typedef struct subspace {
    sparse_table *table;
    const svd_request *request;
    int32_t stride;
    const factor_rows *vectors;
    double *sums;        /* a Gram matrix */
    double *gram, *axes; /* on the host, as is the rotation */
    float *rotation;
    bool exact; /* the Gram matrices */
} subspace;

static void find_gram(const subspace *space, sparsum_axis axis)
{
    int64_t size = (int64_t)space->stride * space->stride;
    dense_gram(space->table->work, space->vectors[axis], space->exact, space->sums);
    sparse_join(space->table, axis, space->sums, size);
    arena_fetch(&space->table->work->memory, space->gram, space->sums, (size_t)size * sizeof(double));
}

/* Gram-Schmidt on the Gram matrix, which has been found. A vector that depends on the earlier ones becomes
 * zero. */
static void make_orthonormal(const subspace *space, sparsum_axis axis)
{
    int64_t stride = space->stride;
    double *gram = space->gram;
    double *mixes = memset(space->axes, 0, (size_t)(stride * stride) * sizeof *mixes);
    for (int64_t line = 0; line < space->request->width; line++) {
        double *own = gram + line * stride;
        double *mix = mixes + line * stride;
        double whole = own[line];
        mix[line] = 1;
        for (int64_t before = 0; before < line; before++) {
            double share = gram[before * stride + line];
            for (int64_t at = line; at < space->request->width; at++)
                own[at] -= share * gram[before * stride + at];
            for (int64_t at = 0; at <= before; at++)
                mix[at] -= share * mixes[before * stride + at];
        }
        double scale = own[line] > (space->exact ? EXACT_NOISE : NOISE) * whole ? 1 / sqrt(own[line]) : 0;
        for (int64_t at = 0; at < space->request->width; at++) {
            own[at] *= scale;
            space->rotation[at * stride + line] = (float)(mix[at] *= scale);
        }
    }
    dense_rotate(space->table->work, space->vectors[axis], space->rotation);
}

/* Turns the vectors to the largest eigenvectors, and returns how many count. */
static int32_t rotate_to_axes(const subspace *space, double *squares)
{
    workspace *work = space->table->work;
    int64_t stride = space->stride;
    double values[MOST_STRIDE] = {0};
    eigen_solve(work, space->gram, space->request->width, stride, values, space->axes);
    memset(space->rotation, 0, (size_t)(stride * stride) * sizeof(float));
    int32_t count = 0;
    for (; count < smaller(space->request->rank, space->request->width) && context_ok(work->context);
         count++) {
        int64_t best = 0;
        for (int64_t at = 1; at < space->request->width; at++)
            best = values[at] > values[best] ? at : best;
        if (values[best] <= space->request->least)
            break;
        squares[count] = values[best];
        values[best] = 0;
        const double *axis = space->axes + best * stride;
        double lean = 0; /* an eigenvector's sign must not hang on rounding */
        for (int64_t at = 0; at < space->request->width; at++)
            lean += axis[at];
        for (int64_t at = 0; at < space->request->width; at++)
            space->rotation[at * stride + count] = (float)(lean < 0 ? -axis[at] : axis[at]);
    }
    for (int axis = space->request->columns_only; axis < 2 && count > 0; axis++)
        dense_rotate(work, space->vectors[axis], space->rotation);
    return count;
}

/* Subtracts from each of the rows' vectors its mean, as a multiple of a further vector of ones. */
static void center_rows(const subspace *space)
{
    workspace *work = space->table->work;
    factor_rows rows = space->vectors[SPARSUM_ROWS];
    int64_t stride = space->stride;
    int32_t width = space->request->width;
    dense_sum_components(work, rows, space->sums);
    sparse_join(space->table, SPARSUM_ROWS, space->sums, stride);
    arena_fetch(&work->memory, space->gram, space->sums, (size_t)stride * sizeof(double));
    memset(space->rotation, 0, (size_t)(stride * stride) * sizeof(float));
    for (int32_t at = 0; at < width; at++) {
        space->rotation[at * (stride + 1)] = 1;
        space->rotation[width * stride + at] = (float)(-space->gram[at] / space->table->share.all_rows);
    }
    dense_rescale(work, &(rescaling){.to = {rows.values + width, rows.count, rows.stride}, .count = 1});
    dense_rotate(work, rows, space->rotation);
}

static int compare_falling(const void *first, const void *second)
{
    return (*(const double *)first < *(const double *)second) -
           (*(const double *)first > *(const double *)second);
}

/* Where singular values crowd, the error falls only as 1 / rounds, and is then the rounds times the last
 * change. */
static bool has_settled(const subspace *space, int32_t rounds, double *squares)
{
    const svd_request *request = space->request;
    int64_t size = (int64_t)space->stride * space->stride;
    double values[MOST_STRIDE] = {0};
    eigen_solve(space->table->work, memcpy(space->gram + size, space->gram, (size_t)size * sizeof(double)),
                request->width, space->stride, values, space->axes);
    qsort(values, (size_t)request->width, sizeof *values, compare_falling);
    bool settled = rounds >= FEWEST_ROUNDS;
    for (int32_t at = 0; at < smaller(request->rank, request->width) && values[at] > request->least; at++) {
        settled &= rounds * fabs(1 - sqrt(squares[at] / values[at])) <= request->tolerance;
        squares[at] = values[at];
    }
    return settled;
}

static void multiply(const subspace *space, sparsum_axis axis)
{
    sparse_multiply(space->table, axis, space->vectors[!axis].values, space->stride,
                    space->vectors[axis].values);
}

/* Leaves the Gram matrix of the columns' vectors. */
static void iterate(subspace *space)
{
    const svd_request *request = space->request;
    workspace *work = space->table->work;
    double squares[MOST_STRIDE] = {0};
    dense_randomize(work, &(randomizing){space->vectors[SPARSUM_COLUMNS], request->width, work->context->seed,
                                         0.5F, -1, 0});
    for (int32_t round = 1; context_goes_on(work->context, "decomposing", (round - 1.0) / request->rounds);
         round++) {
        space->exact = request->tolerance > 0 && round == 1; /* later, the vectors are all but orthogonal */
        multiply(space, SPARSUM_ROWS);
        if (request->center)
            center_rows(space);
        find_gram(space, SPARSUM_ROWS);
        make_orthonormal(space, SPARSUM_ROWS);
        multiply(space, SPARSUM_COLUMNS);
        if (request->columns_only && round < request->rounds)
            continue;
        find_gram(space, SPARSUM_COLUMNS);
        if (round >= request->rounds || (request->tolerance > 0 && has_settled(space, round, squares)))
            return;
        make_orthonormal(space, SPARSUM_COLUMNS);
    }
}

void svd_find(arena *memory, sparse_table *table, const svd_request *request, singular_vectors *found)
{
    sparsum_context *context = memory->context;
    int64_t stride = dense_stride(context, memory->space, request->width + request->center);
    subspace space = {.table = table, .request = request, .stride = (int32_t)stride, .vectors = found->sides};
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
        int32_t count = csr_size(&table->share.own, axis);
        found->sides[axis] =
            (factor_rows){arena_take(memory, count * stride, sizeof(float)), count, space.stride};
    }
    space.sums = arena_take(memory, stride * stride, sizeof(double));
    arena host = arena_in(context, ON_HOST);
    space.gram = arena_take(&host, stride * stride * (1 + (request->tolerance > 0)), sizeof(double));
    space.axes = arena_take(&host, stride * stride, sizeof(double));
    space.rotation = arena_take(&host, stride * stride, sizeof(float));
    found->count = 0;
    if (space.rotation) {
        iterate(&space);
        found->count = rotate_to_axes(&space, found->squares);
    }
    arena_release(&host);
}
