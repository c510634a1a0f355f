/* The arrays of a model of the kind "knn". docs/formats.md lists them. */
#pragma once

#include <math.h>

#include "kernels/factors.h"
#include "model/model.h"
#include "neighbors/lists.h"
#include "neighbors/search.h"

#define KNN_KIND "knn"

typedef enum knn_variant { KNN_RATINGS, KNN_IMPLICIT, KNN_CLASSIC, KNN_VARIANTS } knn_variant;

enum { KNN_BIAS_PENALTY = 5 };

typedef struct knn_model {
    knn_variant variant;
    sparsum_axis of;
    int32_t k;
    similarity measure;
    float damping;    /* added to the denominator of a predicted rating */
    factors baseline; /* of rank 0 */
    int32_t *column_degrees;
    csr ratings;    /* without values if implicit */
    float *weights; /* what implicit users were compared by, unless it is 1 throughout */
    csr lists;      /* each vector's neighbours, in rising order, and their similarities; empty if classic */
} knn_model;

/* Adds the biases and the popularity, zeroed, to a model that has its data. */
sparsum_status knn_model_start(sparsum_model *model, knn_model *arrays, sparsum_error *error);

/* Adds the weights, for implicit users, if there are any besides 1. */
sparsum_status knn_model_keep_weights(const sparsum_context *context, sparsum_model *model,
                                      const csr *compared);

/* Adds the settings, and the lists unless they are NULL. */
sparsum_status knn_model_finish(const sparsum_context *context, sparsum_model *model, knn_model *arrays,
                                const neighbor_lists *lists);

/* Finds and checks the arrays, which stay the model's. */
sparsum_status knn_model_find(const sparsum_context *context, const sparsum_model *model, knn_model *arrays);

/* The baseline, not clipped. A row or column of -1 is unknown. */
SHARED_INLINE double knn_baseline(const knn_model *arrays, int32_t row, int32_t column)
{
    const factor_side *sides = arrays->baseline.sides;
    return (double)arrays->baseline.mean + (row < 0 ? 0 : sides[SPARSUM_ROWS].biases[row]) +
           (column < 0 ? 0 : sides[SPARSUM_COLUMNS].biases[column]);
}

/* The shrinkage is in squares of the values. Where float32 can't hold that, a model has minus its root. */
static inline float knn_stored_shrink(double shrink)
{
    return shrink == 0 || (shrink >= FLT_MIN && shrink <= 1e29) ? (float)shrink
                                                                : -nearest_float(sqrt(shrink));
}

static inline double knn_shrink_of(float stored)
{
    return stored < 0 ? (double)stored * stored : stored;
}
