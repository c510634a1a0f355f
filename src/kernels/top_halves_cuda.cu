/* Top scores on tensor cores: a float16 product with a bound on its error finds the few items that could
 * enter a user's list, and only those are scored in float32.
 *
 * Each round takes as many items as all before it, so it finds about as many candidates as a list is long.
 * With reach(x) = max(|x|, 2^12 |x - float16(x)|), rounding two vectors moves their product by at most
 * 2^-11 reach(w) reach(h), and a little. The sums start from the item's bias plus that bound.
 *
 * A warp keeps up to 64 users in registers, and its block passes the items through shared memory. A sum is
 * only compared with its user's limit, and the rare ones that reach it go to a queue. The tensor cores bound
 * the speed, and below rank 48 the comparisons. */
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include <numeric>

#include "kernels/tensor.cuh"
#include "kernels/top_scores_cuda.cuh"

enum {
    GROUP = 16,     /* vectors, and the factors of a step */
    TERM_WORDS = 8, /* after a group's steps: the bias and the reach of each vector */
    WARPS = 4,
    RESIDENT_BLOCKS = 3,
    QUEUE = 2 * WARP,
    MOST_RANK = 256,
    FEWEST_ITEMS = 2048,
    FIRST_PLACES = 64,
    SLICE_GROUPS = 64, /* the fewest that are worth a block */
    WAVES = 8,
    CROWDED_SHARE = 10 /* a crowded user costs about as much as this many of the float32 kernel's */
};

static const int64_t LAUNCH_WORK = (int64_t)1 << 44; /* multiply-adds */

/* Up to this size of a number, and of a scale, nothing overflows. */
static const float MODERATE = 0x1p40F;

static constexpr __host__ __device__ int group_words(int steps)
{
    return steps * WARP + TERM_WORDS;
}

/* Groups of users that a warp has registers for. */
static constexpr __host__ __device__ int tiles_for(int steps)
{
    return steps <= 4 ? 4 : steps <= 8 ? 2 : 1;
}

typedef struct filter_job {
    top_round round;
    const uint4 *users, *items;
    float user_scale;
    int32_t user_blocks, slice_groups;
} filter_job;

/* The bits of the largest size of a factor, and of a bias. Those of NaN are greater than any. */
static __global__ void find_largest(factor_side side, int32_t rank, float mean, bool may_exclude,
                                    uint32_t *largest)
{
    uint32_t own[2] = {0, 0};
    int64_t threads = (int64_t)gridDim.x * blockDim.x;
    for (int64_t at = thread_number(); at < (int64_t)side.count * rank; at += threads)
        own[0] = max(own[0], float_bits(side.vectors[at]) & INT32_MAX);
    for (int64_t at = thread_number(); at < side.count; at += threads)
        if (!may_exclude || side.biases[at] != -INFINITY)
            own[1] = max(own[1], float_bits(mean + side.biases[at]) & INT32_MAX);
    for (int kind = 0; kind < 2; kind++)
        if (own[kind] > largest[kind])
            atomicMax(largest + kind, own[kind]);
}

/* The power of two that brings the factors near the top of float16; 0 if the numbers are too large. */
static float find_scale(arena *memory, const top_search *search, factor_side side, bool of_items)
{
    sparsum_context *context = memory->context;
    float largest[2] = {0, 0};
    uint32_t *found = take_zeros<uint32_t>(memory, 2);
    launch(context, {4LL * context->gpu->card.multiprocessors, PLAIN_THREADS, 0}, find_largest, side,
           search->rank, of_items ? 0 : search->mean, of_items, found);
    if (gpu_download(context, largest, found, sizeof largest) ||
        !(largest[0] <= MODERATE && largest[1] <= MODERATE))
        return 0;
    return largest[0] > 0 ? fminf(ldexpf(0x1p13F, -ilogbf(largest[0])), MODERATE) : 1;
}

typedef struct packing {
    factor_side side;
    int32_t rank, steps;
    int32_t step; /* of the order */
    bool of_items;
    float scale, rounding;
    int64_t places;
    uint4 *groups;
} packing;

