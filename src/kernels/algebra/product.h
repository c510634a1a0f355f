/* Products with a dense result, in float32, on either device. A number of the result has the same bits
 * whatever the threads, and whatever other rows are computed with it. */
#pragma once

#include "kernels/algebra/view.h"
#include "table/block.h"

/* to = factor x left x right, plus its old numbers if it `adds`. `to` is stored row by row; what lies above
 * its band may or may not be written. Work outside the bands is skipped. */
typedef struct dense_product {
    dense_view to, left, right;
    float factor;
    bool adds;
} dense_product;

void product_dense(sparsum_context *context, memory_space space, const dense_product *job);

/* Adds left x right to what lies in the band of `to`. An index of `right` beyond `to` ends its row. */
void product_sparse(sparsum_context *context, memory_space space, dense_view to, const block *left,
                    const block *right);

/* For the back ends. */

typedef struct depth_range {
    int64_t begin, end;
} depth_range;

/* The terms of a tile of the result that are not 0, from a multiple of `step`. */
SHARED_INLINE depth_range product_depth(const dense_product *job, int64_t row, int64_t column, int64_t rows,
                                        int64_t columns, int64_t step)
{
    depth_range range = {
        larger(larger(row + job->left.lowest, column - job->right.highest), 0) / step * step,
        smaller(smaller(row + rows + job->left.highest, column + columns - job->right.lowest),
                job->left.columns)};
    return range;
}

typedef struct product_kernel {
    void (*multiply)(const sparsum_context *context, const dense_product *job);
} product_kernel;

SIMD_DECLARE(product_kernel, product_kernel);
void product_dense_cuda(sparsum_context *context, const dense_product *job);
void product_sparse_cuda(sparsum_context *context, dense_view to, const block *left, const block *right);
