/* Dense vectors, made ready for the float32 product that shortlists their neighbours. */
#pragma once

#include "kernels/factors.h"
#include "neighbors/nearest.h"

typedef struct prepared_vectors {
    factor_side side; /* one that cannot be a neighbour has the bias minus infinity */

    /* For distances they are less their mean and times `scale`, with minus half their square as the bias. */
    double scale;
    int32_t widest; /* the dimension */

    /* For cosines they have the length 1. */
    double *norms;
    float noise; /* a cosine up to this counts as 0 */
} prepared_vectors;

prepared_vectors prepare_vectors(arena *host, const nearest_request *asked);
