/* The GPU's passes over the entries. A warp takes a piece of a row, and a group of its lanes an entry, four
 * components to a lane. The time goes into gathering the other side's rows, so pieces.h orders the pieces
 * for the caches, and the entries themselves are read past them. */
#pragma once

#include "kernels/dense.cuh"

extern "C" {
#include "kernels/algebra/sparse.h"
}

enum { PASS_THREADS = 512, BLOCKS_EACH = 32 /* multiprocessor */ };

typedef struct sparse_pass {
    block side;
    row_pieces pieces;
    int32_t run;                  /* pieces to a block of threads */
    int32_t stride, first, width; /* the slab */
    const float *other;
    const float *own; /* if not NULL, each value is divided by its prediction */
    float least;      /* of a prediction */
    float *fits;      /* if not NULL, each piece's sum of v log y */
    float *to, *partials;
} sparse_pass;

typedef struct entry {
    int32_t index;
    float value;
} entry;

/* Beyond the end it has the value 0. */
static __device__ entry read_entry(const block &side, int64_t at, int32_t end)
{
    entry found = {0, 0};
    if (at < end) {
        asm("ld.global.nc.L1::no_allocate.s32 %0, [%1];" : "=r"(found.index) : "l"(side.indices + at));
        asm("ld.global.nc.L1::no_allocate.f32 %0, [%1];" : "=f"(found.value) : "l"(side.values + at));
    }
    return found;
}

