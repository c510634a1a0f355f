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

/* For each of a user's neighbours, the places of the user's items that it has too. */
typedef struct overlaps {
    int64_t *starts;
    int32_t *places;
} overlaps;

/* Its places are NULL if there is no memory. */
static overlaps find_overlaps(const knn_ranking *ranking, int32_t own, int32_t row)
{
    const csr *theirs = &ranking->arrays->ratings;
    const csr *seen = &ranking->users->ratings;
    const int32_t *items = seen->indices + seen->offsets[row];
    const int32_t *neighbors = ranking->lists->indices + ranking->lists->offsets[own];
    int32_t count = csr_row_length(ranking->lists, own);
    int32_t length = csr_row_length(seen, row);
    int64_t most = 0;
    for (int32_t at = 0; at < count; at++)
        most += smaller(length, csr_row_length(theirs, neighbors[at]));
    overlaps found = {memory_new(count + 1LL, sizeof *found.starts, NULL), NULL};
    found.places = found.starts ? memory_new(most + 1, sizeof *found.places, NULL) : NULL;
    for (int64_t at = 0, used = 0; found.places && at < count; found.starts[++at] = used) {
        const int32_t *other = theirs->indices + theirs->offsets[neighbors[at]];
        const int32_t *end = other + csr_row_length(theirs, neighbors[at]);
        for (int32_t place = 0; place < length && other < end;) {
            int32_t item = items[place];
            found.places[used] = place;
            used += item == *other;
            place += item <= *other;
            other += *other <= item;
        }
    }
    return found;
}

/* A neighbour's voice is shared among the items that it has in common with the user. */
static void add_neighbors(const knn_ranking *ranking, int32_t own, overlaps common, int32_t item,
                          double *shares)
{
    const int64_t *start = common.starts;
    for (int64_t step = ranking->lists->offsets[own]; step < ranking->lists->offsets[own + 1];
         step++, start++) {
        int32_t neighbor = ranking->lists->indices[step];
        int64_t found = start[0] < start[1] ? csr_find(&ranking->arrays->ratings, neighbor, item) : -1;
        if (found < 0)
            continue;
        double share = voice_of(ranking, ranking->arrays, neighbor, found, ranking->lists->values[step]) /
                       (double)(start[1] - start[0]);
        for (int64_t at = start[0]; at < start[1]; at++)
            shares[common.places[at]] += share;
    }
}

bool knn_explain(const knn_ranking *ranking, int32_t own, int32_t row, const explaining *user)
{
    const csr *seen = &ranking->users->ratings;
    int32_t count = csr_row_length(seen, row);
    bool of_users = ranking->arrays->of == SPARSUM_ROWS && user->length > 0;
    overlaps common = of_users ? find_overlaps(ranking, own, row) : (overlaps){NULL, NULL};
    double *shares = !of_users || common.places ? memory_new(count, sizeof *shares, NULL) : NULL;
    for (int32_t place = 0; shares && place < user->length; place++) {
        int32_t item = top_index(user->list[place]);
        if (of_users)
            add_neighbors(ranking, own, common, item, shares);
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
    memory_free(common.starts);
    memory_free(common.places);
    memory_free(shares);
    return shares != NULL;
}
