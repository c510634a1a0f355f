/* A device shortlists by the float32 product  q . x - |x|^2 / 2 = (|q|^2 - distance^2) / 2, and the host
 * measures the shortlist in float64. The product's error has a bound. Where that leaves room for a nearer
 * vector outside the shortlist, the host measures all that are near enough along the widest dimension.
 *
 * For the cosine it shortlists by the product of unit vectors, whose error only matters in a near-tie.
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
#include "neighbors/prepared.h"

enum { SPARE_PLACES = 4, PANEL_SLACK = 256, LISTED_AT_ONCE = 1 << 22, THREAD_FLOATS = 1 << 16 };
enum { LINE_FLOATS = 16, PREFETCHED_FLOATS = 5 * LINE_FLOATS };

typedef struct nearest_search {
    nearest_request asked;
    sparsum_context *context;
    arena host;
    top_search shortlister;
    prepared_vectors prepared;
    uint64_t *keys;
    uint64_t
        *along; /* keys of the vectors by their widest dimension, falling; NULL until a query needs them */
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
               vectors + (8.0 * job->asked.k + 12) * job->asked.query_count + 16.0 * top->items);
    plan_bytes(context, context->space,
               vectors * (context->space == ON_GPU ? 2 : 1) + batch * query_bytes(top));
}

static const float *vector_of(const nearest_request *asked, int64_t number)
{
    return asked->vectors + number * asked->width;
}

