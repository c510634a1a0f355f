/* A device shortlists by the float32 product  q . x - |x|^2 / 2 = (|q|^2 - distance^2) / 2, and the host
 * measures the shortlist in float64. The product's error has a bound. Where that leaves room for a nearer
 * vector outside the shortlist, the host measures all that are near enough along the widest dimension.
 *
 * It costs O(queries x vectors x width). */
#include "neighbors/nearest.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/top_list.h"
#include "dist/communicator.h"
#include "dist/placement.h"
#include "kernels/top_scores.h"
#include "neighbors/lists.h"

enum { SPARE_PLACES = 4, PANEL_SLACK = 256, LISTED_AT_ONCE = 1 << 22, THREAD_FLOATS = 1 << 16 };

typedef struct nearest_search {
    nearest_request asked;
    sparsum_context *context;
    arena host;
    top_search shortlister;
    factor_side moved; /* less their mean, and times `scale` */
    double scale;
    int32_t widest;  /* the dimension */
    uint64_t *along; /* keys of the vectors by that, falling; NULL until a query needs them */
} nearest_search;

double nearest_seconds(int64_t queries, int64_t count, int32_t width)
{
    return (double)queries * (double)count * (width + 8) * 2.5e-11;
}

static double query_bytes(const top_search *top)
{
    return 16.0 * top->count + 12.0 * (top->rank + 8);
}

static void plan_search(sparsum_context *context, const void *data)
{
    const nearest_search *job = data;
    const top_search *top = &job->shortlister;
    double vectors = 4 * ((double)top->items + PANEL_SLACK) * (top->rank + 8);
    double batch =
        context->memory_limit ? 4 : (double)smaller(job->asked.query_count, LISTED_AT_ONCE / top->count);
    plan_bytes(context, ON_HOST,
               vectors + (8.0 * job->asked.k + 12) * job->asked.query_count + 8.0 * top->items);
    plan_bytes(context, context->space,
               vectors * (context->space == ON_GPU ? 2 : 1) + batch * query_bytes(top));
}

static const float *vector_of(const nearest_request *asked, int64_t number)
{
    return asked->vectors + number * asked->width;
}

/* The product's error follows the norms, which are least around the mean. The scale keeps it from
 * overflowing. */
static void move_to_origin(nearest_search *job)
{
    const nearest_request *asked = &job->asked;
    int64_t width = asked->width;
    double *means = arena_take(&job->host, 2 * width, sizeof *means);
    job->moved = (factor_side){asked->count, arena_take(&job->host, asked->count * width, sizeof(float)),
                               arena_take(&job->host, asked->count, sizeof(float))};
    if (!context_ok(job->context))
        return;
    double *spreads = means + width;
    for (int32_t number = 0; number < asked->count; number++)
        for (int64_t at = 0; at < width; at++)
            means[at] += vector_of(asked, number)[at] * (1.0 / asked->count);
    for (int32_t number = 0; number < asked->count; number++)
        for (int64_t at = 0; at < width; at++)
            spreads[at] += fabs(vector_of(asked, number)[at] - means[at]);
    for (int32_t at = 0; at < width; at++)
        job->widest = spreads[at] > spreads[job->widest] ? at : job->widest;
    job->scale = spreads[job->widest] > 0 ? asked->count / spreads[job->widest] : 1;
    PARALLEL_FOR(context_threads(job->context, asked->count * width, THREAD_FLOATS))
    for (int32_t number = 0; number < asked->count; number++) {
        float *moved = job->moved.vectors + number * width;
        double squares = 0;
        for (int64_t at = 0; at < width; at++) {
            moved[at] = (float)((vector_of(asked, number)[at] - means[at]) * job->scale);
            squares += (double)moved[at] * moved[at];
        }
        job->moved.biases[number] =
            asked->allowed && !asked->allowed[number] ? -INFINITY : (float)(-squares / 2);
    }
}

