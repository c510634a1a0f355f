#include "kernels/dense.cuh"

extern "C" {
#include "kernels/algebra/product.h"
}

/* The dense product. A block of threads has a tile of the result, and a thread four squares of 4 x 4 in it.
 * DEPTH lines of both operands pass through shared memory while the next are read into registers.
 * Multiply-adds bound its speed. */
enum { TILE = 128, DEPTH = 16, LOADS = TILE * DEPTH / PLAIN_THREADS, ACROSS = 16 };

typedef float staged_lines[DEPTH][TILE + 4];

/* Where a thread's load lies in the stage: neighbouring threads read neighbouring numbers. */
static __device__ int2 place_of(const dense_view &from, int load)
{
    int at = load * PLAIN_THREADS + (int)threadIdx.x;
    return from.column_step == 1 ? int2{at / DEPTH, at % DEPTH} : int2{at % TILE, at / TILE};
}

static __device__ void read_stage(const dense_view &from, int64_t row, int64_t column, float (&held)[LOADS])
{
    bool whole = row + TILE <= from.rows && column + DEPTH <= from.columns &&
                 column - (row + TILE - 1) >= from.lowest && column + DEPTH - 1 - row <= from.highest;
    int2 first = place_of(from, 0);
    int2 second = place_of(from, 1);
    const float *own = view_at(&from, row + first.x, column + first.y);
    int64_t step = (second.x - first.x) * from.row_step + (second.y - first.y) * from.column_step;
    if (whole) {
#pragma unroll
        for (int load = 0; load < LOADS; load++)
            held[load] = own[load * step];
        return;
    }
#pragma unroll
    for (int load = 0; load < LOADS; load++)
        held[load] = view_get(&from, row + place_of(from, load).x, column + place_of(from, load).y);
}

static __device__ void write_stage(const dense_view &from, const float (&held)[LOADS], staged_lines &to)
{
#pragma unroll
    for (int load = 0; load < LOADS; load++)
        to[place_of(from, load).y][place_of(from, load).x] = held[load];
}

static __device__ void read_eight(const float *line, int own, float (&numbers)[8])
{
    *(float4 *)numbers = *(const float4 *)(line + 4 * own);
    *(float4 *)(numbers + 4) = *(const float4 *)(line + TILE / 2 + 4 * own);
}

static __global__ void __launch_bounds__(PLAIN_THREADS, 2)
    multiply_tiles(dense_product job, dense_view turned)
{
    __shared__ __align__(16) staged_lines stages[2];
    int64_t down = divide_up(job.to.rows, TILE);
    int64_t row = blockIdx.x % down * TILE;
    int64_t column = blockIdx.x / down * TILE;
    if (column - (row + TILE - 1) > job.to.highest)
        return;
    depth_range range = product_depth(&job, row, column, TILE, TILE, DEPTH);
    float sums[8][8] = {};
    float held[2][LOADS];
    read_stage(job.left, row, range.begin, held[0]);
    read_stage(turned, column, range.begin, held[1]);
    for (int64_t first = range.begin; first < range.end; first += DEPTH) {
        __syncthreads();
        write_stage(job.left, held[0], stages[0]);
        write_stage(turned, held[1], stages[1]);
        __syncthreads();
        if (first + DEPTH < range.end) {
            read_stage(job.left, row, first + DEPTH, held[0]);
            read_stage(turned, column, first + DEPTH, held[1]);
        }
#pragma unroll 4
        for (int line = 0; line < DEPTH; line++) {
            __align__(16) float left[8], right[8];
            read_eight(stages[0][line], threadIdx.x / ACROSS, left);
            read_eight(stages[1][line], threadIdx.x % ACROSS, right);
#pragma unroll
            for (int at = 0; at < 64; at++)
                sums[at / 8][at % 8] = fmaf(left[at / 8], right[at % 8], sums[at / 8][at % 8]);
        }
    }
#pragma unroll
    for (int at = 0; at < 64; at++) {
        int64_t own_row = row + at / 32 * (TILE / 2) + threadIdx.x / ACROSS * 4 + at / 8 % 4;
        int64_t own_column = column + at % 8 / 4 * (TILE / 2) + threadIdx.x % ACROSS * 4 + at % 4;
        float *to = job.to.values + own_row * job.to.row_step + own_column;
        if (own_row < job.to.rows && own_column < job.to.columns)
            *to = fmaf(job.factor, sums[at / 8][at % 8], job.adds ? *to : 0);
    }
}

void product_dense_cuda(sparsum_context *context, const dense_product *job)
{
    launch(context, {divide_up(job->to.rows, TILE) * divide_up(job->to.columns, TILE), PLAIN_THREADS, 0},
           multiply_tiles, *job, view_transposed(job->right));
}

