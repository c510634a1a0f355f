/* The float32 half of a round: candidates get their exact scores, and enter the sorted lists.
 *
 * A warp serves one user, and a lane one candidate. The candidates' vectors pass through shared memory, so
 * that they are read whole while each sum keeps its order. Those reads bound the speed. */
#include <cuda_pipeline.h>

#include "kernels/top_insert.cuh"
#include "kernels/top_scores_cuda.cuh"

enum { WARPS = 4, LINE = WARP + 4, EXACT_PLACES = 16 * WARP };

static const int64_t LAUNCH_WORK = (int64_t)1 << 37; /* multiply-adds */

typedef struct warp_memory {
    float items[WARP][LINE], user[WARP];
    uint64_t keys[WARP];
} warp_memory;

static __device__ warp_memory *own_memory()
{
    __shared__ __align__(16) warp_memory all[WARPS];
    return all + threadIdx.x / WARP;
}

/* The first `lanes` have a place. A key that cannot enter the list becomes 0. */
static __device__ uint64_t score_exactly(const top_round &round, int64_t user, int32_t place, int lanes)
{
    warp_memory *own = own_memory();
    int lane = threadIdx.x % WARP;
    int32_t item = lane < lanes ? round_item(round, place) : 0;
    float score = (round.mean + round.batch.users.biases[user]) + round.items.biases[item];
    for (int32_t first = 0; first < round.rank; first += WARP) {
        bool inside = first + lane < round.rank;
        for (int other = 0; other < lanes; other++) {
            int64_t from = (int64_t)__shfl_sync(ALL_LANES, item, other) * round.rank + first + lane;
            if (inside)
                __pipeline_memcpy_async(&own->items[other][lane], round.items.vectors + from, sizeof(float));
            else
                own->items[other][lane] = 0;
        }
        __pipeline_commit();
        own->user[lane] = inside ? round.batch.users.vectors[user * round.rank + first + lane] : 0;
        __pipeline_wait_prior(0);
        __syncwarp();
#pragma unroll
        for (int at = 0; at < WARP; at += 4) {
            float4 w = *(const float4 *)(own->user + at);
            float4 h = *(const float4 *)(own->items[lane] + at);
            score = fmaf(w.w, h.w, fmaf(w.z, h.z, fmaf(w.y, h.y, fmaf(w.x, h.x, score))));
        }
        __syncwarp();
    }
    uint64_t key = top_key(score, item);
    if (lane >= lanes || score == -INFINITY || key < round.batch.lists[(user + 1) * round.count - 1])
        return 0;
    const block &seen = round.batch.seen;
    int32_t end = seen.offsets[user + 1];
    int32_t at = lower_bound(seen.indices, seen.offsets[user], end, item);
    return at < end && seen.indices[at] == item ? 0 : key;
}

static __device__ float limit_of(const top_round &round, int64_t user, uint64_t worst)
{
    if (!worst)
        return -FLT_MAX;
    double offset = round.mean + round.batch.users.biases[user];
    double least = top_score(worst) - offset - round.rounding * fabs(offset) - FLT_MIN;
    return nextafterf((float)(least * round.scale), -INFINITY);
}

static __global__ void __launch_bounds__(WARPS *WARP) merge_candidates(const top_round round)
{
    int64_t user = thread_number() / WARP;
    if (user >= round.batch.seen.rows)
        return;
    int lane = threadIdx.x % WARP;
    uint64_t *list = round.batch.lists + user * round.count;
    bool takes_all = round.begin == 0 || round.counts[user] > round_room(round, user);
    int32_t candidates = takes_all ? round.end - round.begin : round.counts[user];
    const int32_t *places = round_places(round, user);
    for (int64_t first = 0; first < candidates; first += WARP) {
        int32_t at = (int32_t)smaller(first + lane, candidates - 1);
        int lanes = (int)smaller(WARP, candidates - first);
        insert_keys(list, round.count,
                    score_exactly(round, user, takes_all ? round.begin + at : places[at], lanes),
                    own_memory()->keys);
    }
    if (lane == 0 && round.limits[user] != INFINITY)
        round.limits[user] = limit_of(round, user, list[round.count - 1]);
}

static __global__ void forget_candidates(const top_round round, int32_t crowded)
{
    if (thread_number() < crowded) {
        int32_t user = round.crowded[1 + thread_number()];
        round.counts[user] = 0;
        round.limits[user] = INFINITY;
    }
}

/* A warp for each crowded user and EXACT_PLACES. */
static __global__ void __launch_bounds__(WARPS *WARP) note_exactly(const top_round round, int32_t crowded)
{
    int64_t warp = thread_number() / WARP;
    int32_t user = round.crowded[1 + warp % crowded];
    int64_t first = round.begin + warp / crowded * EXACT_PLACES;
    for (int64_t end = smaller(first + EXACT_PLACES, round.end); first < end; first += WARP) {
        int32_t place = (int32_t)smaller(first + threadIdx.x % WARP, end - 1);
        if (score_exactly(round, user, place, (int)smaller(WARP, end - first)))
            round_note(round, user, place);
    }
}

static launch_shape warp_each(int64_t count)
{
    return {divide_up(count, WARPS), WARPS * WARP, 0};
}

void round_note_exactly(sparsum_context *context, const top_round *round, int32_t crowded)
{
    launch(context, thread_each(crowded), forget_candidates, *round, crowded);
    int64_t most = divide_up(LAUNCH_WORK / crowded, larger(round->rank, WARP));
    for (top_round part = *round; part.begin < round->end && can_go_on(context); part.begin = part.end) {
        part.end = (int32_t)smaller(part.begin + most, round->end);
        launch(context, warp_each(crowded * divide_up(part.end - part.begin, EXACT_PLACES)), note_exactly,
               part, crowded);
    }
}

void round_merge(sparsum_context *context, const top_round *round)
{
    int64_t users = round->batch.seen.rows;
    launch(context, warp_each(users), merge_candidates, *round);
    gpu_clear(context, round->counts, users * sizeof *round->counts);
}
