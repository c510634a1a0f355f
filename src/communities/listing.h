/* From a table's entries to edges, for C and CUDA alike. */
#pragma once

#include <math.h>

#include "runtime/device_cache.h"
#include "table/csr.h"

typedef struct edge_listing {
    csr view;
    const int32_t *places; /* vertex_order.h; or NULL, and then `to` is not written */
    int32_t first_target;
    bool undirected, drops_loops;
    int32_t *from, *to;
    float *weights;
} edge_listing;

/* Of an undirected edge's two directions, the larger weight stays with one, and the other gets 0. */
SHARED_INLINE void list_edge(const edge_listing *job, int32_t row, int64_t at)
{
    const csr *view = &job->view;
    int32_t column = view->indices[at];
    int64_t back = job->undirected ? csr_find(view, column, row) : -1;
    bool kept = !(back >= 0 && column > row) && !(job->drops_loops && column == row);
    job->from[at] = job->places ? job->places[row] : row;
    if (job->places)
        job->to[at] = job->places[job->first_target + column] - job->first_target;
    job->weights[at] = !kept ? 0 : back < 0 ? view->values[at] : fmaxf(view->values[at], view->values[back]);
}

/* For an undirected graph, whose search for the way back misses the cache. The arrays are on the host, and
 * the cache gets the GPU's copies. */
void list_edges_cuda(sparsum_context *context, const edge_listing *job, device_cache *cache);
