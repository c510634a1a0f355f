#include "neighbors/doubts.h"

#include <stdlib.h>

static int compare_falling(const void *first, const void *second)
{
    return (*(const uint64_t *)first < *(const uint64_t *)second) -
           (*(const uint64_t *)first > *(const uint64_t *)second);
}

/* An array of the device, which may be the host's own. */
static void *on_host(arena *host, const arena *device, const void *array, int64_t count, size_t size)
{
    if (device->space == ON_HOST)
        return (void *)array;
    void *copy = arena_take(host, count, size);
    return arena_fetch(device, copy, array, (size_t)count * size) == SPARSUM_OK ? copy : NULL;
}

static void sort_along_widest(doubt_search *own, const arena *device, const nearest_work *work)
{
    nearest_request *asked = &own->asked;
    if (!asked->vectors)
        asked->vectors = on_host(&own->host, device, work->asked.vectors,
                                 (int64_t)asked->count * asked->width, sizeof(float));
    const double *spreads = on_host(&own->host, device, work->spreads, asked->width, sizeof *spreads);
    own->along = arena_take(&own->host, asked->count, sizeof *own->along);
    if (!own->along || !spreads || !asked->vectors)
        return;
    for (int32_t at = 0; at < asked->width; at++)
        own->widest = spreads[at] > spreads[own->widest] ? at : own->widest;
    for (int32_t number = 0; number < asked->count; number++)
        own->along[number] = top_key(vector_of(asked, number)[own->widest], number);
    qsort(own->along, (size_t)asked->count, sizeof *own->along, compare_falling);
}

/* Copies of the query come in their order, so the first k end the search. */
static void measure_all_in_reach(const doubt_search *job, int32_t query, uint64_t *list)
{
    const nearest_request *asked = &job->asked;
    const nearest_work work = {.asked = *asked};
    double own = vector_of(asked, query)[job->widest];
    double reach = reach_of(list[asked->k - 1]);
    int32_t first = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        first +=
            step <= asked->count - first && top_score(job->along[first + step - 1]) - own > reach ? step : 0;
    memset(list, 0, (size_t)asked->k * sizeof *list);
    for (int32_t at = first;
         at < asked->count && own - top_score(job->along[at]) <= reach && top_score(list[0]) != 0; at++)
        top_offer(list, asked->k, measure_pair(&work, query, top_index(job->along[at])));
    top_sort(list, asked->k);
}

void settle_doubts(doubt_search *own, const arena *device, const nearest_work *work,
                   const nearest_batch *batch)
{
    sparsum_context *context = device->context;
    int32_t doubts = 0;
    if (arena_fetch(device, &doubts, batch->doubts, sizeof doubts) != SPARSUM_OK || doubts == 0)
        return;
    if (!own->along)
        sort_along_widest(own, device, work);
    arena scratch = arena_in(context, ON_HOST);
    int64_t k = own->asked.k;
    const bool *certain = on_host(&scratch, device, batch->certain, batch->count, sizeof *certain);
    uint64_t *keys = on_host(&scratch, device, batch->keys, batch->count * k, sizeof *keys);
    int32_t count = context_ok(context) ? batch->count : 0;
    PARALLEL_FOR(context_threads(context, (int64_t)doubts * own->asked.count, 1 << 16), schedule(dynamic, 16))
    for (int32_t at = 0; at < count; at++)
        if (!certain[at] && !context_cancelled(context))
            measure_all_in_reach(own, query_at(&own->asked, batch->first + at), keys + at * k);
    arena_put(device, batch->keys, keys, (size_t)(count * k) * sizeof *keys);
    arena_release(&scratch);
}
