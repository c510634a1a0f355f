/* Item weights: what an item i in a user's history adds to the score of an item j. They have a sparse part,
 * and one of low rank:
 *
 *   W_ij = sparse_ij + sum over c of  inputs_i,g(c) x strengths_c x vectors_ic x vectors_jc
 *
 * The components form up to two groups g, each of which scales the history in its own way. */
#pragma once

#include "table/block.h"

enum { GROUPS = 2 };

/* All zero is no weights at all. Each array has this as an owner. */
typedef struct item_weights {
    csr sparse; /* may have no offsets */
    int32_t rank;
    int32_t split; /* the first component of the second group */
    float *vectors;
    float *inputs; /* GROUPS for each item */
    float *strengths;
} item_weights;

void weights_release(item_weights *weights);

/* Writes `rank` numbers, whose product with an item's vector is the low-rank part of its score for a history.
 */
void weights_project(const item_weights *weights, const block *histories, int32_t user, float *projection);

/* The product of two runs of components. */
float weights_dot(const float *first, const float *second, int32_t count);

/* W_ij. */
float weights_between(const item_weights *weights, int32_t from, int32_t to);

/* What a matrix is multiplied by: a factor, and a number for each row and each column unless those are NULL.
 */
typedef struct scaling {
    float factor;
    const float *rows, *columns;
} scaling;

/* Adds a matrix to `sum`, which may have no offsets yet. Cells of 0 are left out. */
void sparse_add(sparsum_context *context, csr *sum, const csr *added, scaling scales);

/* Adds the sparse part times a factor, and as a new group the first `rank` components with other strengths;
 * all that times a scale for each item that is scored. */
void weights_add(sparsum_context *context, item_weights *sum, const item_weights *added, int32_t items,
                 float factor, int32_t rank, const float *strengths, const float *scales);

/* A copy for more items, of which the new ones have no weights. Release it in any case. */
item_weights weights_widened(sparsum_context *context, const item_weights *weights, int32_t items,
                             int32_t more);