/* The sparse product. A block of threads sums SPAN columns of one row in shared memory, in fixed point, so
 * that the order doesn't matter; a RUN of entries at a time, so that each term keeps enough bits. A warp
 * takes a row of `right` at a time. Reading those rows bounds its speed. */
enum { SPAN = 12000, RUN = 8192, SPARSE_THREADS = 512 };

/* A warp a row. */
static __global__ void find_largest(block rows, float *largest)
{
    int64_t row = thread_number() / WARP;
    if (row >= rows.rows)
        return;
    float most = 0;
    for (int64_t at = rows.offsets[row] + threadIdx.x % WARP; at < rows.offsets[row + 1]; at += WARP)
        most = fmaxf(most, fabsf(rows.values[at]));
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        most = fmaxf(most, __shfl_xor_sync(ALL_LANES, most, distance));
    largest[row] = most;
}

/* What makes the bound on the sums of these entries 2^30. */
static __device__ float find_scale(const block &left, int64_t first, int64_t last, const float *largest)
{
    __shared__ float scale;
    float bound = 0;
    for (int64_t at = first + threadIdx.x; at < last; at += SPARSE_THREADS)
        bound += fabsf(left.values[at]) * largest[left.indices[at]];
    double all = block_sum(bound);
    if (threadIdx.x == 0)
        scale = 0x1p30F / fmaxf((float)all, 0x1p-60F);
    __syncthreads();
    return scale;
}

typedef struct column_span {
    int32_t first, width;
    bool is_last;
} column_span;

/* The warps' entries interleave, so that a short row keeps all of them busy. */
static __device__ void add_run(const block &left, int64_t first, int64_t last, float scale,
                               const block &right, column_span span, int32_t *sums)
{
    int lane = threadIdx.x % WARP;
    for (int64_t turns = first + threadIdx.x / WARP; turns < last; turns += SPARSE_THREADS) {
        int64_t entry = turns + lane * (SPARSE_THREADS / WARP);
        int32_t begin = 0, end = 0;
        float factor = 0;
        if (entry < last) {
            begin = right.offsets[left.indices[entry]];
            end = right.offsets[left.indices[entry] + 1];
            begin = span.first ? lower_bound(right.indices, begin, end, span.first) : begin;
            end = span.is_last ? end : lower_bound(right.indices, begin, end, span.first + span.width);
            factor = left.values[entry] * scale;
        }
        for (unsigned rest = __ballot_sync(ALL_LANES, begin < end); rest; rest &= rest - 1) {
            int turn = __ffs((int)rest) - 1;
            float own_factor = __shfl_sync(ALL_LANES, factor, turn);
            int64_t own_end = __shfl_sync(ALL_LANES, end, turn);
#pragma unroll 4
            for (int64_t at = __shfl_sync(ALL_LANES, begin, turn) + lane; at < own_end; at += WARP) {
                uint32_t place = (uint32_t)__ldg(right.indices + at) - (uint32_t)span.first;
                int32_t term = __float2int_rn(own_factor * __ldg(right.values + at));
                if (place < (uint32_t)span.width)
                    atomicAdd(sums + place, term);
            }
        }
    }
}

static __global__ void __launch_bounds__(SPARSE_THREADS)
    add_spans(dense_view to, block left, block right, const float *largest)
{
    __shared__ int32_t sums[SPAN];
    int32_t spans = (int32_t)divide_up(to.columns, SPAN);
    int32_t row = blockIdx.x / spans;
    int32_t first = blockIdx.x % spans * SPAN;
    int32_t width = (int32_t)smaller(SPAN, smaller(to.columns, row + to.highest + 1) - first);
    for (int64_t run = left.offsets[row], end = width > 0 ? left.offsets[row + 1] : 0; run < end;
         run += RUN) {
        for (int32_t at = threadIdx.x; at < width; at += SPARSE_THREADS)
            sums[at] = 0;
        float scale = find_scale(left, run, smaller(run + RUN, end), largest);
        add_run(left, run, smaller(run + RUN, end), scale, right, {first, width, first + width == to.columns},
                sums);
        __syncthreads();
        for (int32_t at = threadIdx.x; at < width; at += SPARSE_THREADS)
            if (sums[at])
                *view_at(&to, row, first + at) += (float)sums[at] / scale;
    }
}

void product_sparse_cuda(sparsum_context *context, dense_view to, const block *left, const block *right)
{
    arena scratch = arena_in(context, ON_GPU);
    float *largest = take<float>(&scratch, right->rows);
    launch(context, thread_each((int64_t)right->rows * WARP), find_largest, *right, largest);
    launch(context, {left->rows * divide_up(to.columns, SPAN), SPARSE_THREADS, 0}, add_spans, to, *left,
           *right, largest);
    arena_release(&scratch);
}
