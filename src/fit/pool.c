#include "fit/pool.h"

#include "base/memory.h"
#include "base/sets.h"
#include "base/top_list.h"
#include "fit/recency.h"
#include "kernels/dense.h"

enum { THREAD_ITEMS = 1 << 13 };

static int threads_for(const sparsum_context *context, const pool *own)
{
    return context_threads(context, own->items.entries, THREAD_ITEMS);
}

/* Returns how many different items it has written. */
static int32_t unite(const validation *aside, uint64_t *const *lists, int count, int32_t depth, int32_t user,
                     int32_t *items)
{
    int32_t length = 0;
    for (int list = 0; list < count; list++)
        for (int64_t at = (int64_t)user * depth; at < (user + 1LL) * depth && lists[list][at]; at++)
            items[length++] = top_index(lists[list][at]);
    sort_members(items, length);
    int32_t distinct = 0;
    bool hit = false;
    for (int32_t at = 0; at < length; at++)
        if (distinct == 0 || items[at] != items[distinct - 1]) {
            hit |= csr_find(&aside->wanted, user, items[at]) >= 0;
            items[distinct++] = items[at];
        }
    return hit ? distinct : 0;
}

void pool_make(sparsum_context *context, const validation *aside, uint64_t *const *lists, int count,
               int32_t depth, pool *made)
{
    pool_release(made);
    int64_t room = (int64_t)count * depth;
    csr items = {.rows = aside->judged,
                 .columns = aside->wanted.columns,
                 .offsets = memory_new(aside->judged + 1LL, sizeof(int64_t), context->error),
                 .indices = memory_new(aside->judged * room, sizeof(int32_t), context->error)};
    int32_t users = items.indices ? items.rows : 0;
    PARALLEL_FOR(context_threads(context, users * room, THREAD_ITEMS), schedule(dynamic, 16))
    for (int32_t user = 0; user < users; user++)
        items.offsets[user + 1] = unite(aside, lists, count, depth, user, items.indices + user * room);
    for (int32_t user = 0; user < users; user++) {
        memmove(items.indices + items.entries, items.indices + user * room,
                (size_t)items.offsets[user + 1] * sizeof(int32_t));
        items.offsets[user + 1] = items.entries += items.offsets[user + 1];
    }
    *made = (pool){aside, items};
}

void pool_release(pool *own)
{
    csr_release(&own->items);
}

/* `places` are zeros, one for each item, and are so again afterwards. */
static void add_sparse(const pool *own, const csr *sparse, const block *seen, int32_t user, int32_t *places,
                       item_parts *parts)
{
    const int32_t *items = own->items.indices + own->items.offsets[user];
    int32_t count = csr_row_length(&own->items, user);
    for (int32_t at = 0; at < count; at++)
        places[items[at]] = at + 1;
    for (int32_t step = seen->offsets[user]; step < seen->offsets[user + 1]; step++)
        for (int64_t at = sparse->offsets[seen->indices[step]],
                     end = sparse->offsets[seen->indices[step] + 1];
             at < end; at++)
            if (places[sparse->indices[at]])
                parts[places[sparse->indices[at]] - 1].sparse += seen->values[step] * sparse->values[at];
    for (int32_t at = 0; at < count; at++)
        places[items[at]] = 0;
}

static void add_low_rank(const pool *own, const item_weights *weights, int32_t rank, const block *seen,
                         int32_t user, item_parts *parts)
{
    float flat[MOST_STRIDE];
    float curved[MOST_STRIDE];
    item_weights plain = *weights;
    plain.strengths = curved;
    for (int32_t at = 0; at < weights->rank; at++)
        curved[at] = 1;
    weights_project(&plain, seen, user, flat);
    for (int32_t at = 0; at < rank; at++)
        curved[at] = flat[at] * weights->strengths[at] * weights->strengths[at];
    for (int64_t at = own->items.offsets[user]; at < own->items.offsets[user + 1]; at++, parts++) {
        const float *vector = weights->vectors + (int64_t)own->items.indices[at] * weights->rank;
        parts->flat = weights_dot(flat, vector, rank);
        parts->curved = weights->strengths[0] != 0 ? weights_dot(curved, vector, rank) : 0;
    }
}

