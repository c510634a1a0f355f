/* The kinds of model. Each defines its `model_kind` in its own folder, and has a line in MODEL_KINDS. */
#pragma once

#include "model/model.h"

// clang-format off
#define MODEL_KINDS(KIND) \
    KIND(factor) \
    KIND(knn) \
    KIND(nmf) \
    KIND(embed) \
    KIND(fit)
// clang-format on

typedef struct model_vectors {
    int32_t rank;
    const float *vectors, *biases; /* the biases may be NULL */
} model_vectors;

/* A recommender that `compare` tries, at its defaults. The table has been checked for outliers. */
typedef struct candidate {
    const char *name;
    bool implicit;
    int variant;   /* for `fit` to tell them apart */
    bool any_sign; /* though implicit, it takes ratings below 0 */
} candidate;

enum { MOST_CANDIDATES = 3 };

typedef struct neighbor_query {
    sparsum_axis of;
    const int32_t *vectors; /* NULL: all */
    int32_t count;
    int32_t k;           /* from 1 to the number of vectors */
    const bool *allowed; /* as neighbours; or NULL */
} neighbor_query;

/* What a kind cannot do is NULL. */
typedef struct model_kind {
    const char *name; /* as in the model's file */
    const char *noun; /* such as "an NMF model" */
    sparsum_status (*find_vectors)(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                   sparsum_error *error);
    sparsum_status (*transform)(sparsum_context *context, const sparsum_model *model, sparsum_table *table,
                                sparsum_result **result);
    /* Writes a sorted list (top_list.h) for each query, over zeros; false if the model has none for that
     * axis. */
    bool (*find_neighbors)(sparsum_context *context, const sparsum_model *model, const neighbor_query *query,
                           uint64_t *lists);
    /* The arrays that hold nothing of any user, up to a NULL; and what else a copy without users needs. They
     * are named one by one, so that no array that a later version adds can carry a user along. */
    const char *const *of_items;
    void (*forget_users)(const sparsum_model *model, sparsum_model *copy, sparsum_error *error);
    const struct server_steps *server;
    sparsum_status (*fit)(sparsum_context *context, sparsum_table *table, const candidate *which,
                          const sparsum_compare_options *contest, sparsum_model **model);
    candidate candidates[MOST_CANDIDATES];
} model_kind;

#define DECLARE_KIND(name) extern const model_kind name##_kind;
#define NUMBER_KIND(name) KIND_NUMBER_##name,
MODEL_KINDS(DECLARE_KIND)
enum { MODEL_KINDS(NUMBER_KIND) KINDS };

extern const model_kind *const ALL_KINDS[KINDS];

/* NULL for a kind that this version doesn't know. */
const model_kind *kind_of(const sparsum_model *model);
