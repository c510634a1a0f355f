/* The GPU's subproblems, with a thread to a row, and their Gram matrices. */
#include "nmf/solve_cuda.cuh"

enum {
    TILE_ROWS = 128,
    FUSED_STRIDE = 64,   /* up to here, the block that solves some rows also takes their Gram matrices */
    CACHED_STRIDE = 128, /* up to here, the matrix stays in the cache */
    PADDING = 4,         /* puts the rows of a tile in different banks */
};

/* Multiply-adds in one launch, which then stays far below 200 ms. */
static const double LAUNCH_WORK = 5e10;

/* The rates, and then the Gram matrix with l2 on its diagonal, in panels of so many columns. */
static __global__ void prepare_matrix(least_squares job, int32_t width, float *matrix)
{
    int64_t at = thread_number();
    int64_t runs = (at - job.stride) / width;
    if (at < job.stride * (job.stride + 1LL))
        matrix[at] = at < job.stride
                         ? step_rate(&job, at)
                         : penalized_gram(&job, runs % job.stride, runs / job.stride * width + at % width);
}

typedef struct solving {
    least_squares job;
    const float *matrix;
    int32_t tile_rows;
    int64_t first_tile, end_tile;
    int32_t grams; /* that this kernel takes */
    double *parts; /* for each block: its step_sums, then its Gram matrices */
} solving;

/* One row's arrays in shared memory. Only gradient steps have the last two. */
typedef struct own_row {
    float *values, *products, *earlier, *next;
} own_row;

typedef struct __align__(16) octet
{
    float at[GPU_LANES];
}
octet;

static __device__ octet &octet_at(float *array, int32_t first)
{
    return *(octet *)(array + first);
}

