/* A block takes a few queries in doubt through the vectors that are near enough along the widest dimension.
 * Each thread screens a vector against them in float32, and measures the pairs that pass; then each warp
 * offers those of one query to its list. */
#include "kernels/top_insert.cuh"

extern "C" {
#include "neighbors/nearest_steps.h"
#include "runtime/primitives.h"
}

enum { QUERIES = PLAIN_THREADS / WARP };

/* Multiply-adds in one launch. */
static const double LAUNCH_WORK = 2e11;

/* Vectors, or places of a batch, by that dimension: the highest first, and equal ones in their order. */
typedef struct lineup {
    const int32_t *numbers;
    int32_t count, widest;
} lineup;

/* With a batch, its queries that are certain come last. */
static __global__ void list_along(nearest_request asked, nearest_batch batch, lineup line, uint32_t *keys,
                                  int32_t *numbers)
{
    int64_t at = thread_number();
    if (at >= line.count)
        return;
    float value = vector_of(&asked, batch.certain ? query_at(&asked, batch.first + at) : at)[line.widest];
    keys[at] = batch.certain && batch.certain[at] ? UINT32_MAX : (uint32_t)(~top_key(value, 0) >> 32);
    numbers[at] = (int32_t)at;
}

static lineup line_up(arena *memory, const nearest_request *asked, nearest_batch batch, int32_t widest)
{
    int32_t count = batch.certain ? batch.count : asked->count;
    int32_t *sorted = take<int32_t>(memory, count);
    arena scratch = arena_in(memory->context, ON_GPU);
    int32_t *keys = take<int32_t>(&scratch, 3LL * count);
    lineup line = {sorted, count, widest};
    if (keys) {
        sort_pairs pairs = {count, 1LL << 32, keys, keys + count, keys + 2LL * count, sorted};
        launch(memory->context, thread_each(count), list_along, *asked, batch, line, (uint32_t *)keys,
               keys + count);
        gpu_sort(memory->context, &pairs);
    }
    arena_release(&scratch);
    return line;
}

/* How many vectors lie above the value. */
static __device__ int32_t count_above(const nearest_request &asked, const lineup &all, double value,
                                      bool or_equal)
{
    int32_t above = 0;
    for (int32_t step = 1 << (31 - __clz(all.count)); step > 0; step /= 2) {
        float own =
            step <= all.count - above ? vector_of(&asked, all.numbers[above + step - 1])[all.widest] : NAN;
        above += own > value || (or_equal && own == value) ? step : 0;
    }
    return above;
}

typedef struct doubt_group {
    int32_t queries[QUERIES];
    int32_t begins[QUERIES], ends[QUERIES]; /* of the vectors within reach, in their line */
    float limits[QUERIES];   /* of the squared distance; negative for a place without a query */
    uint64_t worst[QUERIES]; /* no key below this can be listed */
    uint64_t keys[QUERIES][PLAIN_THREADS];
    uint64_t sorted[QUERIES][WARP];
} doubt_group;

/* Returns whether any pair has a key. A number of -1 has none. */
static __device__ bool screen_vector(const nearest_work &work, int32_t number, doubt_group &group)
{
    const float *vector = vector_of(&work.asked, max(number, 0));
    const float *queries[QUERIES];
    float squares[QUERIES] = {};
    for (int own = 0; own < QUERIES; own++)
        queries[own] = vector_of(&work.asked, group.queries[own]);
    bool in_quads = work.asked.width % 4 == 0 && (uintptr_t)work.asked.vectors % sizeof(float4) == 0;
    for (int32_t at = 0; in_quads && at < work.asked.width / 4; at++) {
        float4 values = __ldg((const float4 *)vector + at);
#pragma unroll
        for (int own = 0; own < QUERIES; own++) {
            float4 query = __ldg((const float4 *)queries[own] + at);
            const float gaps[] = {values.x - query.x, values.y - query.y, values.z - query.z,
                                  values.w - query.w};
            for (float apart : gaps)
                squares[own] += apart * apart;
        }
    }
    for (int32_t at = 0; !in_quads && at < work.asked.width; at++) {
        float value = __ldg(vector + at);
#pragma unroll
        for (int own = 0; own < QUERIES; own++) {
            float apart = value - __ldg(queries[own] + at);
            squares[own] += apart * apart;
        }
    }
    bool any = false;
#pragma unroll
    for (int own = 0; own < QUERIES; own++) {
        bool passes = number >= 0 && squares[own] <= group.limits[own];
        uint64_t key = passes ? measure_pair(&work, group.queries[own], number) : 0;
        any |= (group.keys[own][threadIdx.x] = key >= group.worst[own] ? key : 0) != 0;
    }
    return any;
}

