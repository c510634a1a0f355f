/* What a neighbourhood model says about pairs, and about all of a user's items. The formulas are for C and
 * CUDA alike. */
#pragma once

#include "base/top_list.h"
#include "knn/knn_model.h"
#include "model/sources.h"

/* For one item and one user: what the neighbours that speak for the pair add up to. */
typedef struct __attribute__((aligned(16))) knn_sums {
    double similarities;
    double residuals; /* each times its similarity */
} knn_sums;

/* `at` is the place of the user's rating. */
SHARED_INLINE double knn_residual(const knn_model *arrays, int32_t user, int64_t at)
{
    const csr *ratings = &arrays->ratings;
    return ratings->values ? ratings->values[at] - knn_baseline(arrays, user, ratings->indices[at]) : 0;
}

SHARED_INLINE void knn_add_voice(const knn_model *arrays, float weight, int32_t user, int64_t at,
                                 knn_sums *sums)
{
    sums->similarities += weight;
    sums->residuals += TIMES(weight, knn_residual(arrays, user, at));
}

/* The row `list` has the user's neighbours; or, between items, the items that speak for this item. */
SHARED_INLINE knn_sums knn_sum_pair(const knn_model *arrays, const csr *lists, int32_t list, int32_t user,
                                    int32_t item)
{
    bool of_users = arrays->of == SPARSUM_ROWS;
    knn_sums sums = {0, 0};
    for (int64_t at = lists->offsets[list]; at < lists->offsets[list + 1]; at++) {
        int32_t rater = of_users ? lists->indices[at] : user;
        int64_t found = csr_find(&arrays->ratings, rater, of_users ? item : lists->indices[at]);
        if (found >= 0)
            knn_add_voice(arrays, lists->values[at], rater, found, &sums);
    }
    return sums;
}

/* Not clipped. */
SHARED_INLINE double knn_rating(const knn_model *arrays, int32_t user, int32_t item, knn_sums sums)
{
    double shift = sums.similarities > 0 ? sums.residuals / (sums.similarities + arrays->damping) : 0;
    return knn_baseline(arrays, user, item) + shift;
}

/* The lists of a batch: those of the vectors whose `places`, from 1, are the rows from `first` on. */
typedef struct knn_batch {
    csr lists;
    const int32_t *places; /* NULL if they are the model's own lists */
    int32_t first;
} knn_batch;

/* `list` is the pair's row of the lists, or -1 if it has none. */
SHARED_INLINE void knn_predict_pair(const knn_model *arrays, const csr *lists, const pair_batch *pairs,
                                    int32_t at, int32_t list, int32_t *sources)
{
    int32_t user = pairs->numbers[SPARSUM_ROWS][at];
    int32_t item = pairs->numbers[SPARSUM_COLUMNS][at];
    knn_sums sums = {0, 0};
    if (list >= 0)
        sums = knn_sum_pair(arrays, lists, list, user, item);
    sources[at] = sums.similarities > 0 ? SOURCE_MODEL : SOURCE_FALLBACK;
    pairs->predictions[at] =
        arrays->variant == KNN_IMPLICIT
            ? nearest_float(sums.similarities)
            : fminf(fmaxf(nearest_float(knn_rating(arrays, user, item, sums)), arrays->baseline.lowest),
                    arrays->baseline.highest);
}

/* Passes over a pair that the model doesn't know, or whose list is in another batch. */
SHARED_INLINE void knn_predict_listed(const knn_model *arrays, const knn_batch *batch,
                                      const pair_batch *pairs, int32_t at, int32_t *sources)
{
    if (sources[at] != SOURCE_MODEL)
        return;
    int32_t vector = pairs->numbers[arrays->of == SPARSUM_ROWS ? 0 : 1][at];
    int32_t list = batch->places ? batch->places[vector] - 1 - batch->first : vector;
    if (list >= 0 && list < batch->lists.rows)
        knn_predict_pair(arrays, &batch->lists, pairs, at, list, sources);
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

SHARED_INLINE bool knn_order_predicts(knn_order order)
{
    return order == KNN_BY_RATING || order == KNN_BLENDED;
}

SHARED_INLINE bool knn_takes_unvoiced(const knn_ranking *ranking, int32_t user)
{
    /* The nearest neighbours of a user with fewer entries tend to have those same items, and little else. */
    enum { FEW_ENTRIES = 5 };
    return ranking->order == KNN_BLENDED ||
           (ranking->order == KNN_FILLED && csr_row_length(&ranking->users->ratings, user) < FEW_ENTRIES);
}

/* `loudest` is the largest sum of similarities of any item. A user of -1 has no bias. */
SHARED_INLINE double knn_blend(const knn_ranking *ranking, int32_t user, int32_t item, knn_sums sums,
                               double loudest)
{
    const factors *scale = &ranking->arrays->baseline;
    double popularity = ranking->popularity[item];
    double voices = sums.similarities / loudest;
    return log(ranking->arrays->of == SPARSUM_ROWS ? popularity + voices : popularity * (1 + voices)) +
           TIMES(rating_weight((double)scale->highest - scale->lowest),
                 knn_rating(ranking->users, user, item, sums) - scale->mean);
}

SHARED_INLINE uint64_t knn_key(const knn_ranking *ranking, int32_t user, int32_t item, knn_sums sums,
                               double loudest)
{
    double score = ranking->order == KNN_BLENDED     ? knn_blend(ranking, user, item, sums, loudest)
                   : ranking->order == KNN_BY_RATING ? knn_rating(ranking->users, user, item, sums)
                   : sums.similarities > 0           ? sums.similarities
                                                     : -1.0 / ranking->arrays->column_degrees[item];
    return top_key(nearest_float(score), item);
}

/* Fills the fields that the order needs, in the arena. */
void knn_ranking_prepare(arena *memory, knn_ranking *ranking);

/* Writes the user's best items as a sorted list (top_list.h). Between users, `own` is the user's row
 * of the lists. */
void knn_rank_user(const knn_ranking *ranking, int32_t own, int32_t user, knn_scratch scratch,
                   uint64_t *list);
