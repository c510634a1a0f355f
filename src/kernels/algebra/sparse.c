#include "kernels/algebra/sparse.h"

enum { LEAST_PIECE = 64, MOST_PIECE = 256, CACHED_BYTES = 8 << 20 };

static sides_use gpu_use(int32_t rank, int32_t widest)
{
    int64_t stride = divide_up(rank, GPU_LANES) * GPU_LANES;
    return (sides_use){.rule = {CACHED_BYTES / (int32_t)(smaller(stride, SPARSE_SLAB) * sizeof(float)),
                                LEAST_PIECE, MOST_PIECE},
                       .entry_bytes =
                           4.0 * (double)(1 + smaller(widest + GPU_LANES, SPARSE_SLAB)) / LEAST_PIECE};
}

void sparse_open(workspace *work, int32_t rank, int32_t widest, bool by_column, sparse_table *table)
{
    bool on_gpu = IS_GPU(work->memory.space);
    sides_use use = on_gpu ? gpu_use(rank, widest) : (sides_use){.rule.least = INT32_MAX};
    use.by_column = by_column;
    table->work = work;
    sides_open(work, &table->share, &use, &table->sides);
    int64_t slab = smaller(dense_stride(work->context, work->memory.space, widest), SPARSE_SLAB);
    if (on_gpu)
        table->partials = arena_take(&work->memory, table->sides.most_slots * slab, sizeof(float));
}

void sparse_release(sparse_table *table)
{
    sides_release(&table->sides);
    share_release(&table->share);
}

bool sparse_take_part(sparse_table *table, sparsum_axis axis, int32_t index, side_part *part)
{
    if (index >= table->sides.counts[axis])
        return false;
    *part = sides_take(table->work, &table->sides, axis, index);
    return context_ok(table->work->context);
}

void sparse_multiply(sparse_table *table, sparsum_axis axis, const float *other, int32_t stride, float *to)
{
    workspace *work = table->work;
    const sparse_kernel *kernel =
        IS_GPU(work->memory.space) ? &SPARSE_ON_GPU : SIMD_PICK(work->context->isa, sparse_kernel);
    side_part part;
    for (int32_t index = 0; sparse_take_part(table, axis, index, &part); index++)
        kernel->multiply(table, &part, other, stride, to + (int64_t)part.cells.first_row * stride);
    if (axis == SPARSUM_COLUMNS)
        comm_allreduce(work->context, work->memory.space, to, (int64_t)table->share.own.columns * stride,
                       SUM_FLOAT);
}

void sparse_join(sparse_table *table, sparsum_axis axis, double *sums, int64_t count)
{
    workspace *work = table->work;
    /* Every rank has the columns' factor, but GPUs of different models round differently, and all must decide
     * alike. */
    if (axis == SPARSUM_ROWS)
        comm_allreduce(work->context, work->memory.space, sums, count, SUM_DOUBLE);
    else
        comm_broadcast(work->context, 0, work->memory.space, sums, (size_t)count * sizeof *sums);
}
