/* An item's neighbours in a model that `fit` made: those that it has the largest weights for. */
#pragma once

#include "model/kinds.h"

bool fit_find_similar(sparsum_context *context, const sparsum_model *model, const neighbor_query *query,
                      uint64_t *lists);
