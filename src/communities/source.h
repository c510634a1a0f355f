/* From a table to a list of edges with integer weights. */
#pragma once

#include "communities/clustering.h"
#include "table/table.h"

typedef struct table_graph {
    graph_source source; /* on the host */
    sparsum_ids *ids;    /* of the vertices; NULL if it is bipartite */
    int32_t *places;     /* each vertex's number in `source` (vertex_order.h); NULL if that is its own */
    int64_t edges;       /* as a user counts them */
    bool unchecked;      /* an edge may come twice, unless PASS_count_disorder shows otherwise */
    sparsum_context *context;
    csr view; /* like the next three, holds the edges unless the table does */
    int32_t *from, *to;
    float *weights;
    struct device_cache *cache; /* has those on a GPU too; or NULL */
} table_graph;

/* With `hopeful`, a symmetric matrix gives its stored triangle as it is. Release the graph whether or not
 * this succeeds; that leaves its ids to the caller. */
void table_graph_make(sparsum_context *context, sparsum_table *table,
                      const sparsum_communities_options *options, bool hopeful, table_graph *graph);
void table_graph_release(table_graph *graph);

/* It borrows the edges, which have weights. */
table_graph table_graph_of_edges(sparsum_context *context, edge_list edges, int32_t vertices, int32_t sides);