/* A thread for each place. Each lane of the product finds its operands for a step in one word. */
static __global__ void pack(packing job)
{
    int64_t place = thread_number();
    if (place >= job.places)
        return;
    bool exists = place < job.side.count;
    int64_t row = place * job.step % job.side.count;
    int member = place % GROUP;
    uint4 *group = job.groups + place / GROUP * group_words(job.steps);
    double squares = 0;
    double errors = 0;
    for (int32_t factor = 0; factor < job.steps * GROUP; factor++) {
        float value = exists && factor < job.rank ? job.side.vectors[row * job.rank + factor] * job.scale : 0;
        __half half = __float2half_rn(value);
        double error = value - __half2float(half);
        squares += (double)value * value;
        errors += error * error;
        int part = job.of_items ? member / 8 * 2 + factor / 8 % 2 : factor / 8 % 2 * 2 + member / 8;
        ((__half *)(group + factor / GROUP * WARP + member % 8 * 4 + factor % 8 / 2))[2 * part + factor % 2] =
            half;
    }
    /* Tensor cores round the products of subnormal numbers as if those were the least normal ones. */
    float reach = (float)fmax(sqrt(fmax(squares, 0x1p24 * errors)), 0x1p-13);
    float bias = exists ? job.side.biases[row] * job.scale : -INFINITY;
    ((float2 *)(group + job.steps * WARP))[member] =
        make_float2(bias * (1 + copysignf(job.rounding, bias)),
                    job.of_items ? reach * (0x1.01p-11F + job.rounding) : reach);
}

typedef struct candidate_queue {
    int2 *pairs; /* a user and a place */
    int length;
} candidate_queue;

static __device__ void empty_queue(const top_round &round, candidate_queue &queue)
{
    __syncwarp();
    for (int at = threadIdx.x % WARP; at < queue.length; at += WARP) {
        int2 pair = queue.pairs[at];
        if (round_note(round, pair.x, pair.y))
            round.crowded[1 + atomicAdd(round.crowded, 1)] = pair.x;
    }
    queue.length = 0;
    __syncwarp();
}

/* Bit 8 tile + 4 half + sum of `hits` is for sums[tile][half][sum]. */
static __device__ void enqueue(const top_round &round, candidate_queue &queue, uint32_t hits,
                               int32_t first_user, int32_t first_place)
{
    int lane = threadIdx.x % WARP;
    for (unsigned lanes; (lanes = __ballot_sync(ALL_LANES, hits != 0)) != 0; hits &= hits - 1) {
        int bit = __ffs((int)hits) - 1;
        if (hits)
            queue.pairs[queue.length + __popc(lanes & ((1U << lane) - 1))] =
                make_int2(first_user + bit / 8 * GROUP + (bit & 2) * 4 + lane / 4,
                          first_place + (bit & 4) * 2 + lane % 4 * 2 + (bit & 1));
        queue.length += __popc(lanes);
        if (queue.length > QUEUE - WARP)
            empty_queue(round, queue);
    }
}

template <int STEPS> struct warp_users {
    enum { TILES = tiles_for(STEPS) };
    uint4 factors[TILES][STEPS];
    float limits[TILES][2];
    float reach; /* the largest */
};

template <int STEPS>
static __device__ void load_users(const filter_job &job, int32_t first_user, warp_users<STEPS> &users)
{
    int lane = threadIdx.x % WARP;
    users.reach = 0;
#pragma unroll
    for (int tile = 0; tile < users.TILES; tile++) {
        const uint4 *group = job.users + (int64_t)(first_user / GROUP + tile) * group_words(STEPS);
#pragma unroll
        for (int step = 0; step < STEPS; step++)
            users.factors[tile][step] = group[step * WARP + lane];
#pragma unroll
        for (int half = 0; half < 2; half++) {
            int member = 8 * half + lane / 4;
            int32_t user = first_user + tile * GROUP + member;
            users.limits[tile][half] = user < job.round.batch.seen.rows ? job.round.limits[user] : INFINITY;
            users.reach = fmaxf(users.reach, ((const float2 *)(group + STEPS * WARP))[member].y);
        }
    }
    for (int distance = 4; distance < WARP; distance *= 2)
        users.reach = fmaxf(users.reach, __shfl_xor_sync(ALL_LANES, users.reach, distance));
}

