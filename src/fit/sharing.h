/* How ranks share a fit: each candidate with item weights has a rank, which fits it as if it were alone and
 * hands the result to the others. So the model is that of one rank. */
#pragma once

#include "dist/apart.h"
#include "fit/settings.h"
#include "linear/weights.h"

/* Whether it falls to that rank. */
bool sharing_has(const rank_place *place, method which);

/* All ranks get these bytes of the candidate's rank. */
void share_bytes(sparsum_context *context, method which, void *array, size_t bytes);

/* The same for an array that the others lack, and that they get to free. It stays NULL if it is so there. */
void share_array(sparsum_context *context, method which, void *pointer, int64_t count, size_t size);

/* The others' weights are all zero before. Release them in any case. */
void share_weights(sparsum_context *context, method which, item_weights *weights, int32_t items);
