/* A sparse table's leading singular vectors, by randomized subspace iteration (Halko, Martinsson and Tropp,
 * 2011). A round costs O(width x entries + width^2 (rows + columns)). */
#pragma once

#include "kernels/algebra/sparse.h"

typedef struct svd_request {
    int32_t rank;
    int32_t width; /* the rank and some spare vectors; at most what the table was opened for */
    int32_t rounds;
    double least; /* a squared singular value up to this counts as 0 */
    /* The rows' vectors are left unfinished, and the columns' are not made orthonormal between two products.
     * That halves the dense work, and suits singular values within a factor of 30 of the largest. */
    bool columns_only;
    bool center; /* of the table less its columns' means; that takes a vector more than the width */
    /* If above 0, it stops before the last round once the singular values seem to be within this share of
     * their limits, and finds those down to 1e-5 of the largest. */
    double tolerance;
} svd_request;

typedef struct singular_vectors {
    int32_t count;               /* up to the rank; later components are 0 */
    factor_rows sides[2];        /* U and V S, on the device */
    double squares[MOST_STRIDE]; /* of the singular values, falling */
} singular_vectors;

/* The vectors stay in the arena, which is on the table's device. */
void svd_find(arena *memory, sparse_table *table, const svd_request *request, singular_vectors *found);
