/* A thread predicts a pair. A block ranks a user, with a sum for each item: it takes the user's lists one
 * after another, and a list's items side by side. A barrier parts the lists, and within one each item comes
 * once, so the sums have a fixed order. The first items' sums are in shared memory; the others' are added to
 * by atomics, which only spare the wait for a read. Few blocks run at once, so that those stay in the cache.
 */
#include "kernels/top_insert.cuh"

extern "C" {
#include "knn/knn_gpu.h"
}

enum {
    WARPS = 16,
    THREADS = WARPS * WARP,
    RESIDENT_BLOCKS = 2,
    IN_FLIGHT = 4,
    MARKED_ITEMS = 1 << 16,
    LEAST_NEAR_SHARE = 8, /* of the items, for shared memory to be worth a block */
    SCRATCH_SHARE = 32    /* of the card */
};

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

void knn_gpu_open(knn_gpu *gpu, const knn_model *arrays)
{
    gpu->how.users = gpu->how.arrays = mirror_model(&gpu->memory, *arrays);
    gpu->vectors = csr_size(&arrays->ratings, arrays->of);
}

void knn_gpu_keep_lists(knn_gpu *gpu, const csr *lists, bool reversed)
{
    gpu->lists = reversed ? csr_transpose_cuda(&gpu->memory, lists) : csr_mirror(&gpu->memory, lists);
}

void knn_gpu_open_ranking(knn_gpu *gpu, const knn_ranking *how, int32_t users)
{
    arena *memory = &gpu->memory;
    const gpu_card *card = &memory->context->gpu->card;
    int64_t items = gpu->items = how->arrays->ratings.columns;
    gpu->how = *how;
    knn_gpu_open(gpu, how->arrays);
    if (how->users != how->arrays)
        gpu->how.users = mirror_model(memory, *how->users);
    gpu->how.allowed = mirror_if_any(memory, how->allowed, items);
    gpu->how.popularity = mirror_if_any(memory, how->popularity, items);
    gpu->how.unvoiced = mirror_if_any(memory, how->unvoiced, how->unvoiced_count);
    int64_t fitting = (int64_t)card->total_bytes / SCRATCH_SHARE / (20 * items + 8LL * WARPS * how->count);
    gpu->blocks =
        (int32_t)larger(smaller(smaller(users, fitting), card->multiprocessors * RESIDENT_BLOCKS), 1);
    gpu->scratch = {take_zeros<knn_sums>(memory, gpu->blocks * items),
                    take<int32_t>(memory, gpu->blocks * items)};
    gpu->warp_lists = take<uint64_t>(memory, (int64_t)gpu->blocks * WARPS * how->count);
}

static __global__ void predict_pairs(const knn_model *arrays, knn_batch batch, pair_batch pairs,
                                     int32_t *sources)
{
    if (thread_number() < pairs.count)
        knn_predict_listed(arrays, &batch, &pairs, (int32_t)thread_number(), sources);
}

