#include "kernels/algebra/product.h"

#include "base/memory.h"

/* Float32 adds up a run of this many terms, and float64 the runs. */
enum { THREAD_ENTRIES = 1 << 10, RUN = 1024 };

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

/* `totals` are zeros, and are so again afterwards. */
static void add_rows(const sparsum_context *context, dense_view to, const block *left, const block *right,
                     int32_t row, double *totals)
{
    float *sums = view_at(&to, row, 0);
    int64_t width = smaller(to.columns, row + to.highest + 1);
    int64_t first = left->offsets[row];
    int64_t end = left->offsets[row + 1];
    for (int64_t at = first; at < end && !context_cancelled(context); at++) {
        for (int64_t column = 0, count = at > first && (at - first) % RUN == 0 ? width : 0; column < count;
             column++) {
            totals[column] += sums[column];
            sums[column] = 0;
        }
        add_row(sums, (uint32_t)width, left->values[at], right, left->indices[at]);
    }
    for (int64_t column = 0; end - first > RUN && column < width; column++) {
        sums[column] = (float)(totals[column] + sums[column]);
        totals[column] = 0;
    }
}

void product_sparse(sparsum_context *context, memory_space space, dense_view to, const block *left,
                    const block *right)
{
    if (IS_GPU(space)) {
        product_sparse_cuda(context, to, left, right);
        return;
    }
    int threads = context_threads(context, left->entries, THREAD_ENTRIES);
    int64_t room = left->entries > RUN ? to.columns : 0;
    double *totals = memory_new(threads * room, sizeof *totals, context->error);
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int32_t row = 0; row < (totals ? left->rows : 0); row++)
        add_rows(context, to, left, right, row, totals + omp_get_thread_num() * room);
    memory_free(totals);
    context_check(context);
}
