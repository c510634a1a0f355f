/* A thread predicts a pair. A warp ranks a user, with a sum for each item in global memory: it takes the
 * user's lists one after another, and a list's items side by side. Scattered access to those sums bounds it.
 */
#include "kernels/top_insert.cuh"

extern "C" {
#include "knn/knn_gpu.h"
}

enum { WARPS = 4, RESIDENT_BLOCKS = 6, IN_FLIGHT = 4, SCRATCH_SHARE = 32 /* of the card */ };

template <typename Element> static Element *mirror_if_any(arena *memory, Element *array, int64_t count)
{
    return array ? (Element *)mirror(memory, array, count) : nullptr;
}

static const knn_model *mirror_model(arena *memory, knn_model arrays)
{
    for (factor_side &side : arrays.baseline.sides)
        side.biases = mirror_if_any(memory, side.biases,
                                    csr_size(&arrays.ratings, (sparsum_axis)(&side - arrays.baseline.sides)));
    arrays.column_degrees = mirror_if_any(memory, arrays.column_degrees, arrays.ratings.columns);
    arrays.ratings = csr_mirror(memory, &arrays.ratings);
    return mirror(memory, &arrays, 1);
}

void knn_gpu_open(knn_gpu *gpu, const knn_model *arrays, const csr *lists)
{
    gpu->how.users = gpu->how.arrays = mirror_model(&gpu->memory, *arrays);
    csr on_gpu = csr_mirror(&gpu->memory, lists);
    gpu->how.lists = mirror(&gpu->memory, &on_gpu, 1);
}

void knn_gpu_open_ranking(knn_gpu *gpu, const knn_ranking *how, int32_t users)
{
    arena *memory = &gpu->memory;
    const gpu_card *card = &memory->context->gpu->card;
    int64_t items = gpu->items = how->arrays->ratings.columns;
    gpu->how = *how;
    knn_gpu_open(gpu, how->arrays, how->lists);
    if (how->users != how->arrays)
        gpu->how.users = mirror_model(memory, *how->users);
    gpu->how.allowed = mirror_if_any(memory, how->allowed, items);
    gpu->how.popularity = mirror_if_any(memory, how->popularity, items);
    gpu->how.unvoiced = mirror_if_any(memory, how->unvoiced, items);
    int64_t fitting = (int64_t)card->total_bytes / SCRATCH_SHARE / (20 * items + 1);
    int64_t warps =
        smaller(smaller(users, fitting), (int64_t)card->multiprocessors * RESIDENT_BLOCKS * WARPS);
    gpu->warps = (int32_t)divide_up(larger(warps, 1), WARPS) * WARPS;
    gpu->scratch = {(knn_sums *)arena_take_zeros(memory, gpu->warps * items, sizeof(knn_sums)),
                    take<int32_t>(memory, gpu->warps * items)};
}

static __global__ void predict_pairs(knn_ranking how, pair_batch pairs, int32_t *sources)
{
    int32_t at = (int32_t)thread_number();
    if (at < pairs.count)
        knn_predict_pair(
            how.arrays, how.lists, &pairs, at,
            sources[at] == SOURCE_MODEL ? pairs.numbers[how.arrays->of == SPARSUM_ROWS ? 0 : 1][at] : -1,
            sources);
}

void knn_gpu_predict(const knn_gpu *gpu, const pair_batch *pairs, int32_t *sources)
{
    sparsum_context *context = gpu->memory.context;
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    int64_t count = pairs->count;
    pair_batch own = {pairs->count, {}, take<float>(&memory, count)};
    for (int axis = 0; axis < 2; axis++)
        own.numbers[axis] = (int32_t *)mirror(&memory, pairs->numbers[axis], count);
    int32_t *own_sources = take<int32_t>(&memory, count);
    gpu_upload(context, own_sources, sources, count * sizeof *sources);
    launch(context, thread_each(count), predict_pairs, gpu->how, own, own_sources);
    gpu_download(context, sources, own_sources, count * sizeof *sources);
    gpu_download(context, pairs->predictions, own.predictions, count * sizeof(float));
    arena_release(&memory);
}