void knn_gpu_predict(const knn_gpu *gpu, const knn_batch *batch, const pair_batch *pairs, int32_t *sources)
{
    sparsum_context *context = gpu->memory.context;
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    int64_t count = pairs->count;
    knn_batch lists = {gpu->lists, nullptr, 0};
    if (batch)
        lists = {csr_mirror(&memory, &batch->lists), mirror(&memory, batch->places, gpu->vectors),
                 batch->first};
    pair_batch own = {pairs->count, {}, take<float>(&memory, count)};
    for (int axis = 0; axis < 2; axis++)
        own.numbers[axis] = (int32_t *)mirror(&memory, pairs->numbers[axis], count);
    int32_t *own_sources = take<int32_t>(&memory, count);
    gpu_upload(context, own_sources, sources, count * sizeof *sources);
    gpu_upload(context, own.predictions, pairs->predictions, count * sizeof(float));
    launch(context, thread_each(count), predict_pairs, gpu->how.arrays, lists, own, own_sources);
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

typedef struct block_memory {
    voice voices[THREADS];
    double loudest[WARPS];
    int32_t touched, user;
    uint32_t marks[MARKED_ITEMS / 32]; /* a bit for each of the first items that was touched */
} block_memory;

typedef struct block_sums {
    knn_sums *near, *far;
    int32_t near_items;
    int32_t *touched;
} block_sums;

/* An entry of a voice's list; its item is -1 beyond the end. */
typedef struct spoken {
    int32_t item;
    float weight;
    double residual;
} spoken;

template <bool OF_USERS, bool BY_RATING>
static __device__ spoken read_entry(const knn_ranking &how, const csr &inner, const voice &own, int32_t at)
{
    if (at >= own.length)
        return {-1, 0, 0};
    int32_t item = __ldg(inner.indices + own.begin + at);
    if (OF_USERS)
        return {item, (float)own.factor,
                BY_RATING ? knn_residual(how.arrays, own.between, own.begin + at) : 0};
    return {item, __ldg(inner.values + own.begin + at), own.factor};
}

template <bool BY_RATING>
static __device__ void add_entry(spoken entry, block_sums scratch, block_memory *shared)
{
    if (entry.item < 0)
        return;
    bool fresh;
    if (entry.item < scratch.near_items) {
        knn_sums sums = scratch.near[entry.item];
        fresh = sums.similarities == 0;
        scratch.near[entry.item] = {sums.similarities + entry.weight,
                                    BY_RATING ? sums.residuals + TIMES(entry.weight, entry.residual) : 0};
    } else {
        knn_sums *sums = scratch.far + entry.item;
        if (BY_RATING)
            atomicAdd(&sums->residuals, TIMES(entry.weight, entry.residual));
        if (entry.item < MARKED_ITEMS) {
            atomicAdd(&sums->similarities, (double)entry.weight);
            uint32_t bit = 1U << entry.item % 32;
            fresh = !(atomicOr(&shared->marks[entry.item / 32], bit) & bit);
        } else {
            fresh = atomicAdd(&sums->similarities, (double)entry.weight) == 0;
        }
    }
    if (fresh)
        scratch.touched[atomicAdd(&shared->touched, 1)] = entry.item;
}

static __device__ knn_sums sums_of(block_sums all, int32_t item)
{
    if (item < all.near_items)
        return all.near[item];
    double2 both =
        __ldcg((const double2 *)(all.far + item)); /* atomics don't update the multiprocessor's cache */
    return {both.x, both.y};
}

static __device__ void clear_sums(block_sums all, int32_t item)
{
    (item < all.near_items ? all.near : all.far)[item] = {0, 0};
}

/* The first entries of several lists are read at once. Between users, `own` is the user's row of the lists.
 */
template <bool OF_USERS, bool BY_RATING>
static __device__ void sum_items(const knn_ranking &how, const csr &lists, int32_t own, int32_t user,
                                 block_sums scratch, block_memory *shared)
{
    const csr outer = OF_USERS ? lists : how.users->ratings;
    const csr inner = OF_USERS ? how.arrays->ratings : lists;
    int32_t row = OF_USERS ? own : user;
    for (int64_t first = outer.offsets[row], end = outer.offsets[row + 1]; first < end; first += THREADS) {
        int64_t step = first + threadIdx.x;
        int32_t between = step < end ? outer.indices[step] : 0;
        if (step < end)
            shared->voices[threadIdx.x] = {inner.offsets[between], csr_row_length(&inner, between), between,
                                           OF_USERS    ? outer.values[step]
                                           : BY_RATING ? knn_residual(how.users, user, step)
                                                       : 0};
        __syncthreads();
        int count = (int)smaller(THREADS, end - first);
        for (int turn = 0; turn < count; turn += IN_FLIGHT) {
            spoken entries[IN_FLIGHT];
#pragma unroll
            for (int ahead = 0; ahead < IN_FLIGHT; ahead++)
                entries[ahead] = read_entry<OF_USERS, BY_RATING>(
                    how, inner, shared->voices[min(turn + ahead, count - 1)], threadIdx.x);
#pragma unroll
            for (int ahead = 0; ahead < IN_FLIGHT; ahead++) {
                if (turn + ahead >= count)
                    break;
                add_entry<BY_RATING>(entries[ahead], scratch, shared);
                const voice &next = shared->voices[turn + ahead];
                for (int64_t at = THREADS + threadIdx.x; at < next.length; at += THREADS)
                    add_entry<BY_RATING>(read_entry<OF_USERS, BY_RATING>(how, inner, next, (int32_t)at),
                                         scratch, shared);
                __syncthreads();
            }
        }
    }
}

static __device__ void offer(uint64_t *list, int32_t count, uint64_t key)
{
    __shared__ uint64_t sorted[WARPS][WARP];
    insert_keys(list, count, key > list[count - 1] ? key : 0, sorted[threadIdx.x / WARP]);
}

static __device__ void offer_unvoiced(const knn_ranking &how, int32_t user, block_sums sums, uint64_t *list)
{
    int lane = threadIdx.x % WARP;
    for (int64_t first = 0, offered = 0; first < how.unvoiced_count && offered < how.count; first += WARP) {
        int32_t item = first + lane < how.unvoiced_count ? top_index(how.unvoiced[first + lane]) : -1;
        bool open = item >= 0 && sums_of(sums, item).similarities <= 0 &&
                    (how.keep_seen || csr_find(&how.users->ratings, user, item) < 0);
        unsigned lanes = __ballot_sync(ALL_LANES, open);
        open &= offered + __popc(lanes & ((1U << lane) - 1)) < how.count;
        offer(list, how.count, open ? knn_key(&how, user, item, {0, 0}, 1) : 0);
        offered += __popc(lanes);
    }
}

static __device__ double find_loudest(block_sums scratch, block_memory *shared)
{
    double loudest = 0;
#pragma unroll IN_FLIGHT
    for (int64_t at = threadIdx.x; at < shared->touched; at += THREADS)
        loudest = fmax(loudest, sums_of(scratch, scratch.touched[at]).similarities);
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        loudest = fmax(loudest, __shfl_xor_sync(ALL_LANES, loudest, distance));
    if (threadIdx.x % WARP == 0)
        shared->loudest[threadIdx.x / WARP] = loudest;
    __syncthreads();
    for (double other : shared->loudest)
        loudest = fmax(loudest, other);
    return loudest;
}

/* Each warp offers its share to a list of its own, and leaves the sums zero. */
static __device__ void offer_touched(const knn_ranking &how, int32_t user, block_sums scratch,
                                     int32_t touched, double loudest, uint64_t *list)
{
    for (int64_t first = 0; first < touched; first += IN_FLIGHT * THREADS) {
        int32_t items[IN_FLIGHT];
        knn_sums sums[IN_FLIGHT];
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++) {
            int64_t at = first + step * THREADS + threadIdx.x;
            items[step] = at < touched ? scratch.touched[at] : -1;
        }
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++)
            sums[step] = items[step] >= 0 ? sums_of(scratch, items[step]) : knn_sums{0, 0};
#pragma unroll
        for (int step = 0; step < IN_FLIGHT; step++) {
            if (items[step] >= 0)
                clear_sums(scratch, items[step]);
            bool counts = sums[step].similarities > 0 && (!how.allowed || how.allowed[items[step]]);
            offer(list, how.count, counts ? knn_key(&how, user, items[step], sums[step], loudest) : 0);
        }
    }
}

