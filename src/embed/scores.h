/* From a product with the prepared matrix to a score, on either device. */
#pragma once

#include "kernels/dense.h"

/* Both return whether float32 holds the result. */
SHARED_INLINE bool finish_score(float *product, double scale, double shift)
{
    double score = TIMES(*product, scale) - shift;
    *product = nearest_float(score);
    return fabs(score) <= FLT_MAX;
}

/* The shifts of the components are on the host. */
bool finish_scores_cuda(sparsum_context *context, factor_rows products, double scale, const double *shifts);
