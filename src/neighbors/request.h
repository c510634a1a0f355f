/* What a search is asked, and its answer. */
#pragma once

#include "runtime/arena.h"
#include "table/csr.h"

typedef struct search search;

typedef struct similarity {
    sparsum_metric metric;
    bool center;
    int32_t min_overlap;
    double shrink;
} similarity;

typedef struct search_request {
    const csr *matrix; /* is not needed after search_open */
    sparsum_axis of;
    similarity measure;
    int32_t k;
    const bool *allowed;       /* as neighbours, for each vector; or NULL */
    bool may_part;             /* see parts.h */
    int64_t queries;           /* how many will be asked in all, and */
    int64_t at_once;           /* how many in one call */
    double list_copies;        /* host memory that the caller will take, in copies of one call's lists, and */
    double other_bytes;        /* in bytes */
    int64_t pairs, pairs_done; /* for the progress of a search in parts */
} search_request;

/* A list for each query, of keys as in top_list.h. */
typedef struct neighbor_lists {
    arena memory;
    int32_t *slots; /* by query: queries with the same answer share a slot */
    int64_t *offsets;
    uint64_t *keys;
} neighbor_lists;

/* The query's neighbours, the best first. */
static inline const uint64_t *neighbor_list(const neighbor_lists *lists, int32_t query, int32_t *length)
{
    const int64_t *offsets = lists->offsets + lists->slots[query];
    const uint64_t *keys = lists->keys + offsets[0];
    for (*length = (int32_t)(offsets[1] - offsets[0]); *length > 0 && keys[*length - 1] == 0;)
        --*length;
    return keys;
}

/* A search among dense vectors (nearest.h). */
typedef struct nearest_request {
    const float *vectors; /* count x width, on the host */
    int32_t count, width;
    int32_t k;
    const bool *allowed;    /* as neighbours; or NULL */
    const int32_t *queries; /* NULL for all */
    int32_t query_count;
    bool by_cosine;
} nearest_request;
