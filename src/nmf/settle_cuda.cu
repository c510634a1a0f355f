/* Rows of many components, swept until they settle, with a warp to a row. The warp keeps the row's slopes in
 * registers, and mends them after each move. So a component that stays where it is, mostly at 0, costs
 * nothing, and no row waits for another. */
#include "nmf/solve_cuda.cuh"

/* Multiply-adds in one launch, if every component moved in every sweep. */
static const double LAUNCH_WORK = 5e11;

/* A lane has every WARP-th component. */
template <int PARTS> struct warp_row {
    float values[PARTS], slopes[PARTS], rates[PARTS];
    const float *gram;
    int32_t stride;

    __device__ void add_move(int32_t component, float moved)
    {
        int32_t lane = threadIdx.x % WARP;
        const float *weights = gram + component * stride + lane;
#pragma unroll
        for (int part = 0; part < PARTS; part++)
            if (part * WARP + lane < stride)
                slopes[part] += moved * __ldg(weights + part * WARP);
    }

    /* HALS, for WARP components in turn. */
    __device__ __forceinline__ void sweep_part(int part)
    {
        for (unsigned later = ALL_LANES;;) {
            float now = fmaxf(values[part] - slopes[part] * rates[part], 0);
            unsigned moving = __ballot_sync(ALL_LANES, now != values[part]) & later;
            if (!moving)
                return;
            int first = __ffs(moving) - 1;
            add_move(part * WARP + first, __shfl_sync(ALL_LANES, now - values[part], first));
            values[part] = threadIdx.x % WARP == first ? now : values[part];
            later = ALL_LANES << first << 1;
        }
    }
};

template <int PARTS>
static __global__ void settle_rows(least_squares job, const float *matrix, int64_t first_row, int64_t end_row)
{
    int64_t row = first_row + thread_number() / WARP;
    if (row >= end_row)
        return;
    int32_t lane = threadIdx.x % WARP;
    int64_t start = row * job.stride + lane;
    warp_row<PARTS> own;
    own.gram = matrix + job.stride;
    own.stride = job.stride;
#pragma unroll
    for (int part = 0; part < PARTS; part++) {
        bool inside = part * WARP + lane < job.stride;
        own.values[part] = inside ? job.ahead[start + part * WARP] : 0;
        own.slopes[part] = inside ? job.l1 - job.products[start + part * WARP] : 0;
        own.rates[part] = inside ? matrix[part * WARP + lane] : 0;
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        for (unsigned left = __ballot_sync(ALL_LANES, own.values[part] != 0); left; left &= left - 1)
            own.add_move(part * WARP + __ffs(left) - 1,
                         __shfl_sync(ALL_LANES, own.values[part], __ffs(left) - 1));
    for (int32_t step = 0; step < job.steps; step++) {
        float change = 0;
        float size = 0;
#pragma unroll
        for (int part = 0; part < PARTS; part++) {
            float old = own.values[part];
            own.sweep_part(part);
            float now = own.values[part];
            float weight = own.rates[part] > 0 ? __fdividef(1, own.rates[part]) : 0;
            change += (now - old) * (now - old) * weight;
            size += now * now * weight;
        }
        if (warp_sum(change) <= warp_sum(size) * job.settled * job.settled)
            break;
    }
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        if (part * WARP + lane < job.stride)
            job.plain[start + part * WARP] = job.ahead[start + part * WARP] = own.values[part];
}

void settle_on_gpu(workspace *work, const least_squares *job)
{
    static_assert(SPARSUM_MAX_RANK <= 32 * WARP, "a warp holds a row");
    auto kernel = job->stride <= 4 * WARP    ? settle_rows<4>
                  : job->stride <= 8 * WARP  ? settle_rows<8>
                  : job->stride <= 16 * WARP ? settle_rows<16>
                                             : settle_rows<32>;
    int64_t at_once = (int64_t)(LAUNCH_WORK / ((double)job->stride * job->stride * job->steps));
    for (int64_t first = 0; first < job->rows && can_go_on(work->context); first += at_once) {
        int64_t count = smaller(at_once, job->rows - first);
        launch(work->context, {count, WARP, 0}, kernel, *job, work->matrix, first, first + count);
    }
}
