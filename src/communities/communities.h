/* The search for communities, as workflows call it. Each call chooses the device. */
#pragma once

#include "communities/membership.h"
#include "communities/source.h"

typedef struct table_communities {
    sparsum_communities_options options; /* with what the table says of itself */
    sparsum_partition partition;
    membership members;
    table_graph graph; /* its edges stay only for `confidence` or `map` */
} table_communities;

/* The options may be NULL. Release what is found in any case. */
sparsum_status communities_of_table(sparsum_context *context, sparsum_table *table,
                                    const sparsum_communities_options *options, table_communities *found);
void communities_release(table_communities *found);

/* On the host, with weights. An edge may come twice. */
typedef struct listed_graph {
    edge_list edges;
    int32_t vertices;
    int32_t sides; /* 2 if it is directed or bipartite */
} listed_graph;

/* Numbers the communities by falling size. */
sparsum_partition communities_of_graph(sparsum_context *context, const listed_graph *graph,
                                       const sparsum_communities_options *options, int32_t *labels);