/* This lane's sums that reach their limits, as `enqueue` takes them. Returns whether any lane has one. */
template <int STEPS>
static __device__ bool find_hits(const warp_users<STEPS> &users, const uint4 *group, float user_scale,
                                 uint32_t *hits)
{
    enum { TILES = tiles_for(STEPS) };
    int lane = threadIdx.x % WARP;
    float sums[TILES][2][4];
#pragma unroll
    for (int half = 0; half < 2; half++) {
        float4 terms = ((const float4 *)(group + STEPS * WARP))[4 * half + lane % 4];
        float starts[2] = {fmaf(terms.x, user_scale, terms.y * users.reach),
                           fmaf(terms.z, user_scale, terms.w * users.reach)};
#pragma unroll
        for (int at = 0; at < 4 * TILES; at++)
            sums[at / 4][half][at % 4] = starts[at % 2];
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        uint4 items = group[step * WARP + lane];
#pragma unroll
        for (int tile = 0; tile < TILES; tile++) {
            tensor_multiply(sums[tile][0], users.factors[tile][step], items.x, items.y);
            tensor_multiply(sums[tile][1], users.factors[tile][step], items.z, items.w);
        }
    }
    bool any = false;
#pragma unroll
    for (int at = 0; at < 2 * TILES; at++) {
        const float *first = sums[at / 2][0] + at % 2 * 2;
        const float *second = sums[at / 2][1] + at % 2 * 2;
        any |= fmaxf(fmaxf(first[0], first[1]), fmaxf(second[0], second[1])) >= users.limits[at / 2][at % 2];
    }
    if (!__any_sync(ALL_LANES, any))
        return false;
    uint32_t misses = ~0U; /* the signs of the differences */
#pragma unroll
    for (int bit = 8 * TILES - 1; bit >= 0; bit--)
        misses = __funnelshift_l(
            float_bits(sums[bit / 8][bit / 4 % 2][bit % 4] - users.limits[bit / 8][bit / 2 % 2]), misses, 1);
    *hits = ~misses;
    return true;
}

template <int STEPS>
static __global__ void __launch_bounds__(WARPS *WARP, RESIDENT_BLOCKS) filter(const filter_job job)
{
    enum { TILES = tiles_for(STEPS), STAGE_GROUPS = 2 * TILES, WORDS = group_words(STEPS) };
    __shared__ uint4 stages[2][STAGE_GROUPS * WORDS];
    __shared__ int2 queues[WARPS][QUEUE];
    candidate_queue queue = {queues[threadIdx.x / WARP], 0};
    int32_t first_user = (blockIdx.x % job.user_blocks * WARPS + threadIdx.x / WARP) * TILES * GROUP;
    int32_t begin = job.round.begin / GROUP + blockIdx.x / job.user_blocks * job.slice_groups;
    int32_t end = (int32_t)smaller(begin + job.slice_groups, divide_up(job.round.end, GROUP));
    auto start_copy = [&](int32_t first, uint4 *to) {
        const uint4 *from = job.items + (int64_t)first * WORDS;
        for (int at = threadIdx.x; at < min(end - first, (int)STAGE_GROUPS) * WORDS; at += WARPS * WARP)
            __pipeline_memcpy_async(to + at, from + at, sizeof(uint4));
        __pipeline_commit();
    };
    start_copy(begin, stages[0]);
    warp_users<STEPS> users;
    load_users(job, first_user, users);
    for (int32_t first = begin, stage = 0; first < end; first += STAGE_GROUPS, stage ^= 1) {
        __pipeline_wait_prior(0);
        __syncthreads();
        start_copy(first + STAGE_GROUPS, stages[stage ^ 1]);
        const uint4 *group = stages[stage];
#pragma unroll 1
        for (int32_t at = first, last = min(first + STAGE_GROUPS, end); at < last; at++, group += WORDS) {
            uint32_t hits;
            if (find_hits(users, group, job.user_scale, &hits))
                enqueue(job.round, queue, hits, first_user, at * GROUP);
        }
    }
    empty_queue(job.round, queue);
}

typedef struct filter_kernel {
    int32_t steps;
    void (*run)(filter_job);
} filter_kernel;

static filter_kernel kernel_for(int32_t rank)
{
    const filter_kernel all[] = {{1, filter<1>}, {2, filter<2>}, {3, filter<3>},   {4, filter<4>},
                                 {6, filter<6>}, {8, filter<8>}, {12, filter<12>}, {16, filter<16>}};
    const filter_kernel *found = all;
    while (found->steps * GROUP < rank)
        found++;
    return *found;
}

/* Covers the roundings of both sums, as a share of the sizes of their terms. */
static float rounding_for(int32_t steps)
{
    return (float)(steps * GROUP + 8) * 0x1p-21F;
}

static double packed_bytes(int32_t steps, int64_t vectors)
{
    return (double)(vectors / GROUP + 4 * WARPS) * group_words(steps) * sizeof(uint4);
}

static const uint4 *pack_side(arena *memory, const top_search *search, factor_side side, bool of_items,
                              float scale, int64_t groups)
{
    int32_t steps = kernel_for(search->rank).steps;
    packing job = {side,
                   search->rank,
                   steps,
                   of_items ? search->halves.step : 1,
                   of_items,
                   scale,
                   rounding_for(steps),
                   groups * GROUP,
                   take<uint4>(memory, groups * group_words(steps))};
    launch(memory->context, thread_each(job.places), pack, job);
    return job.groups;
}

