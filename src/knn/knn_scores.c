#include "knn/knn_scores.h"

#include "base/key_sort.h"
#include "base/top_list.h"

enum { THREAD_ITEMS = 1 << 14 };

/* Between users: what the most popular item starts with, where the most spoken for gets 1. The voices of few
 * neighbours are noisy, so it is at least POPULAR_VOICES / k. */
static const double POPULAR_SHARE = 0.25;
static const double POPULAR_VOICES = 10;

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
                knn_add_voice(of_users ? ranking->arrays : ranking->users, weight, of_users ? between : user,
                              of_users ? at : step, sums);
            else
                sums->similarities += weight;
        }
    }
    return touched;
}

/* Between users, the voices already follow popularity, which only has to smooth them. Between items they
 * don't, so they multiply the odds that a user has the item. */
static float popularity_of(const knn_model *arrays, int32_t entries, int32_t most)
{
    if (arrays->of == SPARSUM_COLUMNS)
        return (float)((entries + 1.0) / (fdim(arrays->ratings.rows, entries) + 1));
    return (float)(fmax(POPULAR_SHARE, POPULAR_VOICES / arrays->k) * (entries + 1.0) / (most + 1.0));
}

void knn_ranking_prepare(arena *memory, knn_ranking *ranking)
{
    if (ranking->order != KNN_BLENDED && ranking->order != KNN_FILLED)
        return;
    const int32_t *entries = ranking->arrays->column_degrees;
    int32_t items = ranking->arrays->ratings.columns;
    ranking->popularity = arena_take(memory, items, sizeof *ranking->popularity);
    uint64_t *keys = ranking->unvoiced = arena_take(memory, 2LL * items, sizeof *keys);
    if (!keys)
        return;
    int32_t most = 0;
    for (int32_t item = 0; item < items; item++)
        most = (int32_t)larger(most, entries[item]);
    PARALLEL_FOR(context_threads(memory->context, items, THREAD_ITEMS))
    for (int32_t item = 0; item < items; item++) {
        ranking->popularity[item] = popularity_of(ranking->arrays, entries[item], most);
        keys[item] = ~knn_key(ranking, -1, item, (knn_sums){0, 0}, 1); /* so that the best sort first */
    }
    for (int32_t item = 0; item < items; item++)
        if (entries[item] > 0 && (!ranking->allowed || ranking->allowed[item]))
            keys[ranking->unvoiced_count++] = keys[item];
    const uint64_t *sorted = sort_keys(keys, keys + items, ranking->unvoiced_count, 1LL << 32);
    for (int32_t at = 0; at < ranking->unvoiced_count; at++)
        keys[at] = ~sorted[at];
}

/* They come in the same order for every user, so the first `count` that a user can get are all that matter.
 */
static void offer_unvoiced(const knn_ranking *ranking, int32_t user, const knn_sums *sums, uint64_t *list)
{
    for (int32_t at = 0, offered = 0; at < ranking->unvoiced_count && offered < ranking->count; at++) {
        int32_t item = top_index(ranking->unvoiced[at]);
        if (sums[item].similarities > 0 ||
            (!ranking->keep_seen && csr_find(&ranking->users->ratings, user, item) >= 0))
            continue;
        top_offer(list, ranking->count, knn_key(ranking, user, item, sums[item], 1));
        offered++;
    }
}

void knn_rank_user(const knn_ranking *ranking, int32_t own, int32_t user, knn_scratch scratch, uint64_t *list)
{
    const csr *seen = &ranking->users->ratings;
    bool blended = ranking->order == KNN_BLENDED;
    int32_t touched = knn_order_predicts(ranking->order) ? sum_items(ranking, own, user, scratch, true)
                                                         : sum_items(ranking, own, user, scratch, false);
    double loudest = 0;
    for (int32_t at = 0; blended && at < touched; at++)
        if (scratch.sums[scratch.touched[at]].similarities > loudest)
            loudest = scratch.sums[scratch.touched[at]].similarities;
    for (int64_t at = seen->offsets[user]; !ranking->keep_seen && at < seen->offsets[user + 1]; at++)
        scratch.sums[seen->indices[at]] = (knn_sums){0, 0};
    memset(list, 0, (size_t)ranking->count * sizeof *list);
    if (knn_takes_unvoiced(ranking, user))
        offer_unvoiced(ranking, user, scratch.sums, list);
    for (int32_t at = 0; at < touched; at++) {
        int32_t item = scratch.touched[at];
        knn_sums sums = scratch.sums[item];
        if (sums.similarities > 0 && (!ranking->allowed || ranking->allowed[item]))
            top_offer(list, ranking->count, knn_key(ranking, user, item, sums, loudest));
        scratch.sums[item] = (knn_sums){0, 0};
    }
    top_sort(list, ranking->count);
}
