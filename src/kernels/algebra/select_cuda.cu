/* A block of threads takes a row. It finds the least number to keep a byte at a time, from counts. Then each
 * warp writes those of its own run of columns. Six passes over the row bound its speed. */
#include "runtime/launch.cuh"

extern "C" {
#include "base/top_list.h"
#include "kernels/algebra/select.h"
}

enum { THREADS = 512, WARPS = THREADS / WARP, DIGITS = 256 };

typedef struct threshold {
    uint32_t key;   /* numbers with a greater one are kept, */
    int32_t equals; /* and this many with just that */
} threshold;

/* Greater for a better number, and 0 for one that is never taken. */
static __device__ uint32_t key_of(const selection &job, const float *numbers, int64_t at)
{
    float number = at < job.numbers.columns ? numbers[at] : NAN;
    number = job.by_size ? fabsf(number) : number;
    return number > (job.by_size ? 0 : -INFINITY) ? (uint32_t)(top_key(number, 0) >> 32) : 0;
}

static __device__ threshold find_threshold(const selection &job, const float *numbers)
{
    __shared__ int32_t counts[DIGITS];
    __shared__ threshold found;
    if (threadIdx.x == 0)
        found = {0, job.count};
    for (int shift = 24; shift >= 0; shift -= 8) {
        if (threadIdx.x < DIGITS)
            counts[threadIdx.x] = 0;
        __syncthreads();
        uint32_t known = found.key;
        for (int64_t first = 0; first < job.numbers.columns; first += THREADS) {
            uint32_t digit = (key_of(job, numbers, first + threadIdx.x) ^ known) >> shift;
            if (!__any_sync(ALL_LANES, digit < DIGITS))
                continue;
            unsigned alike = __match_any_sync(ALL_LANES, min(digit, (uint32_t)DIGITS));
            if (digit < DIGITS && __ffs((int)alike) - 1 == (int)(threadIdx.x % WARP))
                atomicAdd(counts + digit, __popc(alike));
        }
        __syncthreads();
        if (threadIdx.x == 0) {
            uint32_t digit = DIGITS - 1;
            int32_t wanted = found.equals;
            for (; digit > 0 && counts[digit] < wanted; digit--)
                wanted -= counts[digit];
            found = {known | digit << shift, wanted};
        }
        __syncthreads();
    }
    return {found.key, found.key ? found.equals : 0};
}

static __global__ void __launch_bounds__(THREADS) select_rows(selection job)
{
    __shared__ int2 tallies[WARPS]; /* of greater and of equal keys */
    float *numbers = view_at(&job.numbers, blockIdx.x, 0);
    for (int64_t at = threadIdx.x; at < job.numbers.columns; at += THREADS)
        numbers[at] = fmaf(numbers[at], job.scales[at], job.shifts[at]);
    __syncthreads();
    for (int64_t at = job.hidden.offsets[blockIdx.x] + threadIdx.x; at < job.hidden.offsets[blockIdx.x + 1];
         at += THREADS)
        numbers[job.hidden.indices[at]] = NAN;
    int32_t *columns = job.columns + (int64_t)blockIdx.x * job.count;
    float *values = job.values + (int64_t)blockIdx.x * job.count;
    for (int64_t at = threadIdx.x; at < job.count; at += THREADS) {
        columns[at] = -1;
        values[at] = 0;
    }
    threshold least = find_threshold(job, numbers);

    int lane = threadIdx.x % WARP;
    int warp = threadIdx.x / WARP;
    int64_t run = divide_up(job.numbers.columns, THREADS) * WARP;
    int2 tally = {0, 0};
    for (int64_t at = warp * run + lane; at < (warp + 1) * run; at += WARP) {
        uint32_t key = key_of(job, numbers, at);
        tally = {tally.x + (key > least.key), tally.y + (key == least.key)};
    }
    tallies[warp] = {warp_sum(tally.x), warp_sum(tally.y)};
    __syncthreads();
    int2 before = {0, 0};
    for (int other = 0; other < warp; other++)
        before = {before.x + tallies[other].x, before.y + tallies[other].y};
    unsigned earlier = (1U << lane) - 1;
    for (int64_t at = warp * run + lane; at < (warp + 1) * run; at += WARP) {
        uint32_t key = key_of(job, numbers, at);
        unsigned greater = __ballot_sync(ALL_LANES, key > least.key);
        unsigned equal = __ballot_sync(ALL_LANES, key == least.key);
        int32_t equals = before.y + __popc(equal & earlier);
        int32_t place = before.x + __popc(greater & earlier) + min(equals, least.equals);
        if (key > least.key || (key == least.key && equals < least.equals)) {
            columns[place] = (int32_t)at;
            values[place] = numbers[at];
        }
        before = {before.x + __popc(greater), before.y + __popc(equal)};
    }
}

void select_largest_cuda(sparsum_context *context, const selection *job)
{
    launch(context, {job->numbers.rows, THREADS, 0}, select_rows, *job);
}
