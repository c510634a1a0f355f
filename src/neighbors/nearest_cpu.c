#include "neighbors/nearest_steps.h"

enum { THREAD_FLOATS = 1 << 16, LINE_FLOATS = 16, PREFETCHED_FLOATS = 5 * LINE_FLOATS };

static int threads_for(const sparsum_context *context, const nearest_request *asked)
{
    return context_threads(context, (int64_t)asked->count * asked->width, THREAD_FLOATS);
}

static vector_extent survey(sparsum_context *context, const nearest_work *work)
{
    int threads = threads_for(context, &work->asked);
    PARALLEL_FOR(threads)
    for (int32_t at = 0; at < work->asked.width; at++)
        measure_dimension(work, at);
    double farthest = 0;
    int32_t negative = 0;
    PARALLEL_FOR(threads, reduction(max : farthest) reduction(| : negative))
    for (int32_t number = 0; number < work->asked.count; number++) {
        vector_extent own = extent_of(work, number);
        farthest = fmax(farthest, own.farthest);
        negative |= own.negative;
    }
    return (vector_extent){farthest, negative};
}

static void prepare(top_search *shortlister, const nearest_work *work)
{
    PARALLEL_FOR(threads_for(shortlister->memory.context, &work->asked))
    for (int32_t number = 0; number < work->asked.count; number++)
        prepare_vector(work, number);
    top_steps_cpu.pack_items(shortlister, &work->prepared);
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

/* Fills the query's list, and says whether that is certain. */
static bool measure_shortlist(const nearest_work *work, int32_t query, const uint64_t *shortlist,
                              int32_t places, uint64_t *list)
{
    const nearest_request *asked = &work->asked;
    for (int32_t place = 0; place < places && shortlist[place]; place++)
        for (int32_t at = 0; at < smaller(asked->width + LINE_FLOATS - 1, PREFETCHED_FLOATS);
             at += LINE_FLOATS)
            __builtin_prefetch(vector_of(asked, top_index(shortlist[place])) + smaller(at, asked->width - 1));
    for (int32_t place = 0, length = 0; place < places && shortlist[place]; place++)
        insert_key(list, &length, asked->k, measure_pair(work, query, top_index(shortlist[place])));
    return is_certain(work, query, places, shortlist[places - 1], list[asked->k - 1]);
}

static void answer(const top_search *shortlister, const nearest_work *work, const nearest_batch *batch)
{
    sparsum_context *context = shortlister->memory.context;
    const nearest_request *asked = &work->asked;
    int64_t count = batch->count;
    int64_t width = asked->width;
    int32_t places = shortlister->count;
    arena memory = arena_in(context, ON_HOST);
    factor_side queries = {batch->count, arena_take(&memory, count * width, sizeof(float)),
                           arena_take(&memory, count, sizeof(float))};
    const int32_t *zeros = arena_take(&memory, count + 1, sizeof *zeros);
    uint64_t *shortlists = arena_take(&memory, count * places, sizeof *shortlists);
    for (int64_t at = 0; shortlists && at < count; at++)
        memcpy(queries.vectors + at * width,
               work->prepared.vectors + query_at(asked, batch->first + at) * width,
               (size_t)width * sizeof(float));
    block none = {.rows = batch->count, .columns = asked->count, .offsets = zeros, .indices = zeros};
    if (shortlists)
        top_steps_cpu.select(shortlister, &queries, &none, shortlists);
    count = shortlists && context_check(context) == SPARSUM_OK ? count : 0;
    int32_t doubts = 0;
    PARALLEL_FOR(context_threads(context, count * places * width, THREAD_FLOATS), reduction(+ : doubts))
    for (int64_t at = 0; at < count; at++) {
        batch->certain[at] = measure_shortlist(work, query_at(asked, batch->first + at),
                                               shortlists + at * places, places, batch->keys + at * asked->k);
        doubts += !batch->certain[at];
    }
    *batch->doubts = doubts;
    arena_release(&memory);
}

const nearest_steps nearest_steps_cpu = {survey, prepare, answer};
