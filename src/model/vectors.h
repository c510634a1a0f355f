/* A result of an id and a vector in each row. */
#pragma once

#include "runtime/result.h"

/* id, factor_1, factor_2, ..., and bias unless `biases` is NULL. Shares the vectors, and borrows the rest. */
sparsum_status vectors_result(sparsum_context *context, const sparsum_ids *ids, const float *vectors,
                              int32_t rank, const float *biases, sparsum_result **result);