item_parts *pool_parts(sparsum_context *context, const pool *own, const item_weights *weights, int32_t rank,
                       const float *strengths)
{
    int threads = threads_for(context, own);
    int64_t items = own->items.columns;
    block seen = own->aside->seen;
    seen.values = strengths;
    int32_t *places = memory_new(threads * items, sizeof *places, context->error);
    item_parts *parts = memory_new(own->items.entries, sizeof *parts, context->error);
    PARALLEL_FOR(threads, schedule(dynamic, 8))
    for (int32_t user = 0; user < (parts ? own->items.rows : 0); user++) {
        if (csr_row_length(&own->items, user) == 0 || context_cancelled(context))
            continue;
        if (weights->sparse.offsets)
            add_sparse(own, &weights->sparse, &seen, user, places + omp_get_thread_num() * items,
                       parts + own->items.offsets[user]);
        if (rank > 0)
            add_low_rank(own, weights, rank, &seen, user, parts + own->items.offsets[user]);
    }
    memory_free(places);
    context_check(context);
    return parts;
}

float *pool_own_scores(sparsum_context *context, const pool *own, const item_terms *terms)
{
    const history *histories = &own->aside->histories;
    float *of_pairs = history_own_scores(context, histories, &terms->made_for, terms->trend, 1);
    float *scores = memory_new(own->items.entries, sizeof *scores, context->error);
    PARALLEL_FOR(threads_for(context, own), schedule(dynamic, 16))
    for (int32_t user = 0; user < (scores ? own->items.rows : 0); user++)
        for (int64_t at = own->items.offsets[user]; at < own->items.offsets[user + 1]; at++) {
            int64_t pair = csr_find(&histories->pairs, user, own->items.indices[at]);
            scores[at] = pair < 0 ? 0 : of_pairs[pair];
        }
    memory_free(of_pairs);
    return scores;
}

static void blend_user(const pool *own, const pool_blend *blend, int32_t user, float *values)
{
    const item_terms *terms = blend->terms;
    const settings *chosen = &terms->made_for;
    int64_t first = own->items.offsets[user];
    const int32_t *items = own->items.indices + first;
    int32_t count = csr_row_length(&own->items, user);
    for (int32_t at = 0; at < count; at++)
        values[at] = blend->own ? chosen->own_share * blend->own[first + at] : 0;
    for (int which = 0; which < WEIGHTED; which++) {
        spectrum own_spectrum = blend->spectra[which];
        float share = chosen->shares[which] / chosen->units[which];
        for (int32_t at = 0; blend->parts[which] && at < count; at++) {
            item_parts parts = blend->parts[which][first + at];
            values[at] += share * terms->powers[which][items[at]] *
                          (parts.sparse + own_spectrum.flat * parts.flat + own_spectrum.curve * parts.curved);
        }
    }
    for (int32_t at = 0; at < count; at++)
        values[at] = values[at] * terms->lifts[items[at]] + chosen->prior_share * terms->prior[items[at]];
}

static user_score score_user(const pool *own, int32_t user, const float *values)
{
    const csr *wanted = &own->aside->wanted;
    int32_t count = csr_row_length(&own->items, user);
    user_score score = {0, 0};
    for (int64_t at = wanted->offsets[user]; at < wanted->offsets[user + 1]; at++) {
        int64_t hit = csr_find(&own->items, user, wanted->indices[at]) - own->items.offsets[user];
        if (hit < 0)
            continue;
        float value = values[hit];
        int32_t place = 0;
        for (int64_t other = 0; other < hit; other++)
            place += values[other] >= value;
        for (int64_t other = hit + 1; other < count; other++)
            place += values[other] > value;
        score_hit(own->aside, user, place, &score);
    }
    return score;
}

void pool_score(sparsum_context *context, const pool *own, const pool_blend *blend, user_score *scores)
{
    int64_t longest = 0;
    for (int32_t user = 0; context_ok(context) && user < own->items.rows; user++)
        longest = larger(longest, csr_row_length(&own->items, user) + 16);
    int threads = threads_for(context, own);
    float *values = memory_new(threads * longest, sizeof *values, context->error);
    PARALLEL_FOR(threads, schedule(dynamic, 32))
    for (int32_t user = 0; user < (values ? own->items.rows : 0); user++) {
        float *own_values = values + omp_get_thread_num() * longest;
        blend_user(own, blend, user, own_values);
        scores[user] = score_user(own, user, own_values);
    }
    memory_free(values);
}
