/* How ranks share a fit: each candidate with item weights has a rank, which fits it as if it were alone and
 * hands the result to the others. So the model is that of one rank. */
#pragma once

#include "fit/settings.h"
#include "linear/weights.h"

/* What a context is among the ranks, or the GPUs of its process, while it works by itself. */
typedef struct rank_place {
    sparsum_context *context;
    int32_t rank, ranks, helper_count;
    bool is_helper;
    double last_met;
} rank_place;

/* Between these two, the context works by itself, and on one device. The ranks still meet every few seconds,
 * so that a failure of one ends the others. The second waits for all. */
void sharing_leave(sparsum_context *context, rank_place *place);
void sharing_rejoin(rank_place *place);

/* Whether it falls to that rank. */
bool sharing_has(const rank_place *place, method which);

/* All ranks get these bytes of the candidate's rank. */
void share_bytes(sparsum_context *context, method which, void *array, size_t bytes);

/* The same for an array that the others lack, and that they get to free. It stays NULL if it is so there. */
void share_array(sparsum_context *context, method which, void *pointer, int64_t count, size_t size);

/* The others' weights are all zero before. Release them in any case. */
void share_weights(sparsum_context *context, method which, item_weights *weights, int32_t items);
