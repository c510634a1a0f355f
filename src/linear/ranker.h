/* Each user's best items under item weights W, on either device:
 *
 *   score_j = scales_j x (sum over the history of x_i W_ij + own_j) + shifts_j
 *
 * All items are scored for some users at a time, which costs O(items x (rank + 1)) for each. Without weights,
 * the order is the same for all, and a list costs O(its length + the history). */
#pragma once

#include "kernels/screen.h"
#include "linear/weights.h"

typedef struct ranker_request {
    const item_weights *weights;
    int32_t items;
    const float *scales, *shifts; /* a shift of NaN keeps an item out */
    bool with_own;
    int32_t count;              /* the length of each list: from 1 to `items` */
    int64_t users;              /* the most in one run */
    const coded_vectors *coded; /* the weights' vectors, to screen the items on the CPU; or NULL */
} ranker_request;

typedef struct ranker {
    ranker_request asked; /* whose arrays stay the caller's */
    arena host, device;
    int32_t at_once; /* 0 if only the shifts count */

    /* On the device. */
    block sparse, identity;
    const float *vectors, *scales, *shifts;
    float *scores, *projections, *values;
    int32_t *columns;
} ranker;

/* On the context's device. Close it in any case. */
ranker ranker_open(sparsum_context *context, ranker_request request);
void ranker_close(ranker *job);

/* Writes a sorted list (top_list.h) for each history, whose values are its x. `own` runs beside those. */
void ranker_run(ranker *job, const block *histories, const float *own, bool keep_seen, uint64_t *lists);

/* The time on one core for this many users. */
double ranker_seconds(const ranker_request *request, int64_t users);
