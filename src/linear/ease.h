/* The linear model EASE (Steck, 2019): each item is predicted from all others by ridge regression.
 *
 *   P = (Z'Z + diag(penalties))^-1,   W_ij = -P_ij / P_jj,   W_jj = 0
 *
 * Z is the table with each user damped by degree^(-1/4), and a penalty grows with a power of its item's
 * degree.
 *
 * That is solved among the `head`, the items of the highest degrees, in O(head^3). Any other pair of
 * neighbours gets the first term of the inverse's series, (Z'Z)_ij / (Z'Z + penalties)_ii. That overrates it,
 * so it is scaled by the factor that fits the exact weights of the head's rarer half best. */
#pragma once

#include "linear/interactions.h"

#define EASE_DAMPING 0.25

enum { EASE_STRIPE = 384 }; /* the rows of P that are computed at once are a multiple of this */

typedef struct ease_request {
    double penalty; /* as a multiple of the usual one */
    double penalty_power;
    int32_t head;
    int32_t kept; /* of each head item's exact weights: the largest */
    /* Each item's largest products with others in interactions_damped(EASE_DAMPING, 1/2). Only needed if the
     * head doesn't hold all items. */
    const csr *neighbors;
} ease_request;

/* On the context's device. Release the weights in any case. */
csr ease_fit(sparsum_context *context, const interactions *data, const ease_request *request);
