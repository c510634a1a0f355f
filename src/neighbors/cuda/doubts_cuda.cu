/* A block takes a few queries in doubt through all vectors. Each thread screens a vector against them in
 * float32, and measures the pairs that pass; then each warp offers those of one query to its list. */
#include "kernels/top_insert.cuh"

extern "C" {
#include "neighbors/nearest_steps.h"
}

enum { QUERIES = PLAIN_THREADS / WARP };

/* Multiply-adds in one launch. */
static const double LAUNCH_WORK = 2e11;

/* In any order, which changes no list. */
static __global__ void list_doubts(nearest_batch batch, int32_t *listed)
{
    if (thread_number() < batch.count && !batch.certain[thread_number()])
        listed[atomicSub(batch.doubts, 1) - 1] = (int32_t)thread_number();
}

typedef struct doubt_group {
    int32_t queries[QUERIES];
    float limits[QUERIES];   /* of the squared distance; negative for a place without a query */
    uint64_t worst[QUERIES]; /* no key below this can be listed */
    uint64_t keys[QUERIES][PLAIN_THREADS];
    uint64_t sorted[QUERIES][WARP];
} doubt_group;

/* Returns whether any pair has a key. */
static __device__ bool screen_vector(const nearest_work &work, int64_t number, doubt_group &group)
{
    const float *vector = vector_of(&work.asked, smaller(number, work.asked.count - 1));
    const float *queries[QUERIES];
    float squares[QUERIES] = {};
    for (int own = 0; own < QUERIES; own++)
        queries[own] = vector_of(&work.asked, group.queries[own]);
    for (int32_t at = 0; at < work.asked.width; at++) {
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
        bool passes = number < work.asked.count && squares[own] <= group.limits[own];
        uint64_t key = passes ? measure_pair(&work, group.queries[own], (int32_t)number) : 0;
        any |= (group.keys[own][threadIdx.x] = key >= group.worst[own] ? key : 0) != 0;
    }
    return any;
}

static __global__ void __launch_bounds__(PLAIN_THREADS)
    measure_all(const __grid_constant__ nearest_work work, nearest_batch batch, const int32_t *listed,
                int32_t count)
{
    __shared__ doubt_group group;
    int32_t k = work.asked.k;
    int own = threadIdx.x / WARP;
    int lane = threadIdx.x % WARP;
    bool has_query = thread_number() / WARP < count;
    int64_t place = listed[has_query ? thread_number() / WARP : 0];
    uint64_t *list = batch.keys + place * k;
    if (lane == 0) {
        group.queries[own] = query_at(&work.asked, batch.first + place);
        group.worst[own] = has_query ? list[k - 1] : 0;
        group.limits[own] = has_query ? screening_limit(reach_of(list[k - 1]), work.asked.width) : -1;
    }
    __syncthreads();
    for (int32_t at = lane; has_query && at < k; at += WARP)
        list[at] = 0;
    for (int64_t first = 0; first < work.asked.count; first += PLAIN_THREADS) {
        if (!__syncthreads_or(screen_vector(work, first + threadIdx.x, group)))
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
    int32_t doubts = 0;
    if (gpu_download(context, &doubts, batch->doubts, sizeof doubts) != SPARSUM_OK || doubts == 0)
        return;
    arena memory = arena_in(context, ON_GPU);
    int32_t *listed = take<int32_t>(&memory, doubts);
    launch(context, thread_each(batch->count), list_doubts, *batch, listed);
    int64_t at_once = larger((int64_t)(LAUNCH_WORK / work->asked.count / (work->asked.width + 8)),
                             4LL * QUERIES * context->gpu->card.multiprocessors);
    for (int64_t first = 0; first < doubts && can_go_on(context); first += at_once) {
        int64_t count = smaller(at_once, doubts - first);
        launch(context, thread_each(count * WARP), measure_all, *work, *batch, listed + first,
               (int32_t)count);
    }
    context_check(context);
    arena_release(&memory);
}
