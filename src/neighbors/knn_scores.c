#include "neighbors/knn_scores.h"

#include "kernels/top_list.h"

/* `at` is the place of the rating of (user, item). */
static void add_voice(const knn_model *arrays, float weight, int32_t user, int64_t at, knn_sums *sums)
{
    const csr *ratings = &arrays->ratings;
    sums->similarities += weight;
    if (ratings->values)
        sums->residuals += weight * (ratings->values[at] - knn_baseline(arrays, user, ratings->indices[at]));
}

knn_sums knn_sum_pair(const knn_model *arrays, const csr *lists, int32_t list, int32_t user, int32_t item)
{
    bool of_users = arrays->of == SPARSUM_ROWS;
    knn_sums sums = {0, 0};
    for (int64_t at = lists->offsets[list]; at < lists->offsets[list + 1]; at++) {
        int32_t rater = of_users ? lists->indices[at] : user;
        int64_t found = csr_find(&arrays->ratings, rater, of_users ? item : lists->indices[at]);
        if (found >= 0)
            add_voice(arrays, lists->values[at], rater, found, &sums);
    }
    return sums;
}

static knn_sums *touch(knn_scratch scratch, int32_t item, int32_t *touched)
{
    scratch.touched[*touched] = item;
    *touched += scratch.sums[item].similarities == 0;
    return &scratch.sums[item];
}

/* Returns how many items were touched. */
ALWAYS_INLINE int32_t sum_items(const knn_ranking *ranking, int32_t own, int32_t user, knn_scratch scratch,
                                bool by_rating)
{
    bool of_users = ranking->arrays->of == SPARSUM_ROWS;
    const csr *outer = of_users ? ranking->lists : &ranking->users->ratings;
    const csr *inner = of_users ? &ranking->arrays->ratings : ranking->lists;
    int32_t row = of_users ? own : user;
    int32_t touched = 0;
    for (int64_t step = outer->offsets[row]; step < outer->offsets[row + 1]; step++) {
        int32_t between = outer->indices[step];
        for (int64_t at = inner->offsets[between], end = inner->offsets[between + 1]; at < end; at++) {
            knn_sums *sums = touch(scratch, inner->indices[at], &touched);
            float weight = ranking->lists->values[of_users ? step : at];
            if (by_rating)
                add_voice(of_users ? ranking->arrays : ranking->users, weight, of_users ? between : user,
                          of_users ? at : step, sums);
            else
                sums->similarities += weight;
        }
    }
    return touched;
}

void knn_rank_user(const knn_ranking *ranking, int32_t own, int32_t user, knn_scratch scratch, uint64_t *list)
{
    const csr *seen = &ranking->users->ratings;
    int32_t touched = ranking->by_rating ? sum_items(ranking, own, user, scratch, true)
                                         : sum_items(ranking, own, user, scratch, false);
    for (int64_t at = seen->offsets[user]; !ranking->keep_seen && at < seen->offsets[user + 1]; at++)
        scratch.sums[seen->indices[at]] = (knn_sums){0, 0};
    memset(list, 0, (size_t)ranking->count * sizeof *list);
    for (int32_t at = 0; at < touched; at++) {
        int32_t item = scratch.touched[at];
        knn_sums sums = scratch.sums[item];
        double score = ranking->by_rating ? knn_rating(ranking->users, user, item, sums) : sums.similarities;
        if (sums.similarities > 0 && (!ranking->allowed || ranking->allowed[item]))
            top_offer(list, ranking->count, top_key(nearest_float(score), item));
        scratch.sums[item] = (knn_sums){0, 0};
    }
    top_sort(list, ranking->count);
}
