#include "runtime/launch.cuh"

extern "C" {
#include "kernels/algebra/cholesky.h"
}

static __global__ void invert_block(dense_view square)
{
    __shared__ float lines[CHOLESKY_BLOCK][CHOLESKY_BLOCK + 1];
    __shared__ float shares[CHOLESKY_BLOCK];
    cholesky_invert_block(square, lines, shares, threadIdx.x, blockDim.x);
}

void cholesky_invert_block_cuda(sparsum_context *context, dense_view square)
{
    launch(context, {1, 8 * CHOLESKY_BLOCK, 0}, invert_block, square);
}