/* One of the user's items with the items that it speaks for; or a neighbour with its items. */
typedef struct voice {
    int64_t begin;
    int32_t length, between;
    double factor; /* the item's residual; or the neighbour's weight */
} voice;

template <bool OF_USERS, bool BY_RATING>
static __device__ void add_voices(const knn_ranking &how, const csr &inner, voice own, knn_scratch scratch,
                                  int32_t *touched)
{
    int lane = threadIdx.x % WARP;
    for (int32_t first = 0; first < own.length; first += IN_FLIGHT * WARP) {
        int32_t items[IN_FLIGHT];
        float weights[IN_FLIGHT];
        knn_sums sums[IN_FLIGHT];
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++) {
            int32_t at = first + step * WARP + lane;
            items[step] = at < own.length ? __ldg(inner.indices + own.begin + at) : -1;
            weights[step] =
                !OF_USERS && at < own.length ? __ldg(inner.values + own.begin + at) : (float)own.factor;
        }
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++)
            sums[step] = items[step] >= 0 ? scratch.sums[items[step]] : knn_sums{1, 0};
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++) {
            unsigned fresh = __ballot_sync(ALL_LANES, sums[step].similarities == 0);
            if (fresh >> lane & 1)
                scratch.touched[*touched + __popc(fresh & ((1U << lane) - 1))] = items[step];
            *touched += __popc(fresh);
            if (items[step] < 0)
                continue;
            sums[step].similarities += weights[step];
            if (BY_RATING)
                sums[step].residuals +=
                    TIMES(weights[step], OF_USERS ? knn_residual(how.arrays, own.between,
                                                                 own.begin + first + step * WARP + lane)
                                                  : own.factor);
            scratch.sums[items[step]] = sums[step];
        }
    }
    __syncwarp();
}

/* Returns how many items were touched. */
template <bool OF_USERS, bool BY_RATING>
static __device__ int32_t sum_items(const knn_ranking &how, int32_t user, knn_scratch scratch)
{
    const csr outer = OF_USERS ? *how.lists : how.users->ratings;
    const csr inner = OF_USERS ? how.arrays->ratings : *how.lists;
    int32_t touched = 0;
    for (int64_t first = outer.offsets[user], end = outer.offsets[user + 1]; first < end; first += WARP) {
        int64_t step = smaller(first + threadIdx.x % WARP, end - 1);
        int32_t between = outer.indices[step];
        voice own = {inner.offsets[between], csr_row_length(&inner, between), between,
                     OF_USERS    ? outer.values[step]
                     : BY_RATING ? knn_residual(how.users, user, step)
                                 : 0};
        for (int from = 0; from < smaller(WARP, end - first); from++)
            add_voices<OF_USERS, BY_RATING>(
                how, inner,
                {__shfl_sync(ALL_LANES, own.begin, from), __shfl_sync(ALL_LANES, own.length, from),
                 __shfl_sync(ALL_LANES, own.between, from), __shfl_sync(ALL_LANES, own.factor, from)},
                scratch, &touched);
    }
    return touched;
}

static __device__ void offer(uint64_t *list, int32_t count, uint64_t key)
{
    __shared__ uint64_t sorted[WARPS][WARP];
    insert_keys(list, count, key > list[count - 1] ? key : 0, sorted[threadIdx.x / WARP]);
}

