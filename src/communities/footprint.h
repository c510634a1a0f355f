/* The memory of a search, and where it goes. A GPU always holds the vertices. When the context streams, edges
 * that find no room there stay in pinned host memory, and kernels read the rows that they need across the
 * bus. */
#ifndef SPARSUM_COMMUNITIES_FOOTPRINT_H
#define SPARSUM_COMMUNITIES_FOOTPRINT_H

#include "communities/clustering.h"
#include "dist/placement.h"

enum { ALIGNMENT = 256 };

/* Bytes of one rank. */
typedef struct footprint {
    int64_t finest_vertices, finest_edges;
    int64_t slab; /* for the coarse levels */
    bool pins_finest;
} footprint;

footprint footprint_of(const sparsum_context *context, const graph_source *source,
                       const clustering_plan *plan);

/* Fills the bytes. */
void footprint_estimate(const sparsum_context *context, const graph_steps *on_gpu, const graph_source *source,
                        const clustering_plan *plan, job_needs *needs);

/* For the levels above one of so many vertices, in most graphs. */
int64_t coarse_vertex_bytes(int64_t vertices, int32_t sides, bool potts);

static inline int32_t coarse_words_for(const graph_source *source)
{
    return source->total <= INT32_MAX ? NARROW : WIDE;
}

/* Once the device is chosen. */
bool builds_on_host(const sparsum_context *context, const graph_source *source);

#endif
