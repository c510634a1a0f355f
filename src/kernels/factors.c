#include "kernels/factors.h"

enum { THREAD_PAIRS = 1 << 12, AHEAD = 8, LINE_FLOATS = 16 };

factor_side factor_side_mirror(arena *memory, const factor_side *side, int32_t rank, int32_t first,
                               int32_t count)
{
    const float *vectors = side->vectors + (int64_t)first * rank;
    factor_side copy = {.count = count};
    copy.vectors = (float *)arena_mirror(memory, vectors, (int64_t)count * rank, sizeof(float));
    copy.biases = (float *)arena_mirror(memory, side->biases + first, count, sizeof(float));
    return copy;
}

sparsum_status factors_predict_pairs(sparsum_context *context, memory_space space, const factors *model,
                                     const pair_batch *pairs)
{
    if (IS_GPU(space))
        return factors_predict_pairs_cuda(context, model, pairs);
    PARALLEL_FOR(context_threads(context, pairs->count, THREAD_PAIRS))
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