template <int GROUP>
static __device__ float predict(const sparse_pass &pass, int64_t row, int64_t index, float4 own, float4 other)
{
    float sum = add_products(0, own, other);
    if (GROUP == WARP && pass.stride > SPARSE_SLAB) {
        sum = 0;
        for (int32_t at = threadIdx.x % WARP * 4; at < pass.stride; at += SPARSE_SLAB)
            sum = add_products(sum, __ldg((const float4 *)(pass.own + row * pass.stride + at)),
                               __ldg((const float4 *)(pass.other + index * pass.stride + at)));
    }
    for (int distance = GROUP / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(ALL_LANES, sum, distance);
    return fmaxf(sum, pass.least);
}

template <int GROUP, bool RATIOS>
static __device__ void multiply_piece(const sparse_pass &pass, int32_t number)
{
    enum { GROUPS = WARP / GROUP, AT_ONCE = GROUP < 8 ? GROUP : 8 };
    int lane = threadIdx.x % WARP;
    int32_t place = lane % GROUP * 4;
    bool active = place < pass.width;
    row_piece piece = pass.pieces.pieces[number];
    const char *others = (const char *)(pass.other + pass.first + (active ? place : 0));
    uint32_t row_bytes = pass.stride * sizeof(float);
    float4 own = {};
    if (RATIOS && active)
        own = __ldg((const float4 *)(pass.own + (int64_t)piece.row * pass.stride + pass.first + place));
    float4 sum = {};
    float fit = 0;
    entry next = read_entry(pass.side, (int64_t)piece.begin + lane, piece.end);
    for (int64_t first = piece.begin; first < piece.end; first += WARP) {
        entry held = next;
        next = read_entry(pass.side, first + WARP + lane, piece.end);
        float predicted = 1;
#pragma unroll 1
        for (int turn = 0; turn < GROUP && first + turn * GROUPS < piece.end; turn += AT_ONCE) {
            float4 rows[AT_ONCE];
            uint32_t indices[AT_ONCE];
#pragma unroll
            for (int at = 0; at < AT_ONCE; at++) {
                indices[at] = __shfl_sync(ALL_LANES, held.index, (turn + at) * GROUPS + lane / GROUP);
                rows[at] = __ldg((const float4 *)(others + (uint64_t)indices[at] * row_bytes));
            }
#pragma unroll
            for (int at = 0; at < AT_ONCE; at++) {
                float value = __shfl_sync(ALL_LANES, held.value, (turn + at) * GROUPS + lane / GROUP);
                if (RATIOS) {
                    float found = predict<GROUP>(pass, piece.row, indices[at], own, rows[at]);
                    predicted = lane % GROUP == turn + at ? found : predicted;
                    value = __fdividef(value, found);
                }
                add_scaled(sum, rows[at], value);
            }
        }
        if (RATIOS && pass.fits)
            fit += __shfl_sync(ALL_LANES, held.value, lane % GROUP * GROUPS + lane / GROUP) * logf(predicted);
    }
    for (int distance = GROUP; distance < WARP; distance *= 2)
        sum = {sum.x + __shfl_xor_sync(ALL_LANES, sum.x, distance),
               sum.y + __shfl_xor_sync(ALL_LANES, sum.y, distance),
               sum.z + __shfl_xor_sync(ALL_LANES, sum.z, distance),
               sum.w + __shfl_xor_sync(ALL_LANES, sum.w, distance)};
    float *to = piece.slot < 0 ? pass.to + (int64_t)piece.row * pass.stride + pass.first
                               : pass.partials + (int64_t)piece.slot * pass.width;
    if (lane < GROUP && active)
        __stcs((float4 *)(to + place), sum);
    if (RATIOS && pass.fits) {
        fit = warp_sum(fit);
        if (lane == 0)
            pass.fits[number] = fit;
    }
}

template <int GROUP, bool RATIOS>
static __global__ void __launch_bounds__(PASS_THREADS, 2) multiply_pieces(sparse_pass pass)
{
    __shared__ int32_t taken;
    if (threadIdx.x == 0)
        taken = PASS_THREADS / WARP;
    __syncthreads();
    int64_t first = (int64_t)blockIdx.x * pass.run;
    int32_t count = (int32_t)smaller(pass.run, pass.pieces.count - first);
    for (int32_t own = threadIdx.x / WARP; own < count;) {
        multiply_piece<GROUP, RATIOS>(pass, (int32_t)first + own);
        own = __shfl_sync(ALL_LANES, threadIdx.x % WARP == 0 ? atomicAdd(&taken, 1) : 0, 0);
    }
}

/* A block of threads a row. */
static __global__ void join_pieces(sparse_pass pass)
{
    __shared__ float4 sums[SPARSE_SLAB];
    cut_row cut = pass.pieces.cut_rows[blockIdx.x];
    int32_t across = pass.width / 4;
    int32_t lanes = (int32_t)smaller(SPARSE_SLAB / across, cut.slots);
    const float4 *partials = (const float4 *)pass.partials + (int64_t)cut.first_slot * across;
    float4 sum = {};
    if (threadIdx.x < lanes * across)
#pragma unroll 8
        for (int64_t at = threadIdx.x; at < (int64_t)cut.slots * across; at += lanes * across)
            add_scaled(sum, __ldcs(partials + at), 1);
    sums[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= across)
        return;
    for (int32_t lane = 1; lane < lanes; lane++)
        add_scaled(sum, sums[lane * across + threadIdx.x], 1);
    ((float4 *)(pass.to + (int64_t)cut.row * pass.stride + pass.first))[threadIdx.x] = sum;
}

template <bool RATIOS>
static void run_pass(const sparse_table *table, const side_part *part, sparse_pass pass)
{
    pass.side = part->cells;
    pass.pieces = part->pieces;
    pass.partials = table->partials;
    int64_t blocks = BLOCKS_EACH * (int64_t)table->work->context->gpu->card.multiprocessors;
    pass.run = (int32_t)smaller(larger(pass.pieces.count / blocks, PASS_THREADS / WARP), 1024);
    for (pass.first = 0; pass.first < pass.stride; pass.first += SPARSE_SLAB, pass.fits = nullptr) {
        pass.width = (int32_t)smaller(pass.stride - pass.first, SPARSE_SLAB);
        launch(table->work->context, {divide_up(pass.pieces.count, pass.run), PASS_THREADS, 0},
               pass.stride <= 16   ? multiply_pieces<4, RATIOS>
               : pass.stride <= 32 ? multiply_pieces<8, RATIOS>
               : pass.stride <= 64 ? multiply_pieces<16, RATIOS>
                                   : multiply_pieces<WARP, RATIOS>,
               pass);
        launch(table->work->context, {pass.pieces.cut_count, SPARSE_SLAB, 0}, join_pieces, pass);
    }
}
