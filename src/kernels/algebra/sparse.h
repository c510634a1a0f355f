/* A sparse table that multiplies dense factors from either side, over all its parts and ranks. Each rank has
 * its own rows of the table and of the rows' factor, and all of the columns' factor. */
#pragma once

#include "kernels/dense.h"
#include "kernels/sides.h"

typedef struct sparse_table {
    workspace *work;
    row_share share;
    table_sides sides;
    float *partials; /* on a GPU: for the pieces of long rows */
} sparse_table;

/* Puts this rank's cells on the workspace's device, for factors that mostly have `rank` components and never
 * more than `widest`. The table starts as zeros but for its share; release it in any case, before the
 * workspace. */
void sparse_open(workspace *work, int32_t rank, int32_t widest, bool by_column, sparse_table *table);
void sparse_release(sparse_table *table);

/* False after the last part of the axis, or a failure. */
bool sparse_take_part(sparse_table *table, sparsum_axis axis, int32_t index, side_part *part);

/* Gives each row or column the sum of its entries times their rows of `other`. */
void sparse_multiply(sparse_table *table, sparsum_axis axis, const float *other, int32_t stride, float *to);

/* Makes a rank's sums over one factor's rows those of all ranks. */
void sparse_join(sparse_table *table, sparsum_axis axis, double *sums, int64_t count);

/* For the back ends. No result depends on the number of threads. */

enum { SPARSE_SLAB = 128 }; /* the components that one product takes on a GPU */

typedef struct sparse_kernel {
    void (*multiply)(const sparse_table *table, const side_part *part, const float *other, int32_t stride,
                     float *to);
} sparse_kernel;

SIMD_DECLARE(sparse_kernel, sparse_kernel);
extern const sparse_kernel SPARSE_ON_GPU;