static double squared_distance(const float *first, const float *second, int32_t width)
{
    enum { SUMS = 4 };
    double sums[SUMS] = {0};
    int32_t at = 0;
    for (; at + SUMS <= width; at += SUMS)
        for (int own = 0; own < SUMS; own++) {
            double apart = (double)first[at + own] - second[at + own];
            sums[own] += apart * apart;
        }
    for (; at < width; at++)
        sums[0] += ((double)first[at] - second[at]) * ((double)first[at] - second[at]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

static void offer_vector(const nearest_request *asked, int32_t query, int32_t other, uint64_t *list)
{
    if (other == query || (asked->allowed && !asked->allowed[other]))
        return;
    double distance = sqrt(squared_distance(vector_of(asked, query), vector_of(asked, other), asked->width));
    top_offer(list, asked->k, top_key(-nearest_float(distance), other));
}

/* A vector beyond it cannot tie with the worst of a heap, once its distance is rounded. */
static double reach_of(const uint64_t *list)
{
    return -(double)top_score(list[0]) * (1 + 2 * FLT_EPSILON) + (top_score(list[0]) < 0 ? FLT_TRUE_MIN : 0);
}

/* Fills the query's heap, and says whether that is certain. */
static bool measure_shortlist(const nearest_search *job, int32_t query, const uint64_t *shortlist,
                              uint64_t *list)
{
    const nearest_request *asked = &job->asked;
    int32_t places = job->shortlister.count;
    for (int32_t place = 0; place < places && shortlist[place]; place++)
        __builtin_prefetch(vector_of(asked, top_index(shortlist[place])));
    for (int32_t place = 0; place < places && shortlist[place]; place++)
        offer_vector(asked, query, top_index(shortlist[place]), list);
    if (places == asked->count || !shortlist[places - 1])
        return true;
    double squares = 0;
    for (const float *moved = job->moved.vectors + (int64_t)query * asked->width, *end = moved + asked->width;
         moved < end; moved++)
        squares += (double)*moved * *moved;
    double reach = reach_of(list) * job->scale;
    double farthest = sqrt(squares) + reach; /* from the origin, of a vector within reach */
    double error = (asked->width + 8) * (FLT_EPSILON * farthest * farthest + FLT_MIN);
    return top_score(shortlist[places - 1]) + error < (squares - reach * reach) / 2;
}

static int compare_falling(const void *first, const void *second)
{
    return (*(const uint64_t *)first < *(const uint64_t *)second) -
           (*(const uint64_t *)first > *(const uint64_t *)second);
}

static void sort_along_widest(nearest_search *job)
{
    job->along = arena_take(&job->host, job->asked.count, sizeof *job->along);
    if (!job->along)
        return;
    for (int32_t number = 0; number < job->asked.count; number++)
        job->along[number] = top_key(vector_of(&job->asked, number)[job->widest], number);
    qsort(job->along, (size_t)job->asked.count, sizeof *job->along, compare_falling);
}

/* Copies of the query come in their order, so the first k end the search. */
static void measure_all_in_reach(const nearest_search *job, int32_t query, uint64_t *list)
{
    const nearest_request *asked = &job->asked;
    double own = vector_of(asked, query)[job->widest];
    double reach = reach_of(list);
    int32_t first = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        first +=
            step <= asked->count - first && top_score(job->along[first + step - 1]) - own > reach ? step : 0;
    memset(list, 0, (size_t)asked->k * sizeof *list);
    for (int32_t at = first;
         at < asked->count && own - top_score(job->along[at]) <= reach && top_score(list[0]) != 0; at++)
        offer_vector(asked, query, top_index(job->along[at]), list);
}

typedef struct batch {
    factor_side queries;
    int32_t *no_offsets;
    uint64_t *shortlists;
    bool *certain;
} batch;

static int32_t query_at(const nearest_request *asked, int64_t place)
{
    return asked->queries ? asked->queries[place] : (int32_t)place;
}

static void answer(nearest_search *job, const batch *room, int64_t first, int32_t count, uint64_t *keys)
{
    const nearest_request *asked = &job->asked;
    int64_t width = asked->width;
    int64_t places = job->shortlister.count;
    for (int32_t at = 0; at < count; at++)
        memcpy(room->queries.vectors + at * width, job->moved.vectors + query_at(asked, first + at) * width,
               (size_t)width * sizeof(float));
    block none = {
        .rows = count, .columns = asked->count, .offsets = room->no_offsets, .indices = room->no_offsets};
    if (top_steps_for(job->shortlister.memory.space)
            ->select(&job->shortlister, &room->queries, &none, room->shortlists) ||
        context_check(job->context))
        return;
    int threads = context_threads(job->context, count * places * width, THREAD_FLOATS);
    int certain = 1;
    PARALLEL_FOR(threads, reduction(& : certain))
    for (int32_t at = 0; at < count; at++)
        certain &= room->certain[at] = measure_shortlist(
            job, query_at(asked, first + at), room->shortlists + at * places, keys + (first + at) * asked->k);
    if (!certain && !job->along)
        sort_along_widest(job);
    int32_t wanted = context_ok(job->context) ? count : 0;
    PARALLEL_FOR(threads, schedule(dynamic, 16))
    for (int32_t at = 0; at < wanted; at++) {
        uint64_t *list = keys + (first + at) * asked->k;
        if (!room->certain[at] && !context_cancelled(job->context))
            measure_all_in_reach(job, query_at(asked, first + at), list);
        top_sort(list, asked->k);
    }
}

/* Each rank takes a run of the queries. */
static void answer_all(nearest_search *job, uint64_t *keys)
{
    sparsum_context *context = job->context;
    const top_search *top = &job->shortlister;
    int64_t queries = job->asked.query_count;
    int64_t begin = queries * context->rank / context->ranks;
    int64_t end = queries * (context->rank + 1) / context->ranks;
    double spare =
        device_budget(context) - context->held[ON_HOST] * (context->space == ON_HOST) - context->held[ON_GPU];
    int64_t size = smaller(top_steps_for(context->space)->batch_users(top), LISTED_AT_ONCE / top->count);
    size = larger(smaller(smaller(size, end - begin), (int64_t)(spare / 2 / query_bytes(top))), 1);
    batch room = {{(int32_t)size, arena_take(&job->host, size * top->rank, sizeof(float)),
                   arena_take(&job->host, size, sizeof(float))},
                  arena_take(&job->host, size + 1, sizeof(int32_t)),
                  arena_take(&job->host, size * top->count, sizeof(uint64_t)),
                  arena_take(&job->host, size, sizeof(bool))};
    for (int64_t first = begin;
         context_goes_on(context, "searching", (double)(first - begin) / (double)larger(end - begin, 1)) &&
         first < end;
         first = smaller(first + size, end))
        answer(job, &room, first, (int32_t)smaller(size, end - first), keys);
    rank_bounds bounds;
    for (int32_t rank = 0; rank <= context->ranks; rank++)
        bounds.at[rank] = queries * rank / context->ranks * job->asked.k;
    comm_allgatherv(context, ON_HOST, keys, &bounds, sizeof *keys);
}

sparsum_status search_nearest(sparsum_context *context, const nearest_request *request, neighbor_lists *lists)
{
    nearest_search job = {.asked = *request, .context = context, .host = arena_in(context, ON_HOST)};
    int32_t k = job.asked.k = (int32_t)larger(smaller(request->k, request->count - 1), 1);
    job.shortlister =
        (top_search){.rank = request->width,
                     .items = request->count,
                     .count = (int32_t)smaller(1LL + k + k / 16 + SPARE_PLACES, request->count)};
    char what[256];
    snprintf(what, sizeof what, "searching %s vectors", phrase_count(request->count).text);
    device_choose(context, &(job_needs){what, "lower " OPT(k),
                                                           nearest_seconds(request->query_count,
                                                                           request->count, request->width),
                                                           plan_search, &job, false});
    job.shortlister.memory = arena_in(context, context->space);
    neighbor_lists_even(context, request->query_count, k, lists);
    move_to_origin(&job);
    if (context_ok(context) &&
        top_steps_for(context->space)->pack_items(&job.shortlister, &job.moved) == SPARSUM_OK)
        answer_all(&job, lists->keys);
    arena_release(&job.shortlister.memory);
    arena_release(&job.host);
    return context_status(context);
}
