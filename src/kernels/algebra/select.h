/* The largest numbers in each row of a dense matrix, on either device. */
#pragma once

#include "kernels/algebra/view.h"
#include "table/block.h"

/* Each number first becomes number x scale + shift, in place. NaN is never taken, and a tie goes to the
 * earlier column. */
typedef struct selection {
    dense_view numbers;           /* stored row by row */
    const float *scales, *shifts; /* of each column */
    block hidden;                 /* cells that are never taken */
    bool by_size;                 /* by absolute value, and never 0 */
    int32_t count;
    /* `count` places for each row. The columns rise, and are -1 after the last. */
    int32_t *columns;
    float *values;
} selection;

void select_largest(sparsum_context *context, memory_space space, const selection *job);

/* For the back ends. `keys` is scratch for 4 x count + SELECT_SLACK. */

enum { SELECT_SLACK = 64 };

typedef struct select_kernel {
    void (*select_row)(const selection *job, int32_t row, uint64_t *keys);
} select_kernel;

SIMD_DECLARE(select_kernel, select_kernel);
void select_largest_cuda(sparsum_context *context, const selection *job);
