/* The search for communities: Louvain's moves and contractions, with Leiden's refinement. */
#pragma once

#include "communities/levels.h"

/* Leaves connected communities in the finest level's labels. */
void clustering_run(clustering *job);

/* Of the finest level's labels. */
double clustering_modularity(clustering *job);

/* How many connected components the graph has. */
int32_t clustering_components(clustering *job);

/* Numbers the groups of the finest vertices: the communities for a level of 0, or else their connected parts
 * that the last cycle had contracted at that level. Leaves the numbers in `work.members`, in the order of
 * each group's first vertex, and the sizes in `work.starts`. Returns how many there are. */
int32_t clustering_number(clustering *job, int32_t level);
