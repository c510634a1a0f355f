/* Users that a neighbourhood model was not fitted to: their baselines, and their neighbours among its users.
 */
#pragma once

#include "knn/knn_model.h"
#include "table/block.h"

typedef struct knn_newcomers {
    const knn_model *arrays;
    knn_model users; /* the model with their ratings and biases in place of its own */
    csr cells;       /* theirs, with values in any case */
    /* Only between users. */
    block raters; /* for each item, the model's users and what is compared of them */
    double *means, *norms;
} knn_newcomers;

/* `cells` are in the model's terms, and stay the caller's. */
sparsum_status knn_newcomers_open(arena *memory, const sparsum_model *model, const knn_model *arrays,
                                  const csr *cells, knn_newcomers *opened);

/* The neighbours of `count` of them from `first` on, as the rows of a matrix that is made in the arena. */
sparsum_status knn_newcomers_find(arena *memory, const knn_newcomers *opened, int32_t first, int32_t count,
                                  csr *lists);
