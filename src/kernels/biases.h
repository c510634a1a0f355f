/* The biases-only model, mean + b_i + c_j: the baseline of every rating predictor. */
#pragma once

#include "kernels/factors.h"
#include "table/csr.h"

/* Minimises the squared errors + penalties[rows] sum b_i^2 + penalties[columns] sum c_j^2 by alternating
 * sweeps on the host. `fitted` has rank 0, and comes with its biases as zeros. The same at any thread count.
 * The ranks that share a partial matrix call it together. */
sparsum_status biases_fit(sparsum_context *context, const csr *ratings, const int32_t *column_degrees,
                          const double penalties[2], factors *fitted);