/* It takes only memory that the job's plan leaves over. */
void halves_pack(top_search *search)
{
    sparsum_context *context = search->memory.context;
    if (!context_ok(context) || context->memory_limit || search->rank > MOST_RANK ||
        search->items < larger(FEWEST_ITEMS, 8LL * search->count))
        return;
    top_halves *halves = &search->halves;
    halves->spare_bytes = context->spare_bytes - packed_bytes(kernel_for(search->rank).steps, search->items);
    halves->scale = halves->spare_bytes > 0 ? find_scale(&search->memory, search, search->on_gpu, true) : 0;
    halves->step = (int32_t)(search->items * 0.6180339887); /* the golden section spreads most evenly */
    while (std::gcd(halves->step, search->items) > 1)
        halves->step++;
    if (halves->scale > 0)
        halves->groups = pack_side(&search->memory, search, search->on_gpu, true, halves->scale,
                                   divide_up(search->items, GROUP));
}

/* Few users share the items out among more blocks. */
static void run_filter(sparsum_context *context, filter_job job)
{
    int64_t groups = divide_up(job.round.end - job.round.begin, GROUP);
    int64_t slices = divide_up(WAVES * RESIDENT_BLOCKS * context->gpu->card.multiprocessors, job.user_blocks);
    job.slice_groups = (int32_t)larger(SLICE_GROUPS, divide_up(groups, slices));
    launch(context, {job.user_blocks * divide_up(groups, job.slice_groups), WARPS * WARP, 0},
           kernel_for(job.round.rank).run, job);
}

static bool run_rounds(const top_search *search, filter_job job)
{
    sparsum_context *context = search->memory.context;
    top_round *round = &job.round;
    int64_t users = round->batch.seen.rows;
    int64_t most = divide_up(LAUNCH_WORK / users / larger(search->rank, 48), GROUP) * GROUP;
    round->end = (int32_t)larger(FIRST_PLACES, divide_up(2 * search->count, GROUP) * GROUP);
    round_merge(context, round);
    while (round->end < search->items && context_ok(context) && !context_cancelled(context)) {
        round->begin = round->end;
        round->end = (int32_t)smaller(round->begin + smaller(round->begin, most), search->items);
        run_filter(context, job);
        int32_t crowded = download_one(context, round->crowded);
        if (crowded > larger(users, panels_wave(search)) / CROWDED_SHARE)
            return false;
        if (crowded > 0)
            round_note_exactly(context, round, crowded);
        round_merge(context, round);
    }
    return true;
}

bool halves_select(const top_search *search, const top_batch *batch)
{
    sparsum_context *context = search->memory.context;
    const top_halves *halves = &search->halves;
    if (!halves->groups)
        return false;
    int32_t steps = kernel_for(search->rank).steps;
    int64_t users = batch->seen.rows;
    filter_job job = {};
    top_round *round = &job.round;
    round->room = (int32_t)smaller(8LL * search->count + 128, search->items);
    int64_t places = users * round->room + batch->seen.entries;
    if (packed_bytes(steps, users) + 4.0 * (double)(places + 3 * users) > halves->spare_bytes)
        return false;
    arena memory = arena_in(context, ON_GPU);
    job.user_scale = find_scale(&memory, search, batch->users, false);
    job.user_blocks = (int32_t)divide_up(users, WARPS * tiles_for(steps) * GROUP);
    job.users = pack_side(&memory, search, batch->users, false, job.user_scale,
                          (int64_t)job.user_blocks * WARPS * tiles_for(steps));
    job.items = (const uint4 *)halves->groups;
    round->batch = *batch;
    round->items = search->on_gpu;
    round->rank = search->rank;
    round->count = search->count;
    round->mean = search->mean;
    round->step = halves->step;
    round->scale = (double)job.user_scale * halves->scale;
    round->rounding = rounding_for(steps);
    round->places = take<int32_t>(&memory, places);
    round->counts = take_zeros<int32_t>(&memory, users);
    round->limits = take_zeros<float>(&memory, users);
    round->crowded = take_zeros<int32_t>(&memory, users + 1);
    gpu_clear(context, batch->lists, users * search->count * sizeof *batch->lists);
    bool done = job.user_scale > 0 && run_rounds(search, job);
    arena_release(&memory);
    return done;
}
