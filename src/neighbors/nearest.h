/* The exact nearest of dense vectors, by Euclidean distance or by cosine. */
#pragma once

#include "neighbors/request.h"

typedef struct nearest_request {
    const float *vectors; /* count x width, on the host */
    int32_t count, width;
    int32_t k;
    const bool *allowed;    /* as neighbours; or NULL */
    const int32_t *queries; /* NULL for all */
    int32_t query_count;
    bool by_cosine;
} nearest_request;

/* Answers that stay on the GPU: k for each vector. */
typedef struct nearest_arrays {
    int32_t k;
    int32_t *neighbors;
    float *scores;
} nearest_arrays;

/* Chooses the device. A key's score is the cosine, if that is positive; or minus the distance, for which
 * every device gives the same keys. Release `lists->memory` in any case. */
sparsum_status search_nearest(sparsum_context *context, const nearest_request *request,
                              neighbor_lists *lists);

/* Its time on one core. */
double nearest_seconds(int64_t queries, int64_t count, int32_t width);
