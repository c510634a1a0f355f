#include "kernels/screen.h"

#include <math.h>

#include "base/memory.h"
#include "base/portable.h"
#include "base/top_list.h"

enum {
    THREAD_FLOATS = 1 << 18,
    MOST_USERS = 4,
    FEWEST_ITEMS = 1024,
    ITEMS_A_PLACE = 64,
    ALIGNED_FLOATS = 16
};

static coded_vectors *encode_all(const sparsum_context *context, const float *vectors, int32_t count,
                                 int32_t rank)
{
    _Static_assert(sizeof(coded_vectors) <= ALIGNED_FLOATS * sizeof(float), "the arrays follow it");
    int64_t room = divide_up(count, ALIGNED_FLOATS) * ALIGNED_FLOATS;
    int64_t stride = divide_up(rank, CODE_LANES) * CODE_LANES;
    coded_vectors *made = memory_new(ALIGNED_FLOATS + room * (3 + stride / 4), sizeof(float), context->error);
    if (!made)
        return NULL;
    float *first = (float *)made + ALIGNED_FLOATS;
    *made = (coded_vectors){
        count, rank, (int32_t)stride, first, first + room, first + 2 * room, (int8_t *)(first + 3 * room)};
    PARALLEL_FOR(context_threads(context, count * stride, THREAD_FLOATS))
    for (int32_t item = 0; item < count; item++)
        SIMD_PICK(context->isa, screen_kernel)->encode(vectors + (int64_t)item * rank, item, made);
    return made;
}

const coded_vectors *coded_items(const sparsum_context *context, const sparsum_model *model,
                                 const float *vectors, int32_t rank)
{
    const coded_vectors *kept = model_derived(model, CODED_VECTORS);
    return kept ? kept
                : model_keep_derived(model, CODED_VECTORS,
                                     encode_all(context, vectors, model->summary.columns, rank));
}

bool screening_pays(const sparsum_context *context, int64_t users, int32_t items, int32_t count)
{
    return users <= MOST_USERS && items >= larger(FEWEST_ITEMS, (int64_t)count * ITEMS_A_PLACE) &&
           context->request != REQUEST_CUDA && !context->memory_limit;
}

static void encode_query(const screening *job, coded_query *to)
{
    int32_t rank = job->items->rank;
    double most = FLT_MIN;
    for (int32_t at = 0; at < rank; at++)
        most = fabsf(job->query[at]) > most ? fabsf(job->query[at]) : most;
    to->step = (float)(most / MOST_QUERY_CODE);
    double squares[2] = {0, 0};
    for (int32_t at = 0; at < job->items->stride; at++) {
        double value = at < rank && isfinite(most) ? job->query[at] : 0;
        to->codes[at] = (int16_t)(isnan(value) ? 0 : value / most * MOST_QUERY_CODE);
        double left = value - (double)to->step * to->codes[at];
        squares[0] += value * value;
        squares[1] += left * left;
    }
    to->norm = isfinite(most) ? nearest_float(sqrt(squares[0])) : INFINITY;
    to->remainder = nearest_float(sqrt(squares[1]));
    to->rounding = (float)(rank + 16) * FLT_EPSILON;
    to->slack = nearest_float(to->rounding * job->offset + (rank + 16) * (double)FLT_MIN);
}

int32_t *screen_items(arena *host, const screening *job, int32_t *found)
{
    coded_query query;
    score_bounds bounds = {.floors = arena_take(host, job->count, sizeof(uint64_t))};
    encode_query(job, &query);
    if (bounds.floors)
        SIMD_PICK(host->context->isa, screen_kernel)->screen(job, &query, &bounds, host->context->error);
    int32_t *items = arena_take(host, bounds.count, sizeof *items);
    *found = 0;
    for (int32_t at = 0; items && at < bounds.count; at++) {
        items[*found] = top_index(bounds.ceilings[at]);
        *found += top_score(bounds.ceilings[at]) >= top_score(bounds.floors[0]);
    }
    memory_free(bounds.ceilings);
    return items;
}
