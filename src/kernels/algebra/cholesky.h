/* The inverse of a Cholesky factor, by halves, so that nearly all of its size^3 / 3 multiply-adds are in
 * large products. */
#pragma once

#include <math.h>

#include "kernels/algebra/view.h"
#include "runtime/context.h"

/* `square` comes with the lower triangle of a positive definite matrix A. Its upper triangle becomes Y, where
 * Y Y' is the inverse of A, and the rest is spoilt. */
void cholesky_invert(sparsum_context *context, memory_space space, dense_view square);

/* For the back ends. */

enum { CHOLESKY_BLOCK = 64 };

#ifdef __CUDA_ARCH__
#define MEET_THREADS() __syncthreads()
#else
#define MEET_THREADS()
#endif

/* Elimination on a block. Left of the pivot, `lines` has what the same steps make of the identity. */
SHARED_INLINE void cholesky_invert_block(dense_view square, float (*lines)[CHOLESKY_BLOCK + 1], float *shares,
                                         int thread, int threads)
{
    int size = square.rows;
    for (int at = thread; at < size * size; at += threads)
        lines[at / size][at % size] =
            *view_at(&square, larger(at / size, at % size), smaller(at / size, at % size));
    for (int pivot = 0; pivot < size; pivot++) {
        MEET_THREADS();
        for (int line = pivot + 1 + thread; line < size; line += threads)
            shares[line] = lines[pivot][line] / fmaxf(lines[pivot][pivot], FLT_MIN);
        MEET_THREADS();
        int across = threads < CHOLESKY_BLOCK ? 1 : CHOLESKY_BLOCK;
        for (int line = pivot + 1 + thread / across; line < size; line += threads / across)
            for (int at = thread % across; at < size; at += across)
                lines[line][at] =
                    at == pivot ? -shares[line] : lines[line][at] - shares[line] * lines[pivot][at];
    }
    MEET_THREADS();
    for (int at = thread; at < size * size; at += threads) {
        int row = at / size;
        int column = at % size;
        if (row <= column)
            *view_at(&square, row, column) =
                (row == column ? 1 : lines[column][row]) / sqrtf(fmaxf(lines[column][column], FLT_MIN));
    }
}

void cholesky_invert_block_cuda(sparsum_context *context, dense_view square);
