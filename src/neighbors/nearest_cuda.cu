/* A thread prepares a vector, and a warp measures a shortlist. Nothing but a few numbers goes to the host. */
#include "kernels/top_insert.cuh"
#include "kernels/top_scores_cuda.cuh"

extern "C" {
#include "neighbors/nearest_steps.h"
}

static __global__ void measure_dimensions(nearest_work work)
{
    if (thread_number() < work.asked.width)
        measure_dimension(&work, (int32_t)thread_number());
}

/* Numbers from 0 up are in the order of their bits. */
static __global__ void find_extent(nearest_work work, vector_extent *all)
{
    if (thread_number() >= work.asked.count)
        return;
    vector_extent own = extent_of(&work, thread_number());
    if (own.farthest > all->farthest)
        atomicMax((unsigned long long *)&all->farthest, (unsigned long long)double_bits(own.farthest));
    if (own.negative > all->negative)
        atomicMax(&all->negative, own.negative);
}

static vector_extent survey(sparsum_context *context, const nearest_work *work)
{
    arena memory = arena_in(context, ON_GPU);
    vector_extent *all = take_zeros<vector_extent>(&memory, 1);
    launch(context, {divide_up(work->asked.width, WARP), WARP, 0}, measure_dimensions, *work);
    launch(context, thread_each(work->asked.count), find_extent, *work, all);
    vector_extent found = download_one(context, all);
    arena_release(&memory);
    return found;
}

static __global__ void prepare_vectors(nearest_work work)
{
    if (thread_number() < work.asked.count)
        prepare_vector(&work, thread_number());
}

static void prepare(top_search *shortlister, const nearest_work *work)
{
    launch(shortlister->memory.context, thread_each(work->asked.count), prepare_vectors, *work);
    top_pack_on_gpu(shortlister, work->prepared);
}

static __global__ void gather_queries(nearest_work work, nearest_batch batch, float *to)
{
    int64_t width = work.asked.width;
    int64_t at = thread_number();
    if (at < batch.count * width)
        to[at] = work.prepared.vectors[query_at(&work.asked, batch.first + at / width) * width + at % width];
}

static __global__ void measure_shortlists(nearest_work work, nearest_batch batch, const uint64_t *shortlists,
                                          int32_t places, bool sorted)
{
    __shared__ uint64_t scratch[PLAIN_THREADS];
    int64_t at = thread_number() / WARP;
    if (at >= batch.count)
        return;
    int lane = threadIdx.x % WARP;
    int32_t query = query_at(&work.asked, batch.first + at);
    const uint64_t *shortlist = shortlists + at * places;
    uint64_t *list = batch.keys + at * work.asked.k;
    for (int64_t first = 0; first < places; first += WARP) {
        uint64_t listed = first + lane < places ? shortlist[first + lane] : 0;
        insert_keys(list, work.asked.k, listed ? measure_pair(&work, query, top_index(listed)) : 0,
                    scratch + threadIdx.x - lane);
    }
    if (lane == 0 && !(batch.certain[at] = is_certain(
                           &work, query, places, shortlist[sorted ? places - 1 : 0], list[work.asked.k - 1])))
        atomicAdd(batch.doubts, 1);
}

static void answer(const top_search *shortlister, const nearest_work *work, const nearest_batch *batch)
{
    sparsum_context *context = shortlister->memory.context;
    int64_t count = batch->count;
    arena memory = arena_in(context, ON_GPU);
    int32_t *zeros = take_zeros<int32_t>(&memory, count + 1);
    top_batch own = {{batch->count, take<float>(&memory, count * work->asked.width), (float *)zeros},
                     {0, batch->count, 0, work->asked.count, 0, zeros, zeros, nullptr},
                     take<uint64_t>(&memory, count * shortlister->count)};
    launch(context, thread_each(count * work->asked.width), gather_queries, *work, *batch, own.users.vectors);
    bool sorted = top_select_on_gpu(shortlister, &own);
    gpu_clear(context, batch->keys, count * work->asked.k * sizeof *batch->keys);
    gpu_clear(context, batch->doubts, sizeof *batch->doubts);
    if (!context_cancelled(context))
        launch(context, thread_each(count * WARP), measure_shortlists, *work, *batch, own.lists,
               shortlister->count, sorted);
    context_check(context);
    arena_release(&memory);
}

const nearest_steps nearest_steps_cuda = {survey, prepare, answer};

static __global__ void hand_out(nearest_request asked, nearest_batch batch, nearest_arrays to)
{
    int64_t query = thread_number() / to.k;
    int64_t place = thread_number() % to.k;
    if (query >= batch.count)
        return;
    uint64_t key = place < asked.k ? batch.keys[query * asked.k + place] : 0;
    to.neighbors[(batch.first + query) * to.k + place] = key ? top_index(key) : -1;
    to.scores[(batch.first + query) * to.k + place] = !key              ? NAN
                                                      : asked.by_cosine ? top_score(key)
                                                                        : 0 - top_score(key);
}

void nearest_hand_out_cuda(sparsum_context *context, const nearest_request *asked, const nearest_batch *batch,
                           const nearest_arrays *to)
{
    launch(context, thread_each((int64_t)batch->count * to->k), hand_out, *asked, *batch, *to);
    gpu_wait(context);
}
