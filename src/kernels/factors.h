/* Factors with biases, and what they predict for pairs:
 *
 *   clip(mean + bias_i + bias_j + vector_i . vector_j) */
#pragma once

#include "base/portable.h"
#include "model/pair_batch.h"
#include "runtime/arena.h"

typedef struct factor_side {
    int32_t count;
    float *vectors; /* count x rank */
    float *biases;
} factor_side;

typedef struct factors {
    int32_t rank;
    float mean, lowest, highest;
    factor_side sides[2]; /* by sparsum_axis */
} factors;

/* A row or column of -1 is unknown, and adds nothing. Products of floats are exact in double, so fused
 * multiply-adds change no bit, and every device gives the same answer. */
SHARED_INLINE float factors_predict(const factors *model, int32_t row, int32_t column)
{
    double sum = model->mean;
    if (row >= 0)
        sum += model->sides[SPARSUM_ROWS].biases[row];
    if (column >= 0)
        sum += model->sides[SPARSUM_COLUMNS].biases[column];
    if (row >= 0 && column >= 0) {
        const float *w = model->sides[SPARSUM_ROWS].vectors + (int64_t)row * model->rank;
        const float *h = model->sides[SPARSUM_COLUMNS].vectors + (int64_t)column * model->rank;
        for (int32_t factor = 0; factor < model->rank; factor++)
            sum += (double)w[factor] * h[factor];
    }
    return sum < model->lowest ? model->lowest : sum > model->highest ? model->highest : (float)sum;
}

/* What a predicted rating counts for in a list, beside the logarithm of an item's popularity: the highest
 * rating is worth e times the entries of the lowest. A weight by the ratings' deviation does as well on
 * stars, but lets the heavy tails of counts fill the lists with rare items. */
SHARED_INLINE double rating_weight(double range)
{
    return range > 0 ? 1 / range : 0;
}

/* Rows `first` to `first + count` of a side, where the arena's device can read them. */
factor_side factor_side_mirror(arena *memory, const factor_side *side, int32_t rank, int32_t first,
                               int32_t count);

/* Fills the predictions from factors that lie in `space`. */
sparsum_status factors_predict_pairs(sparsum_context *context, memory_space space, const factors *model,
                                     const pair_batch *pairs);
sparsum_status factors_predict_pairs_cuda(sparsum_context *context, const factors *model,
                                          const pair_batch *pairs);
