/* A search that is too large for its device. The vectors are cut into parts, and each pair of parts is
 * searched by itself. A true neighbour is among the best of any set that has it, so the merged lists are
 * exact. That takes about twice the products of one search. */
#ifndef SPARSUM_NEIGHBORS_PARTS_H
#define SPARSUM_NEIGHBORS_PARTS_H

#include "neighbors/engine.h"
#include "neighbors/search.h"

enum { USUAL_MOST_PARTS = 32 };

/* What a GPU takes for so many vectors and entries, beside what it takes for the dimensions. */
static inline double part_bytes(double vectors, double entries)
{
    return 60 * vectors + 30 * entries;
}

/* As search_run, for a search that `needs_parts`. */
sparsum_status parts_run(const search *job, const search_request *request, const int32_t *queries,
                         int32_t count, neighbor_lists *lists, sparsum_error *error);

#endif
