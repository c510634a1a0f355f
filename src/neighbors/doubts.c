#include "neighbors/doubts.h"

#include <stdlib.h>

#include "kernels/reach.h"

static int compare_falling(const void *first, const void *second)
{
    return (*(const uint64_t *)first < *(const uint64_t *)second) -
           (*(const uint64_t *)first > *(const uint64_t *)second);
}

static void sort_along_widest(doubt_search *own, const double *spreads)
{
    const nearest_request *asked = &own->asked;
    own->along = arena_take(&own->host, asked->count, sizeof *own->along);
    if (!own->along)
        return;
    own->widest = widest_of(spreads, asked->width);
    for (int32_t number = 0; number < asked->count; number++)
        own->along[number] = top_key(vector_of(asked, number)[own->widest], number);
    qsort(own->along, (size_t)asked->count, sizeof *own->along, compare_falling);
}

/* Some queries that lie side by side along the widest dimension. */
typedef struct doubt_group {
    int32_t queries[REACH_QUERIES];
    uint64_t *lists[REACH_QUERIES];
    float limits[REACH_QUERIES];
    float *vectors;         /* width x REACH_QUERIES */
    double highest, lowest; /* that are within reach along that dimension */
    uint32_t open;          /* the queries whose lists can still change */
} doubt_group;

static void join_group(const doubt_search *job, int32_t query, uint64_t *list, doubt_group *group)
{
    const nearest_request *asked = &job->asked;
    const float *vector = vector_of(asked, query);
    int place = __builtin_popcount(group->open);
    double reach = reach_of(list[asked->k - 1]);
    group->queries[place] = query;
    group->lists[place] = memset(list, 0, (size_t)asked->k * sizeof *list);
    group->limits[place] = screening_limit(reach, asked->width);
    for (int64_t at = 0; at < asked->width; at++)
        group->vectors[at * REACH_QUERIES + place] = vector[at];
    group->highest = fmax(group->highest, vector[job->widest] + reach);
    group->lowest = fmin(group->lowest, vector[job->widest] - reach);
    group->open |= 1U << place;
}

/* Copies of a query come in their order, so the first k end its search. */
static void measure_all_in_reach(const doubt_search *job, const reach_kernel *kernel, doubt_group *group)
{
    const nearest_request *asked = &job->asked;
    const nearest_work work = {.asked = *asked};
    int count = __builtin_popcount(group->open);
    int64_t first = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        first += step <= asked->count - first && top_score(job->along[first + step - 1]) > group->highest
                     ? step
                     : 0;
    for (; first < asked->count && top_score(job->along[first]) >= group->lowest && group->open;
         first += REACH_VECTORS) {
        const float *vectors[REACH_VECTORS];
        uint32_t masks[REACH_VECTORS];
        for (int at = 0; at < REACH_VECTORS; at++)
            vectors[at] = vector_of(asked, top_index(job->along[smaller(first + at, asked->count - 1)]));
        kernel->compare(group->vectors, group->limits, asked->width, vectors, masks);
        for (int64_t at = 0; at < smaller(REACH_VECTORS, asked->count - first); at++)
            for (uint32_t left = masks[at] & group->open; left; left &= left - 1) {
                int own = __builtin_ctz(left);
                top_offer(group->lists[own], asked->k,
                          measure_pair(&work, group->queries[own], top_index(job->along[first + at])));
                group->open &= ~((uint32_t)(top_score(group->lists[own][0]) == 0) << own);
            }
    }
    for (int own = 0; own < count; own++)
        top_sort(group->lists[own], asked->k);
}

/* Keys of the batch's places that are in doubt, by the widest dimension. */
static const uint64_t *list_doubts(arena *host, const doubt_search *job, const nearest_batch *batch,
                                   int32_t doubts)
{
    uint64_t *listed = arena_take(host, doubts, sizeof *listed);
    if (!listed)
        return NULL;
    for (int32_t at = 0, count = 0; at < batch->count; at++)
        if (!batch->certain[at])
            listed[count++] =
                top_key(vector_of(&job->asked, query_at(&job->asked, batch->first + at))[job->widest], at);
    qsort(listed, (size_t)doubts, sizeof *listed, compare_falling);
    return listed;
}

void settle_doubts(doubt_search *own, const nearest_work *work, const nearest_batch *batch)
{
    sparsum_context *context = own->host.context;
    int32_t doubts = context_ok(context) ? *batch->doubts : 0;
    if (doubts == 0)
        return;
    if (!own->along)
        sort_along_widest(own, work->spreads);
    arena scratch = arena_in(context, ON_HOST);
    int64_t k = own->asked.k;
    const uint64_t *listed = list_doubts(&scratch, own, batch, doubts);
    int threads = context_threads(context, (int64_t)doubts * own->asked.count, 1 << 18);
    int64_t floats = (int64_t)own->asked.width * REACH_QUERIES;
    float *vectors = arena_take(&scratch, threads * floats, sizeof *vectors);
    int32_t count = vectors ? doubts : 0;
    PARALLEL_FOR(threads, schedule(dynamic))
    for (int64_t first = 0; first < count; first += REACH_QUERIES) {
        doubt_group group = {
            .vectors = vectors + omp_get_thread_num() * floats, .highest = -INFINITY, .lowest = INFINITY};
        for (int64_t at = first; at < smaller(first + REACH_QUERIES, count) && !context_cancelled(context);
             at++)
            join_group(own, query_at(&own->asked, batch->first + top_index(listed[at])),
                       batch->keys + top_index(listed[at]) * k, &group);
        measure_all_in_reach(own, SIMD_PICK(context->isa, reach_kernel), &group);
    }
    arena_release(&scratch);
}
