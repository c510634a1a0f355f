/* A graph's vertices as points in the plane, by the objective of UMAP (McInnes, Healy and Melville, 2018):
 * edges pull with -ln q, and random pairs push with -ln (1 - q), where q = 1 / (1 + distance^2).
 *
 * In an epoch every point moves against the others' places of the epoch before, so the order of work changes
 * nothing. */
#pragma once

#include "table/csr.h"

/* `graph` has both directions of each edge. `places` has x for all, and then y: the start, and then the
 * result. */
void layout_run(sparsum_context *context, const csr *graph, float *places);

/* For the back ends. */

enum { LAYOUT_BLOCK = 256, LAYOUT_RUN = 16, PARTNERS = 32, EPOCH_STEPS = 4, PUSHES = 5 };

typedef struct layout_epoch {
    int64_t count, room; /* points, and the places of each coordinate: whole blocks, and a run more */
    const float *from;   /* beyond the count, the points start again */
    float *to;
    const int32_t *partners; /* for each block, PARTNERS lines of neighbours, drawn by their weights */
    int64_t number;
    uint64_t seed;
    float rate, push;
} layout_epoch;

SHARED_INLINE int64_t first_partner(int64_t point)
{
    return point / LAYOUT_BLOCK * LAYOUT_BLOCK * PARTNERS + point % LAYOUT_BLOCK;
}

void layout_epoch_cuda(sparsum_context *context, const layout_epoch *epoch);

typedef struct layout_kernel {
    void (*move_block)(const layout_epoch *epoch, int64_t first);
} layout_kernel;

SIMD_DECLARE(layout_kernel, layout_kernel);