static __device__ octet read_octet(const float *array)
{
    float4 low = __ldg((const float4 *)array);
    float4 high = __ldg((const float4 *)array + 1);
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

static __device__ const float *panel_of(const solving &all, int32_t first)
{
    return all.matrix + all.job.stride * (first + 1);
}

/* The warp reads a whole panel into the cache at once, and so waits only once. */
static __device__ void fetch_panel(const float *panel, int32_t stride)
{
    float sum = 0;
#pragma unroll 8
    for (int32_t line = threadIdx.x % WARP; line < stride; line += WARP)
        sum += __ldg(panel + line * GPU_LANES);
    asm volatile("" ::"f"(sum));
}

static __device__ octet slopes_of(const solving &all, const own_row &own, int32_t first)
{
    int32_t stride = all.job.stride;
    octet slopes = octet_at(own.products, first);
    for (int at = 0; at < GPU_LANES; at++)
        slopes.at[at] = all.job.l1 - slopes.at[at];
    const float *line = panel_of(all, first);
    if (stride > CACHED_STRIDE)
        fetch_panel(line, stride);
    for (int32_t other = 0; other < stride; other += GPU_LANES) {
        octet values = octet_at(own.values, other);
#pragma unroll
        for (int from = 0; from < GPU_LANES; from++, line += GPU_LANES) {
            octet weights = read_octet(line);
            for (int at = 0; at < GPU_LANES; at++)
                slopes.at[at] += values.at[from] * weights.at[at];
        }
    }
    return slopes;
}

/* HALS (Cichocki and Phan, 2009): each component in turn gets its best value. */
static __device__ void sweep(const solving &all, const own_row &own)
{
    int32_t stride = all.job.stride;
    for (int32_t step = 0; step < all.job.steps; step++) {
        float change = 0;
        float size = 0;
        for (int32_t first = 0; first < stride; first += GPU_LANES) {
            octet slopes = slopes_of(all, own, first);
            octet values = octet_at(own.values, first);
            octet rates = read_octet(all.matrix + first);
#pragma unroll
            for (int at = 0; at < GPU_LANES; at++) {
                octet weights = read_octet(panel_of(all, first) + (first + at) * GPU_LANES);
                float now = fmaxf(values.at[at] - slopes.at[at] * rates.at[at], 0);
                float moved = now - values.at[at];
                for (int later = at + 1; later < GPU_LANES; later++)
                    slopes.at[later] += moved * weights.at[later];
                values.at[at] = now;
                change += moved * moved * weights.at[at];
                size += now * now * weights.at[at];
            }
            octet_at(own.values, first) = values;
        }
        if (change <= size * all.job.settled * all.job.settled)
            break;
    }
}

/* Projected gradient steps with momentum. Returns the first gradient's squared norm. */
static __device__ float descend(const solving &all, const own_row &own)
{
    float norm = 0;
    for (int32_t step = 0; step < all.job.steps; step++) {
        float momentum = step_momentum(&all.job, step);
        for (int32_t first = 0; first < all.job.stride; first += GPU_LANES) {
            octet slopes = slopes_of(all, own, first);
            octet values = octet_at(own.values, first);
            octet earlier = step == 0 ? values : octet_at(own.earlier, first);
            octet rates = read_octet(all.matrix + first);
            for (int at = 0; at < GPU_LANES; at++) {
                float slope = slopes.at[at];
                norm += step == 0 && (values.at[at] > 0 || slope < 0) ? slope * slope : 0;
                float now = fmaxf(values.at[at] - slope * rates.at[at], 0);
                values.at[at] = now + (now - earlier.at[at]) * momentum;
                earlier.at[at] = now;
            }
            octet_at(own.next, first) = values;
            octet_at(own.earlier, first) = earlier;
        }
        for (int32_t first = 0; first < all.job.stride; first += GPU_LANES)
            octet_at(own.values, first) = octet_at(own.next, first);
    }
    return norm;
}

/* Writes both results, and leaves `ahead` in the products' tile. Returns the thread's part of b . x. */
static __device__ double write_tile(const least_squares &job, int64_t start, int32_t count,
                                    const float *values, float *products)
{
    double fit = 0;
#pragma unroll 4
    for (int32_t at = threadIdx.x * 4; at < count * job.stride; at += TILE_ROWS * 4) {
        int32_t near = at + at / job.stride * PADDING;
        float4 now = *(const float4 *)(values + near);
        float4 old = *(const float4 *)(job.plain + start + at);
        fit += add_products(0, now, *(const float4 *)(products + near));
        float4 ahead = {fmaxf(now.x + (now.x - old.x) * job.extrapolation, 0),
                        fmaxf(now.y + (now.y - old.y) * job.extrapolation, 0),
                        fmaxf(now.z + (now.z - old.z) * job.extrapolation, 0),
                        fmaxf(now.w + (now.w - old.w) * job.extrapolation, 0)};
        __stcs((float4 *)(job.plain + start + at), now);
        *(float4 *)(job.ahead + start + at) = *(float4 *)(products + near) = ahead;
    }
    return fit;
}

static __global__ void __launch_bounds__(TILE_ROWS, 6) solve_kernel(solving all)
{
    extern __shared__ float4 shared[];
    const least_squares &job = all.job;
    int32_t spacing = job.stride + PADDING;
    int32_t array = all.tile_rows * spacing;
    int32_t squares = job.stride * job.stride / 16;
    float *tile = (float *)shared;
    float *row = tile + threadIdx.x * spacing;
    own_row own = {row, row + array, row + 2 * array, row + 3 * array};
    double *part = all.parts + (int64_t)blockIdx.x * (2 + all.grams * squares * 16);
    step_sums sums = {};
    for (int64_t number = all.first_tile + blockIdx.x; number < all.end_tile; number += gridDim.x) {
        int64_t start = number * all.tile_rows * job.stride;
        int32_t count = (int32_t)smaller(all.tile_rows, job.rows - number * all.tile_rows);
#pragma unroll 4
        for (int32_t at = threadIdx.x * 4; at < count * job.stride; at += TILE_ROWS * 4) {
            float *to = tile + at + at / job.stride * PADDING;
            *(float4 *)to = __ldcs((const float4 *)(job.ahead + start + at));
            *(float4 *)(to + array) = __ldcs((const float4 *)(job.products + start + at));
        }
        __syncthreads();
        if (threadIdx.x < count && job.gradient)
            sums.gradient += descend(all, own);
        else if (threadIdx.x < count)
            sweep(all, own);
        __syncthreads();
        sums.fit += write_tile(job, start, count, tile, tile + array);
        __syncthreads();
        for (int32_t square = threadIdx.x; square < all.grams * squares; square += TILE_ROWS)
            add_square<float>(square < squares ? tile + array : tile, count, spacing, job.stride,
                              square % squares, number == blockIdx.x,
                              part + 2 + square / squares * squares * 16);
        __syncthreads();
    }
    sums = {block_sum(sums.fit), block_sum(sums.gradient)};
    if (threadIdx.x == 0) {
        part[0] = sums.fit + (all.first_tile > 0 ? part[0] : 0);
        part[1] = sums.gradient + (all.first_tile > 0 ? part[1] : 0);
    }
}

static void solve_in_tiles(workspace *work, const least_squares *job)
{
    enum { STATIC_BYTES = 1024, MOST_RESIDENT = 6 };
    const gpu_card *card = &work->context->gpu->card;
    int64_t size = (int64_t)job->stride * job->stride;
    int64_t row_bytes = (job->gradient ? 4 : 2) * (job->stride + PADDING) * sizeof(float);
    int64_t room = card->shared_bytes - STATIC_BYTES;
    solving all = {*job,
                   work->matrix,
                   (int32_t)smaller(TILE_ROWS, room / row_bytes),
                   0,
                   0,
                   job->stride <= FUSED_STRIDE ? job->gram_count : 0,
                   work->parts};
    int64_t spacing = 2 + all.grams * size;
    int64_t tiles = divide_up(job->rows, all.tile_rows);
    int64_t resident = smaller(larger(room / (all.tile_rows * row_bytes + STATIC_BYTES), 1), MOST_RESIDENT);
    int64_t blocks = smaller(smaller(tiles, resident * card->multiprocessors), work->part_room / spacing);
    int64_t rounds = (int64_t)fmax(LAUNCH_WORK / ((double)blocks * TILE_ROWS * (double)size * job->steps), 1);
    allow_shared_memory(work->context, solve_kernel, STATIC_BYTES);
    for (; all.first_tile < tiles && (all.first_tile == 0 || can_go_on(work->context));
         all.first_tile = all.end_tile) {
        all.end_tile = smaller(all.first_tile + rounds * blocks, tiles);
        launch(work->context, {blocks, TILE_ROWS, (size_t)(all.tile_rows * row_bytes)}, solve_kernel, all);
    }
    add_parts(work, work->parts, blocks, spacing, 2, &job->sums->fit);
    add_parts(work, work->parts + 2, blocks, spacing, all.grams * size, job->grams);
    for (int32_t at = all.grams; at < job->gram_count; at++)
        dense_gram_cuda(work, {at ? job->plain : job->ahead, job->rows, job->stride}, false,
                        job->grams + at * size);
}

void solve_on_gpu(nmf_problem *problem, const least_squares *job)
{
    workspace *work = &problem->work;
    bool by_warps = job->settled > 0 && job->stride > FUSED_STRIDE;
    launch(work->context, thread_each(job->stride * (job->stride + 1LL)), prepare_matrix, *job,
           by_warps ? job->stride : (int32_t)GPU_LANES, work->matrix);
    (by_warps ? settle_on_gpu : solve_in_tiles)(work, job);
}
