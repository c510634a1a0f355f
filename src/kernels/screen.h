/* The items that may be among one user's best, where
 *
 *   score_j = scales_j x (query . vector_j + bases_j) + shifts_j
 *
 * One user's scores take as long as reading the vectors. So most items are ruled out by their vectors' norms,
 * and nearly all others by a copy in bytes, with a bound on its error. The caller scores the rest exactly. */
#pragma once

#include "model/model.h"
#include "runtime/arena.h"

enum { CODE_LANES = 32, MOST_CODE = 127, MOST_QUERY_CODE = 16383 };

/* One block of memory_new. A vector is its step times its codes, but for a remainder. */
typedef struct coded_vectors {
    int32_t count, rank;
    int32_t stride;                    /* of the codes: a multiple of CODE_LANES */
    float *norms, *steps, *remainders; /* the last are norms too */
    int8_t *codes;
} coded_vectors;

/* Of the vectors of a model's items. The model keeps them. NULL after a failure. */
const coded_vectors *coded_items(const sparsum_context *context, const sparsum_model *model,
                                 const float *vectors, int32_t rank);

/* Whether it gains over scoring all items. A limit on memory leaves no room for the copy. */
bool screening_pays(const sparsum_context *context, int64_t users, int32_t items, int32_t count);

typedef struct screening {
    const coded_vectors *items;
    const float *query;
    const float *scales, *bases; /* both may be NULL; no scale is below 0 */
    const float *shifts;         /* NaN keeps an item out */
    const bool *allowed;         /* or NULL */
    const int32_t *hidden;       /* rising */
    int32_t hidden_count;
    double offset; /* the size of what the caller adds to every score, for its rounding */
    int32_t count; /* of the best */
} screening;

/* Returns rising numbers in the arena, and gives how many. */
int32_t *screen_items(arena *host, const screening *job, int32_t *found);

/* For the back ends. */

typedef struct coded_query {
    int16_t codes[SPARSUM_MAX_RANK];
    float norm, step, remainder;
    float rounding; /* the share of a sum's terms that float32 can be off by */
    float slack;    /* what it can be off by whatever the item */
} coded_query;

/* Keys as in top_list.h. */
typedef struct score_bounds {
    uint64_t *floors;   /* a heap of the `count` highest lower bounds */
    uint64_t *ceilings; /* of the items that were not ruled out when they came; it grows */
    int32_t count;      /* of those */
} score_bounds;

typedef struct screen_kernel {
    void (*screen)(const screening *job, const coded_query *query, score_bounds *found, sparsum_error *error);
    void (*encode)(const float *vector, int32_t item, const coded_vectors *to);
} screen_kernel;

SIMD_DECLARE(screen_kernel, screen_kernel);