static __device__ void offer_unvoiced(const knn_ranking &how, int32_t user, const knn_sums *sums,
                                      uint64_t *list)
{
    int lane = threadIdx.x % WARP;
    for (int64_t first = 0, offered = 0; first < how.unvoiced_count && offered < how.count; first += WARP) {
        int32_t item = first + lane < how.unvoiced_count ? top_index(how.unvoiced[first + lane]) : -1;
        bool open = item >= 0 && sums[item].similarities <= 0 &&
                    (how.keep_seen || csr_find(&how.users->ratings, user, item) < 0);
        unsigned lanes = __ballot_sync(ALL_LANES, open);
        open &= offered + __popc(lanes & ((1U << lane) - 1)) < how.count;
        offer(list, how.count, open ? knn_key(&how, user, item, sums[item], 1) : 0);
        offered += __popc(lanes);
    }
}

static __device__ void select_items(const knn_ranking &how, int32_t user, knn_scratch scratch,
                                    int32_t touched, uint64_t *list)
{
    int lane = threadIdx.x % WARP;
    double loudest = 0;
    if (how.order == KNN_BLENDED) {
#pragma unroll 4
        for (int32_t at = lane; at < touched; at += WARP)
            loudest = fmax(loudest, scratch.sums[scratch.touched[at]].similarities);
        for (int distance = WARP / 2; distance > 0; distance /= 2)
            loudest = fmax(loudest, __shfl_xor_sync(ALL_LANES, loudest, distance));
    }
    __syncwarp();
    const csr *seen = &how.users->ratings;
    for (int64_t at = seen->offsets[user] + lane; !how.keep_seen && at < seen->offsets[user + 1]; at += WARP)
        scratch.sums[seen->indices[at]] = {0, 0};
    __syncwarp();
    if (knn_takes_unvoiced(&how, user))
        offer_unvoiced(how, user, scratch.sums, list);
    for (int64_t first = 0; first < touched; first += WARP) {
        uint64_t key = 0;
        if (first + lane < touched) {
            int32_t item = scratch.touched[first + lane];
            knn_sums sums = scratch.sums[item];
            scratch.sums[item] = {0, 0};
            if (sums.similarities > 0 && (!how.allowed || how.allowed[item]))
                key = knn_key(&how, user, item, sums, loudest);
        }
        offer(list, how.count, key);
    }
    __syncwarp();
}

static __global__ void __launch_bounds__(WARPS *WARP, RESIDENT_BLOCKS)
    rank_users(const knn_gpu gpu, const int32_t *rows, int32_t users, int32_t *taken, uint64_t *lists)
{
    const knn_ranking &how = gpu.how;
    int64_t shift = thread_number() / WARP * gpu.items;
    knn_scratch scratch = {gpu.scratch.sums + shift, gpu.scratch.touched + shift};
    bool of_users = how.arrays->of == SPARSUM_ROWS;
    bool by_rating = knn_order_predicts(how.order);
    for (;;) {
        int32_t at = __shfl_sync(ALL_LANES, threadIdx.x % WARP == 0 ? atomicAdd(taken, 1) : 0, 0);
        if (at >= users)
            return;
        int32_t user = rows[at];
        if (user < 0)
            continue;
        int32_t touched = of_users    ? by_rating ? sum_items<true, true>(how, user, scratch)
                                                  : sum_items<true, false>(how, user, scratch)
                             : by_rating ? sum_items<false, true>(how, user, scratch)
                                      : sum_items<false, false>(how, user, scratch);
        select_items(how, user, scratch, touched, lists + (int64_t)at * how.count);
    }
}

void knn_gpu_rank(const knn_gpu *gpu, const int32_t *rows, int32_t users, uint64_t *lists)
{
    sparsum_context *context = gpu->memory.context;
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    int64_t keys = (int64_t)users * gpu->how.count;
    uint64_t *own = (uint64_t *)arena_take_zeros(&memory, keys + 1, sizeof *own);
    const int32_t *own_rows = mirror(&memory, rows, users);
    if (context_ok(context))
        launch(context, {gpu->warps / WARPS, WARPS * WARP, 0}, rank_users, *gpu, own_rows, users,
               (int32_t *)(own + keys), own);
    gpu_download(context, lists, own, keys * sizeof *own);
    arena_release(&memory);
}
