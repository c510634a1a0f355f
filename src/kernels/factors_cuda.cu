/* Predictions for pairs: a thread a pair. The copies to and from the host bound its speed. */
#include "runtime/launch.cuh"

extern "C" {
#include "kernels/factors.h"
}

static __global__ void predict_pairs(factors model, const int32_t *rows, const int32_t *columns,
                                     int32_t count, float *predictions)
{
    int64_t at = thread_number();
    if (at < count)
        predictions[at] = factors_predict(&model, rows[at], columns[at]);
}

sparsum_status factors_predict_pairs_cuda(sparsum_context *context, const factors *model,
                                          const pair_batch *pairs)
{
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    const int32_t *rows = mirror(&memory, pairs->numbers[SPARSUM_ROWS], pairs->count);
    const int32_t *columns = mirror(&memory, pairs->numbers[SPARSUM_COLUMNS], pairs->count);
    float *predictions = take<float>(&memory, pairs->count);
    launch(context, thread_each(pairs->count), predict_pairs, *model, rows, columns, pairs->count,
           predictions);
    gpu_download(context, pairs->predictions, predictions, pairs->count * sizeof(float));
    arena_release(&memory);
    return context_status(context);
}