/* The product of two vectors, or their squared distance. */
ALWAYS_INLINE double sum_terms(const float *first, const float *second, int32_t width, bool product)
{
    enum { SUMS = 4 };
    double sums[SUMS] = {0};
    int32_t at = 0;
    for (; at + SUMS <= width; at += SUMS)
        for (int own = 0; own < SUMS; own++) {
            double apart = (double)first[at + own] - second[at + own];
            sums[own] += product ? (double)first[at + own] * second[at + own] : apart * apart;
        }
    for (; at < width; at++) {
        double apart = (double)first[at] - second[at];
        sums[0] += product ? (double)first[at] * second[at] : apart * apart;
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* 0 for a vector that is no neighbour. */
static uint64_t key_of(const nearest_search *job, int32_t query, int32_t other)
{
    const nearest_request *asked = &job->asked;
    const float *pair[2] = {vector_of(asked, query), vector_of(asked, other)};
    if (other == query || (asked->allowed && !asked->allowed[other]))
        return 0;
    if (!asked->by_cosine)
        return top_key(-nearest_float(sqrt(sum_terms(pair[0], pair[1], asked->width, false))), other);
    const double *norms = job->prepared.norms;
    float cosine = (float)(sum_terms(pair[0], pair[1], asked->width, true) / (norms[query] * norms[other]));
    return cosine > job->prepared.noise ? top_key(cosine, other) : 0;
}

/* A shortlist is nearly in order, so each key moves little. */
static void insert_key(uint64_t *list, int32_t *length, int32_t room, uint64_t key)
{
    int32_t at = *length;
    *length += *length < room;
    for (; at > 0 && list[at - 1] < key; at--)
        if (at < room)
            list[at] = list[at - 1];
    if (at < room)
        list[at] = key;
}

/* A vector beyond it cannot tie with the worst of a list, once its distance is rounded. */
static double reach_of(uint64_t worst)
{
    return -(double)top_score(worst) * (1 + 2 * FLT_EPSILON) + (top_score(worst) < 0 ? FLT_TRUE_MIN : 0);
}

/* Fills the query's list, and says whether that is certain. */
static bool measure_shortlist(const nearest_search *job, int32_t query, const uint64_t *shortlist,
                              uint64_t *list)
{
    const nearest_request *asked = &job->asked;
    int32_t places = job->shortlister.count;
    for (int32_t place = 0; place < places && shortlist[place]; place++)
        for (int32_t at = 0; at < smaller(asked->width + LINE_FLOATS - 1, PREFETCHED_FLOATS);
             at += LINE_FLOATS)
            __builtin_prefetch(vector_of(asked, top_index(shortlist[place])) + smaller(at, asked->width - 1));
    for (int32_t place = 0, length = 0; place < places && shortlist[place]; place++)
        insert_key(list, &length, asked->k, key_of(job, query, top_index(shortlist[place])));
    if (asked->by_cosine || places == asked->count || !shortlist[places - 1])
        return true;
    double squares = 0;
    for (const float *moved = job->prepared.side.vectors + (int64_t)query * asked->width,
                     *end = moved + asked->width;
         moved < end; moved++)
        squares += (double)*moved * *moved;
    double reach = reach_of(list[asked->k - 1]) * job->prepared.scale;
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
        job->along[number] = top_key(vector_of(&job->asked, number)[job->prepared.widest], number);
    qsort(job->along, (size_t)job->asked.count, sizeof *job->along, compare_falling);
}

/* Copies of the query come in their order, so the first k end the search. */
static void measure_all_in_reach(const nearest_search *job, int32_t query, uint64_t *list)
{
    const nearest_request *asked = &job->asked;
    double own = vector_of(asked, query)[job->prepared.widest];
    double reach = reach_of(list[asked->k - 1]);
    int32_t first = 0;
    for (int32_t step = 1 << 30; step > 0; step /= 2)
        first +=
            step <= asked->count - first && top_score(job->along[first + step - 1]) - own > reach ? step : 0;
    memset(list, 0, (size_t)asked->k * sizeof *list);
    for (int32_t at = first;
         at < asked->count && own - top_score(job->along[at]) <= reach && top_score(list[0]) != 0; at++)
        top_offer(list, asked->k, key_of(job, query, top_index(job->along[at])));
    top_sort(list, asked->k);
}

typedef struct batch {
    const nearest_search *job;
    int64_t first;
    int32_t count;
    int threads;
    uint64_t *shortlists;
    bool *certain;
    background measuring;
} batch;

static int32_t query_at(const nearest_request *asked, int64_t place)
{
    return asked->queries ? asked->queries[place] : (int32_t)place;
}

/* `room` has the biases of 0, and takes the vectors of chosen queries. */
static void shortlist(const nearest_search *job, factor_side room, const int32_t *no_offsets, batch *own)
{
    const nearest_request *asked = &job->asked;
    const float *all = job->prepared.side.vectors;
    int64_t width = asked->width;
    for (int32_t at = 0; asked->queries && at < own->count; at++)
        memcpy(room.vectors + at * width, all + query_at(asked, own->first + at) * width,
               (size_t)width * sizeof(float));
    if (!asked->queries)
        room.vectors = job->prepared.side.vectors + own->first * width;
    block none = {.rows = own->count, .columns = asked->count, .offsets = no_offsets, .indices = no_offsets};
    top_steps_for(job->shortlister.memory.space)->select(&job->shortlister, &room, &none, own->shortlists);
    own->threads = context_threads(job->context, own->count * width * job->shortlister.count, THREAD_FLOATS);
}

static void measure_batch(void *data)
{
    const batch *own = data;
    const nearest_search *job = own->job;
    PARALLEL_FOR(own->threads, schedule(dynamic, 256))
    for (int64_t at = 0; at < own->count; at++)
        own->certain[at] = measure_shortlist(job, query_at(&job->asked, own->first + at),
                                             own->shortlists + at * job->shortlister.count,
                                             job->keys + (own->first + at) * job->asked.k);
}

static void finish_batch(nearest_search *job, batch *own)
{
    background_wait(&own->measuring);
    bool doubts = context_ok(job->context) && memchr(own->certain, false, (size_t)own->count);
    if (doubts && !job->along)
        sort_along_widest(job);
    int32_t count = doubts && job->along ? own->count : 0;
    PARALLEL_FOR(count ? own->threads : 1, schedule(dynamic, 16))
    for (int32_t at = 0; at < count; at++)
        if (!own->certain[at] && !context_cancelled(job->context))
            measure_all_in_reach(job, query_at(&job->asked, own->first + at),
                                 job->keys + (own->first + at) * job->asked.k);
    own->count = 0;
}

/* Each rank takes a run of the queries. The host measures a batch while a GPU shortlists the next. */
static void answer_all(nearest_search *job)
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
    factor_side room = {(int32_t)size,
                        arena_take(&job->host, job->asked.queries ? size * top->rank : 0, sizeof(float)),
                        arena_take(&job->host, size, sizeof(float))};
    const int32_t *no_offsets = arena_take(&job->host, size + 1, sizeof(int32_t));
    int turns = context->space == ON_GPU && size < end - begin ? 2 : 1;
    batch batches[2] = {{.job = job}, {.job = job}};
    for (int turn = 0; turn < turns; turn++) {
        batches[turn].shortlists = arena_take(&job->host, size * top->count, sizeof(uint64_t));
        batches[turn].certain = arena_take(&job->host, size, sizeof(bool));
    }
    int turn = 0;
    for (int64_t first = begin;
         context_goes_on(context, "searching", (double)(first - begin) / (double)larger(end - begin, 1)) &&
         first < end;
         first = smaller(first + size, end), turn = (turn + 1) % turns) {
        batch *own = &batches[turn];
        own->first = first;
        own->count = (int32_t)smaller(size, end - first);
        shortlist(job, room, no_offsets, own);
        if (turns > 1)
            finish_batch(job, &batches[!turn]);
        if (context_check(context) == SPARSUM_OK)
            background_start(&own->measuring, turns > 1 && first + size < end, measure_batch, own);
        if (!own->measuring.running)
            finish_batch(job, own);
    }
    background_wait(&batches[0].measuring);
    background_wait(&batches[1].measuring);
    rank_bounds bounds;
    for (int32_t rank = 0; rank <= context->ranks; rank++)
        bounds.at[rank] = queries * rank / context->ranks * job->asked.k;
    comm_allgatherv(context, ON_HOST, job->keys, &bounds, sizeof *job->keys);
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
    job.keys = lists->keys;
    job.prepared = prepare_vectors(&job.host, &job.asked);
    if (context_ok(context) &&
        top_steps_for(context->space)->pack_items(&job.shortlister, &job.prepared.side) == SPARSUM_OK)
        answer_all(&job);
    arena_release(&job.shortlister.memory);
    arena_release(&job.host);
    return context_status(context);
}
