#include "knn/knn_explain.h"

#include "base/memory.h"

/* What a voice adds, for the rating at this place. In a blend, the similarities count for about half as much
 * as the ratings' whole range. */
static double voice_of(const knn_ranking *ranking, const knn_model *rater, int32_t row, int64_t at,
                       float weight)
{
    const factors *scale = &ranking->arrays->baseline;
    if (ranking->order != KNN_BY_RATING && ranking->order != KNN_BLENDED)
        return weight;
    double residual = rater->ratings.values[at] - knn_baseline(rater, row, rater->ratings.indices[at]);
    return weight * (ranking->order == KNN_BY_RATING
                         ? residual
                         : 0.5 + rating_weight((double)scale->highest - scale->lowest) * residual);
}

static void add_neighbors(const knn_ranking *ranking, int32_t own, int32_t row, int32_t item, double *shares)
{
    const csr *theirs = &ranking->arrays->ratings;
    const csr *seen = &ranking->users->ratings;
    const int32_t *items = seen->indices + seen->offsets[row];
    for (int64_t step = ranking->lists->offsets[own]; step < ranking->lists->offsets[own + 1]; step++) {
        int32_t neighbor = ranking->lists->indices[step];
        int64_t found = csr_find(theirs, neighbor, item);
        int32_t shared = 0;
        for (int32_t at = 0; found >= 0 && at < csr_row_length(seen, row); at++)
            shared += csr_find(theirs, neighbor, items[at]) >= 0;
        double share =
            shared
                ? voice_of(ranking, ranking->arrays, neighbor, found, ranking->lists->values[step]) / shared
                : 0;
        for (int32_t at = 0; shared > 0 && at < csr_row_length(seen, row); at++)
            shares[at] += csr_find(theirs, neighbor, items[at]) >= 0 ? share : 0;
    }
}

bool knn_explain(const knn_ranking *ranking, int32_t own, int32_t row, const explaining *user)
{
    const csr *seen = &ranking->users->ratings;
    int32_t count = csr_row_length(seen, row);
    double *shares = memory_new(count, sizeof *shares, NULL);
    for (int32_t place = 0; shares && place < user->length; place++) {
        int32_t item = top_index(user->list[place]);
        if (ranking->arrays->of == SPARSUM_ROWS)
            add_neighbors(ranking, own, row, item, shares);
        for (int64_t at = 0, pair = seen->offsets[row]; at < count; shares[at++] = 0, pair++) {
            int64_t found = ranking->arrays->of == SPARSUM_COLUMNS
                                ? csr_find(ranking->lists, seen->indices[pair], item)
                                : -1;
            offer_reason(user, place,
                         found < 0
                             ? shares[at]
                             : voice_of(ranking, ranking->users, row, pair, ranking->lists->values[found]),
                         seen->indices[pair]);
        }
    }
    memory_free(shares);
    return shares != NULL;
}
