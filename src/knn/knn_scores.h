/* What a neighbourhood model says about pairs, and about all of a user's items. On the host. */
#pragma once

#include "knn/knn_model.h"

/* For one item and one user: what the neighbours that speak for the pair add up to. */
typedef struct knn_sums {
    double similarities;
    double residuals; /* each times its similarity */
} knn_sums;

/* The row `list` has the user's neighbours; or, between items, the items that speak for this item. */
knn_sums knn_sum_pair(const knn_model *arrays, const csr *lists, int32_t list, int32_t user, int32_t item);

/* Not clipped. */
static inline double knn_rating(const knn_model *arrays, int32_t user, int32_t item, knn_sums sums)
{
    double shift = sums.similarities > 0 ? sums.residuals / (sums.similarities + arrays->damping) : 0;
    return knn_baseline(arrays, user, item) + shift;
}

/* One thread's: a place for each item in both. The sums are zero between calls. */
typedef struct knn_scratch {
    knn_sums *sums;
    int32_t *touched;
} knn_scratch;

/* What a list is ranked by. docs/neighbors.md has the formulas. */
typedef enum knn_order {
    KNN_BY_SIMILARITY,
    KNN_BY_RATING,
    KNN_BLENDED, /* popularity, similarity and the predicted rating */
    KNN_FILLED   /* by similarity; then, for a user with few entries, by popularity */
} knn_order;

typedef struct knn_ranking {
    const knn_model *arrays;
    const knn_model *users; /* the same, or one with the rows of newcomers */
    const csr *lists;    /* the users' neighbours; or, between items, the items that each item speaks for */
    const bool *allowed; /* for each item, or NULL */
    knn_order order;
    bool keep_seen;
    int32_t count;

    /* From knn_ranking_prepare. */
    float *popularity;  /* of each item, as the blend counts it */
    uint64_t *unvoiced; /* a sorted list (top_list.h) of the allowed items, by their scores without a voice */
    int32_t unvoiced_count;
} knn_ranking;

/* Fills the fields that the order needs, in the arena. */
void knn_ranking_prepare(arena *memory, knn_ranking *ranking);

/* Writes the user's best items as a sorted list (top_list.h). Between users, `own` is the user's row
 * of the lists. */
void knn_rank_user(const knn_ranking *ranking, int32_t own, int32_t user, knn_scratch scratch,
                   uint64_t *list);
