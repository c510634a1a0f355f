/* The draws of the bootstrap, for C and CUDA alike. */
#pragma once

#include "base/random.h"
#include "model/kinds.h"
#include "recommend/evaluate.h"

enum { RESAMPLES = 1000, MOST_COMPARED = KINDS * MOST_CANDIDATES + JUDGED - 1 };

/* All that a draw reads, side by side. A metric that doesn't apply has zeros. */
typedef struct user_scores {
    double ratings;
    double sums[MOST_COMPARED][RESAMPLED_METRICS];
} user_scores;

SHARED_INLINE uint64_t resample_stream(uint64_t seed, int32_t number)
{
    return random_mix(random_mix(seed) + (uint64_t)number);
}

SHARED_INLINE int64_t drawn_user(uint64_t stream, int64_t draw, int32_t users)
{
    return (int64_t)((random_mix(stream + (uint64_t)draw) >> 32) * (uint64_t)users >> 32);
}

/* Gives each resample's sums, with the host's bits. The arrays are on the host. */
void resample_cuda(sparsum_context *context, const user_scores *scores, int32_t users, user_scores *totals);
