/* Tables of masks on their way to the GPU, which searches each to the end, and what comes back. */
#pragma once

#include <pthread.h>

#include "concepts/cbo/gpu_search.h"
#include "concepts/cbo/walker.h"

typedef struct handover {
    pthread_mutex_t lock; /* over the batch's counts */
    table_batch batch;
    int64_t room;           /* in bytes, for the batch and its legends */
    int64_t *legend_starts; /* of each table */
    int32_t *legends;
    int64_t legend_words;
    bool full;      /* the walkers should pause */
    bool searching; /* the GPU has the batch */
    gpu_search gpu;
    gpu_concepts found;
} handover;

void handover_open(handover *link, sparsum_context *context);

/* For a node whose rows are filled, from any thread. Returns false if it is too large for one warp, or for
 * what is left of the batch. */
bool handover_take(walker *own, const node *made, const uint64_t *intent, const uint64_t *addable,
                   int32_t support);

/* Lets the GPU work for a moment, and gives its concepts to the walkers. Once done, it empties the batch. */
void handover_run(handover *link, walker *walkers, int count);
void handover_release(handover *link);
