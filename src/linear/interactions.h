/* What item weights are fitted to: a weight above 0 and up to 1 for each pair of a user and an item. */
#pragma once

#include "table/csr.h"

typedef struct interactions {
    csr cells;
    float *degrees; /* of each item: the sum of its squared weights */
} interactions;

/* Takes over the cells, and drops those of 0. Release it in any case. */
interactions interactions_make(sparsum_context *context, csr cells);
void interactions_release(interactions *data);

/* A copy with each cell times (its user's degree)^-user_power x (its item's degree)^-item_power. */
csr interactions_damped(sparsum_context *context, const interactions *data, double user_power,
                        double item_power);

/* Each item's degree to a power, or 0 for an item without cells. The caller frees them. */
float *degree_powers(const sparsum_context *context, const interactions *data, double power);

/* The sums of each column's values, which lie from 0 to 1, or of their squares. They are the same at any
 * thread count. The caller frees them. */
float *column_sums(const sparsum_context *context, const csr *cells, bool squares);
