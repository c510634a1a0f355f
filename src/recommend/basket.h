/* An anonymous basket as a history. */
#pragma once

#include "runtime/context.h"

/* A table of one user, "basket", who likes each of the items once. */
sparsum_status basket_table(sparsum_context *context, const sparsum_model *model, const sparsum_text *items,
                            int32_t count, sparsum_table **table);
