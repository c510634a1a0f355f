#include "kernels/factors.h"

enum { THREAD_PAIRS = 1 << 12, AHEAD = 8, LINE_FLOATS = 16 };

factor_side factor_side_mirror(arena *memory, const factor_side *side, int32_t rank, int32_t first,
                               int32_t count, sparsum_error *error)
{
    const float *vectors = side->vectors + (int64_t)first * rank;
    factor_side copy = {.count = count};
    copy.vectors = (float *)arena_mirror(memory, vectors, (int64_t)count * rank, sizeof(float), error);
    copy.biases = (float *)arena_mirror(memory, side->biases + first, count, sizeof(float), error);
    return copy;
}

sparsum_status factors_predict_pairs(sparsum_context *context, memory_space space, const factors *model,
                                     const pair_batch *pairs, sparsum_error *error)
{
#if SPARSUM_CUDA
    if (space == ON_GPU)
        return factors_predict_pairs_cuda(context, model, pairs, error);
#endif
    (void)space, (void)error;
#pragma omp parallel for num_threads(context_threads(context, pairs->count, THREAD_PAIRS))
    for (int32_t at = 0; at < pairs->count; at++) {
        for (int axis = 0; axis < 2 && at + AHEAD < pairs->count; axis++) {
            int64_t later = larger(0, pairs->numbers[axis][at + AHEAD]);
            for (int32_t factor = 0; factor < model->rank; factor += LINE_FLOATS)
                __builtin_prefetch(model->sides[axis].vectors + later * model->rank + factor);
        }
        pairs->predictions[at] =
            factors_predict(model, pairs->numbers[SPARSUM_ROWS][at], pairs->numbers[SPARSUM_COLUMNS][at]);
    }
    return SPARSUM_OK;
}
