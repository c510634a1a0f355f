#include "kernels/algebra/product.h"

enum { THREAD_ENTRIES = 1 << 10 };

void product_dense(sparsum_context *context, memory_space space, const dense_product *job)
{
    if (IS_GPU(space))
        product_dense_cuda(context, job);
    else if (context_ok(context))
        SIMD_PICK(context->isa, product_kernel)->multiply(context, job);
    context_check(context);
}

static void add_row(float *sums, uint32_t width, float factor, const block *right, int32_t row)
{
    const int32_t *indices = right->indices;
    const float *values = right->values;
    for (int32_t at = right->offsets[row], end = right->offsets[row + 1];
         at < end && (uint32_t)indices[at] < width; at++)
        sums[indices[at]] += factor * values[at];
}

void product_sparse(sparsum_context *context, memory_space space, dense_view to, const block *left,
                    const block *right)
{
    if (IS_GPU(space)) {
        product_sparse_cuda(context, to, left, right);
    } else if (context_ok(context)) {
        PARALLEL_FOR(context_threads(context, left->entries, THREAD_ENTRIES), schedule(dynamic))
        for (int32_t row = 0; row < left->rows; row++)
            for (int32_t at = left->offsets[row]; at < left->offsets[row + 1] && !context_cancelled(context);
                 at++)
                add_row(view_at(&to, row, 0), (uint32_t)smaller(to.columns, row + to.highest + 1),
                        left->values[at], right, left->indices[at]);
    }
    context_check(context);
}
