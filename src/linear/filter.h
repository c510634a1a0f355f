/* A graph filter, as in GF-CF (Shen et al., 2021) and ChebyCF (Kim et al., 2025). With A the table damped by
 * the roots of both degrees, G = A'A is the item graph, whose eigenvalues lie from 0 to 1. The filter is
 *
 *   W = D^-b (G + curve x G^2 + flat x V V') D^b
 *
 * where D has the items' degrees and V the leading eigenvectors. G is kept for each item's neighbours. G^2 is
 * taken within V, as the other eigenvalues have small squares. */
#pragma once

#include "linear/interactions.h"
#include "linear/weights.h"

#define FILTER_DAMPING 0.5

typedef struct filter_request {
    int32_t rank, rounds;
    const csr *neighbors; /* each item's largest entries of G */
} filter_request;

/* The sparse part is D^-b G D^b, and the strengths are the eigenvalues of V. On the context's device. Release
 * the weights in any case. */
item_weights filter_fit(sparsum_context *context, const interactions *data, const filter_request *request);

/* D^-b G D^b for any graph. */
csr filter_by_degrees(sparsum_context *context, const interactions *data, const csr *graph);

/* The vectors that its SVD works with. */
static inline int32_t filter_width(int32_t rank)
{
    return rank + (int32_t)larger(rank / 16, 8);
}
