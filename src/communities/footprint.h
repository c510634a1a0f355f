/* The memory of a search, and where it goes. A GPU always holds the vertices. When the context streams, edges
 * that find no room there stay in pinned host memory, and kernels read the rows that they need across the
 * bus. */
#pragma once

#include "communities/engine.h"

enum { ALIGNMENT = 256, MOST_LEVELS = 40 };

typedef struct clustering_plan {
    bool refine, potts;
    bool pairs; /* may be contracted first, as no edge comes twice */
    double resolution;
    double tolerance; /* a sweep that gains less than this share of the total weight is the level's last */
    int32_t cycles;
    int32_t patience;        /* cycles in a row that may gain nothing */
    bool stops_when_settled; /* after a cycle whose way up gains less than the tolerance */
    int32_t starts;          /* from single vertices; the best is kept */
} clustering_plan;

/* Bytes of one rank. */
typedef struct footprint {
    int64_t finest_vertices, finest_edges;
    int64_t slab; /* for the coarse levels */
    bool pins_finest;
} footprint;

footprint footprint_of(const sparsum_context *context, const graph_source *source,
                       const clustering_plan *plan);

/* For a job_plan. */
void footprint_plan(sparsum_context *context, const graph_source *source, const clustering_plan *plan);

/* For the levels above one of so many vertices, in most graphs. */
int64_t coarse_vertex_bytes(int64_t vertices, int32_t sides, bool potts);

static inline int32_t coarse_words_for(const graph_source *source)
{
    return source->total <= INT32_MAX ? NARROW : WIDE;
}

/* Once the device is chosen. */
bool builds_on_host(const sparsum_context *context, const graph_source *source);
