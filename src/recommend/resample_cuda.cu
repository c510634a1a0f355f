/* A warp takes a resample, and a lane one of its sums. */
#include "runtime/launch.cuh"

extern "C" {
#include "recommend/resample.h"
}

static const int SUMS = sizeof(user_scores) / sizeof(double);

static __global__ void resample(const double *scores, int32_t users, uint64_t seed, double *totals)
{
    int lane = threadIdx.x % WARP;
    uint64_t stream = resample_stream(seed, blockIdx.x);
    int64_t own = smaller(threadIdx.x, SUMS - 1);
    double total = 0;
    for (int64_t first = 0; first < users; first += WARP) {
        int32_t drawn = (int32_t)drawn_user(stream, first + lane, users);
        double terms[WARP];
#pragma unroll
        for (int at = 0; at < WARP; at++)
            terms[at] = scores[(int64_t)__shfl_sync(ALL_LANES, drawn, at) * SUMS + own];
#pragma unroll
        for (int at = 0; at < WARP; at++)
            total += first + at < users ? terms[at] : 0;
    }
    if (threadIdx.x < SUMS)
        totals[blockIdx.x * SUMS + own] = total;
}

void resample_cuda(sparsum_context *context, const user_scores *scores, int32_t users, user_scores *totals)
{
    arena memory = arena_in(context, ON_GPU);
    const user_scores *given = mirror(&memory, scores, users);
    user_scores *found = take<user_scores>(&memory, RESAMPLES);
    launch(context, {RESAMPLES, (int)divide_up(SUMS, WARP) * WARP, 0}, resample, (const double *)given, users,
           context->seed, (double *)found);
    gpu_download(context, totals, found, RESAMPLES * sizeof *found);
    arena_release(&memory);
}
