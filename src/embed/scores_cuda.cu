#include "runtime/launch.cuh"

extern "C" {
#include "embed/scores.h"
}

static __global__ void finish_each(factor_rows products, double scale, const double *shifts,
                                   int32_t *overflows)
{
    int64_t at = thread_number();
    if (at / products.stride < products.count &&
        !finish_score(products.values + at, scale, shifts[at % products.stride]))
        *overflows = true;
}

bool finish_scores_cuda(sparsum_context *context, factor_rows products, double scale, const double *shifts)
{
    arena memory = arena_in(context, ON_GPU);
    int32_t *flag = take_zeros<int32_t>(&memory, 1);
    launch(context, thread_each((int64_t)products.count * products.stride), finish_each, products, scale,
           mirror(&memory, shifts, products.stride), flag);
    bool overflows = download_one(context, flag);
    arena_release(&memory);
    return !overflows;
}
