/* The users that a call serves, in its order, with their factors and what they have seen. */
#ifndef SPARSUM_RECOMMEND_AUDIENCE_H
#define SPARSUM_RECOMMEND_AUDIENCE_H

#include "factor/factor_model.h"

/* An unknown user has seen nothing, like a known one with no entries. */
typedef struct audience {
    sparsum_ids *ids;
    factor_side factors;
    csr seen;
} audience;

/* All the model's users, or those asked for, each once. What is copied goes into the arena. Free the ids
 * whether or not this succeeds. */
sparsum_status audience_gather(arena *memory, const sparsum_model *model, const factors *fitted,
                               const sparsum_recommend_options *options, audience *users,
                               sparsum_error *error);

#endif