static __global__ void __launch_bounds__(PLAIN_THREADS)
    measure_all(const __grid_constant__ nearest_work work, nearest_batch batch, lineup all,
                const int32_t *listed, int32_t count)
{
    __shared__ doubt_group group;
    int32_t k = work.asked.k;
    int own = threadIdx.x / WARP;
    int lane = threadIdx.x % WARP;
    bool has_query = thread_number() / WARP < count;
    int64_t place = listed[has_query ? thread_number() / WARP : 0];
    uint64_t *list = batch.keys + place * k;
    if (lane == 0) {
        int32_t query = group.queries[own] = query_at(&work.asked, batch.first + place);
        double reach = has_query ? reach_of(list[k - 1]) : 0;
        float middle = vector_of(&work.asked, query)[all.widest];
        group.worst[own] = has_query ? list[k - 1] : 0;
        group.limits[own] = has_query ? screening_limit(reach, work.asked.width) : -1;
        group.begins[own] = has_query ? count_above(work.asked, all, middle + reach, false) : all.count;
        group.ends[own] = has_query ? count_above(work.asked, all, middle - reach, true) : 0;
    }
    __syncthreads();
    for (int32_t at = lane; has_query && at < k; at += WARP)
        list[at] = 0;
    int64_t first = all.count;
    int64_t end = 0;
    for (int other = 0; other < QUERIES; other++) {
        first = smaller(first, group.begins[other]);
        end = larger(end, group.ends[other]);
    }
    for (; first < end; first += PLAIN_THREADS) {
        int32_t number = first + threadIdx.x < end ? all.numbers[first + threadIdx.x] : -1;
        if (!__syncthreads_or(screen_vector(work, number, group)))
            continue;
        for (int at = lane; has_query && at < PLAIN_THREADS; at += WARP)
            insert_keys(list, k, group.keys[own][at] > list[k - 1] ? group.keys[own][at] : 0,
                        group.sorted[own]);
        /* Later vectors lose a tie, so a list of the query's copies is complete. */
        if (has_query && lane == 0 && top_score(list[k - 1]) == 0)
            group.limits[own] = -1;
        __syncthreads();
        bool open = false;
        for (float limit : group.limits)
            open |= limit >= 0;
        if (!open)
            return;
    }
}

void settle_doubts_cuda(sparsum_context *context, const nearest_work *work, const nearest_batch *batch)
{
    int32_t doubts = download_one(context, batch->doubts);
    if (!context_ok(context) || doubts == 0)
        return;
    arena memory = arena_in(context, ON_GPU);
    arena host = arena_in(context, ON_HOST);
    const double *spreads =
        (const double *)arena_on_host(&host, &memory, work->spreads, work->asked.width, sizeof(double));
    int32_t widest = spreads ? widest_of(spreads, work->asked.width) : 0;
    arena_release(&host);
    lineup all = line_up(&memory, &work->asked, {}, widest);
    const int32_t *listed = line_up(&memory, &work->asked, *batch, widest).numbers;
    int64_t at_once = larger((int64_t)(LAUNCH_WORK / work->asked.count / (work->asked.width + 8)),
                             4LL * QUERIES * context->gpu->card.multiprocessors);
    for (int64_t first = 0; first < doubts && can_go_on(context); first += at_once) {
        int64_t count = smaller(at_once, doubts - first);
        launch(context, thread_each(count * WARP), measure_all, *work, *batch, all, listed + first,
               (int32_t)count);
    }
    context_check(context);
    arena_release(&memory);
}
