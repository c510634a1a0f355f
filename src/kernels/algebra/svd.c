#include "kernels/algebra/svd.h"

#include <string.h>

#include "kernels/eigen.h"

/* A Gram matrix of float32 rows knows nothing below about this share of its size. */
static const double NOISE = 1e-6;

typedef struct subspace {
    sparse_table *table;
    const svd_request *request;
    int32_t stride;
    const factor_rows *vectors;
    double *sums;        /* a Gram matrix */
    double *gram, *axes; /* on the host, as is the rotation */
    float *rotation;
} subspace;

static void find_gram(const subspace *space, sparsum_axis axis)
{
    int64_t size = (int64_t)space->stride * space->stride;
    dense_gram(space->table->work, space->vectors[axis], false, space->sums);
    sparse_join(space->table, axis, space->sums, size);
    arena_fetch(&space->table->work->memory, space->gram, space->sums, (size_t)size * sizeof(double));
}

/* Gram-Schmidt on the Gram matrix. A vector that depends on the earlier ones becomes zero. */
static void make_orthonormal(const subspace *space, sparsum_axis axis)
{
    int64_t stride = space->stride;
    double *gram = space->gram;
    double *mixes = memset(space->axes, 0, (size_t)(stride * stride) * sizeof *mixes);
    find_gram(space, axis);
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
        double scale = own[line] > NOISE * whole ? 1 / sqrt(own[line]) : 0;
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

static void iterate(const subspace *space)
{
    workspace *work = space->table->work;
    int passes = 2 * space->request->rounds;
    dense_randomize(work, &(randomizing){space->vectors[SPARSUM_COLUMNS], space->request->width,
                                         work->context->seed, 0.5F, -1, 0});
    for (int pass = 0; pass < passes && context_goes_on(work->context, "decomposing", (double)pass / passes);
         pass++) {
        sparsum_axis axis = pass % 2 ? SPARSUM_COLUMNS : SPARSUM_ROWS;
        sparse_multiply(space->table, axis, space->vectors[!axis].values, space->stride,
                        space->vectors[axis].values);
        if (pass + 1 < passes && (axis == SPARSUM_ROWS || !space->request->columns_only))
            make_orthonormal(space, axis);
    }
    find_gram(space, SPARSUM_COLUMNS);
}

void svd_find(arena *memory, sparse_table *table, const svd_request *request, singular_vectors *found)
{
    sparsum_context *context = memory->context;
    int64_t stride = dense_stride(context, memory->space, request->width);
    subspace space = {.table = table, .request = request, .stride = (int32_t)stride, .vectors = found->sides};
    for (sparsum_axis axis = SPARSUM_ROWS; axis <= SPARSUM_COLUMNS; axis++) {
        int32_t count = csr_size(&table->share.own, axis);
        found->sides[axis] =
            (factor_rows){arena_take(memory, count * stride, sizeof(float)), count, space.stride};
    }
    space.sums = arena_take(memory, stride * stride, sizeof(double));
    arena host = arena_in(context, ON_HOST);
    space.gram = arena_take(&host, stride * stride, sizeof(double));
    space.axes = arena_take(&host, stride * stride, sizeof(double));
    space.rotation = arena_take(&host, stride * stride, sizeof(float));
    found->count = 0;
    if (space.rotation) {
        iterate(&space);
        found->count = rotate_to_axes(&space, found->squares);
    }
    arena_release(&host);
}
