/* The graphs that groups are found and judged on. Each is made in a host arena, and has no edges after a
 * failure. */
#pragma once

#include "cluster/labels.h"
#include "cluster/points.h"
#include "communities/communities.h"
#include "neighbors/request.h"
#include "runtime/device_cache.h"

/* From each vector's first k nearest. A neighbour weighs the less, the later and the farther it is, and the
 * two directions add up. No edge joins two pieces, and a repeated point has a light loop. */
listed_graph graph_of_neighbors(arena *host, const neighbor_lists *nearest, const points *all, int32_t k);

/* With weights, and without the edges of weight 0. */
listed_graph graph_copy(arena *host, const graph_source *source);

/* The edges get random ends, and each vertex keeps its degree. Loops stay, as they are inside any community.
 */
listed_graph graph_rewired(arena *host, const listed_graph *graph, uint64_t seed);

/* All the edges of the vertices that have a neighbour in another group. */
listed_graph graph_at_borders(arena *host, const listed_graph *graph, labelling groups);

/* These two are for an undirected graph. Each group becomes a vertex; or each edge between groups becomes
 * loops, so that no degree changes. */
listed_graph graph_of_groups(arena *host, const listed_graph *graph, labelling groups);
listed_graph graph_within_groups(arena *host, const listed_graph *graph, labelling groups);

/* Both directions of each edge, in no order, and without the loops. */
csr graph_adjacency(arena *host, const listed_graph *graph);

/* Lets the edges stay on a GPU between searches, until the cache is dropped. It may be NULL. */
device_cache *graph_keep_on_device(sparsum_context *context, const listed_graph *graph);

/* Communities whose labels are in the arena. `modularity` may be NULL. */
labelling graph_search(arena *host, const listed_graph *graph, const sparsum_communities_options *options,
                       double *modularity);
