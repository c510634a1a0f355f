/* The exact search for the most similar vectors of a matrix: prepared once, then asked any number of times.
 */
#ifndef SPARSUM_NEIGHBORS_SEARCH_H
#define SPARSUM_NEIGHBORS_SEARCH_H

#include "base/arena.h"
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

/* Refuses a combination that means nothing. */
sparsum_status similarity_check(const similarity *measure, sparsum_error *error);

/* Chooses the device. Close the search whether or not this succeeds. */
sparsum_status search_open(sparsum_context *context, const search_request *request, search **opened,
                           sparsum_error *error);

/* `queries` are vector numbers, or NULL for all in order, which also shows progress. Release
 * `lists->memory` whether or not this succeeds; the lists outlive the search. */
sparsum_status search_run(search *opened, const int32_t *queries, int32_t count, neighbor_lists *lists,
                          sparsum_error *error);
void search_close(search *opened);

/* Those three in one, for which a team shares out the queries, and which goes in parts where it must. */
sparsum_status search_once(sparsum_context *context, const search_request *request, const int32_t *queries,
                           int32_t count, neighbor_lists *lists, sparsum_error *error);

/* The query's neighbours, the best first. */
static inline const uint64_t *neighbor_list(const neighbor_lists *lists, int32_t query, int32_t *length)
{
    const int64_t *offsets = lists->offsets + lists->slots[query];
    const uint64_t *keys = lists->keys + offsets[0];
    for (*length = (int32_t)(offsets[1] - offsets[0]); *length > 0 && keys[*length - 1] == 0;)
        --*length;
    return keys;
}

#endif
