/* A pool: for each judged user, the items that some list has. Settings are tried by ranking only those, from
 * each method's scores for them, which takes a thousandth of ranking all items. */
#pragma once

#include "fit/blend.h"
#include "fit/validation.h"

/* Start with zeros, and release it in any case. */
typedef struct pool {
    const validation *aside;
    csr items; /* a user with no wanted item among them has none */
} pool;

/* From sorted lists (top_list.h), `depth` places for each user. */
void pool_make(sparsum_context *context, const validation *aside, uint64_t *const *lists, int count,
               int32_t depth, pool *made);
void pool_release(pool *own);

/* What a method's sparse part, and its low-rank part with flat and with squared strengths, give an item. */
typedef struct item_parts {
    float sparse, flat, curved;
} item_parts;

/* For each item of the pool, from the first `rank` components and each pair's strength. The caller frees
 * them. */
item_parts *pool_parts(sparsum_context *context, const pool *own, const item_weights *weights, int32_t rank,
                       const float *strengths);

/* What the user's own pair adds to each. The caller frees them. */
float *pool_own_scores(sparsum_context *context, const pool *own, const item_terms *terms);

typedef struct pool_blend {
    const item_terms *terms;
    const item_parts *parts[WEIGHTED]; /* NULL for a method without a share */
    spectrum spectra[WEIGHTED];
    const float *own; /* or NULL */
} pool_blend;

void pool_score(sparsum_context *context, const pool *own, const pool_blend *blend, user_score *scores);