static __device__ void select_items(const knn_ranking &how, int32_t user, block_sums scratch,
                                    block_memory *shared, uint64_t *warp_lists, uint64_t *list)
{
    int64_t keys = (int64_t)WARPS * how.count;
    for (int64_t at = threadIdx.x; at < keys; at += THREADS)
        warp_lists[at] = 0;
    double loudest = how.order == KNN_BLENDED ? find_loudest(scratch, shared) : 0;
    const csr *seen = &how.users->ratings;
    for (int64_t at = seen->offsets[user] + threadIdx.x; !how.keep_seen && at < seen->offsets[user + 1];
         at += THREADS)
        clear_sums(scratch, seen->indices[at]);
    __syncthreads();
    if (threadIdx.x < WARP && knn_takes_unvoiced(&how, user))
        offer_unvoiced(how, user, scratch, list);
    __syncthreads();
    offer_touched(how, user, scratch, shared->touched, loudest,
                  warp_lists + threadIdx.x / WARP * (int64_t)how.count);
    __syncthreads();
    for (int64_t first = 0; threadIdx.x < WARP && first < keys; first += WARP)
        offer(list, how.count, first + threadIdx.x < keys ? warp_lists[first + threadIdx.x] : 0);
}

static __global__ void __launch_bounds__(THREADS, RESIDENT_BLOCKS)
    rank_users(const __grid_constant__ knn_gpu gpu, bool batched, const int32_t *rows, int32_t users,
               int32_t near_items, int32_t *taken, uint64_t *lists)
{
    __shared__ block_memory shared;
    extern __shared__ knn_sums near[];
    const knn_ranking &how = gpu.how;
    int64_t shift = (int64_t)blockIdx.x * gpu.items;
    block_sums scratch = {near, gpu.scratch.sums + shift, near_items, gpu.scratch.touched + shift};
    for (int32_t item = threadIdx.x; item < near_items; item += THREADS)
        near[item] = {0, 0};
    bool of_users = how.arrays->of == SPARSUM_ROWS;
    bool by_rating = knn_order_predicts(how.order);
    for (;; __syncthreads()) {
        if (threadIdx.x == 0) {
            shared.user = atomicAdd(taken, 1);
            shared.touched = 0;
        }
        for (int word = threadIdx.x; word < divide_up(smaller(gpu.items, MARKED_ITEMS), 32); word += THREADS)
            shared.marks[word] = 0;
        __syncthreads();
        if (shared.user >= users)
            return;
        int32_t user = rows[shared.user];
        if (user < 0)
            continue;
        int32_t own = batched ? shared.user : user;
        if (of_users && by_rating)
            sum_items<true, true>(how, gpu.lists, own, user, scratch, &shared);
        else if (of_users)
            sum_items<true, false>(how, gpu.lists, own, user, scratch, &shared);
        else if (by_rating)
            sum_items<false, true>(how, gpu.lists, own, user, scratch, &shared);
        else
            sum_items<false, false>(how, gpu.lists, own, user, scratch, &shared);
        select_items(how, user, scratch, &shared, gpu.warp_lists + (int64_t)blockIdx.x * WARPS * how.count,
                     lists + (int64_t)shared.user * how.count);
    }
}

