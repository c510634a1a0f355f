#include "kernels/algebra/sparse_pass.cuh"

static void multiply(const sparse_table *table, const side_part *part, const float *other, int32_t stride,
                     float *to)
{
    sparse_pass pass = {};
    pass.stride = stride;
    pass.other = other;
    pass.to = to;
    run_pass<false>(table, part, pass);
}

const sparse_kernel SPARSE_ON_GPU = {multiply};
