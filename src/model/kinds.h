/* The kinds of model. Each defines its `model_kind` in its own folder, and has a line in MODEL_KINDS. */
#pragma once

#include "model/model.h"

// clang-format off
#define MODEL_KINDS(KIND) \
    KIND(factor) \
    KIND(knn) \
    KIND(nmf)
// clang-format on

typedef struct model_vectors {
    int32_t rank;
    const float *vectors, *biases; /* the biases may be NULL */
} model_vectors;

/* A recommender that `compare` tries, at its defaults. The table has been checked for outliers. */
typedef struct candidate {
    const char *name;
    bool implicit;
    int variant; /* for `fit` to tell them apart */
} candidate;

enum { MOST_CANDIDATES = 3 };

/* What a kind cannot do is NULL. */
typedef struct model_kind {
    const char *name; /* as in the model's file */
    const char *noun; /* such as "an NMF model" */
    sparsum_status (*find_vectors)(const sparsum_model *model, sparsum_axis axis, model_vectors *found,
                                   sparsum_error *error);
    const struct server_steps *server;
    sparsum_status (*fit)(sparsum_context *context, sparsum_table *table, const candidate *which,
                          sparsum_model **model);
    candidate candidates[MOST_CANDIDATES];
} model_kind;

#define DECLARE_KIND(name) extern const model_kind name##_kind;
#define NUMBER_KIND(name) KIND_NUMBER_##name,
MODEL_KINDS(DECLARE_KIND)
enum { MODEL_KINDS(NUMBER_KIND) KINDS };

extern const model_kind *const ALL_KINDS[KINDS];

/* NULL for a kind that this version doesn't know. */
const model_kind *kind_of(const sparsum_model *model);