void knn_gpu_rank(const knn_gpu *gpu, const csr *batch, const int32_t *rows, int32_t users, uint64_t *lists)
{
    sparsum_context *context = gpu->memory.context;
    arena memory = arena_in(context, ON_GPU);
    gpu_start(context);
    int64_t keys = (int64_t)users * gpu->how.count;
    uint64_t *own = take_zeros<uint64_t>(&memory, keys + 1);
    const int32_t *own_rows = mirror(&memory, rows, users);
    knn_gpu all = *gpu;
    if (batch)
        all.lists = csr_mirror(&memory, batch);
    int fixed_bytes = sizeof(block_memory) + sizeof(uint64_t[WARPS][WARP]) + sizeof(knn_sums);
    int64_t room = (context->gpu->card.shared_bytes - fixed_bytes) / (int)sizeof(knn_sums);
    int32_t near_items = gpu->items <= LEAST_NEAR_SHARE * room ? (int32_t)smaller(gpu->items, room) : 0;
    if (context_ok(context) && allow_shared_memory(context, rank_users, fixed_bytes) == SPARSUM_OK)
        launch(context, {gpu->blocks, THREADS, near_items * sizeof(knn_sums)}, rank_users, all,
               batch != nullptr, own_rows, users, near_items, (int32_t *)(own + keys), own);
    gpu_download(context, lists, own, keys * sizeof *own);
    arena_release(&memory);
}
